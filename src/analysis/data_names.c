#include "analysis/data_names.h"

#include "analysis/function_name.h"
#include "analysis/values.h"

#include <stdio.h>

enum {
    FRAMES_NAMED = 3,
    FRAMES_COMPARED = 12,
    FRAMES_SEARCHED = 64
};

static bool is_in_library(const struct profile *profile, const struct profile_datum *frame)
{
    return function_is_in_standard_library(profile_name(profile, frame->name),
                                           profile_name(profile, frame->file));
}

/* Passes by PLT stubs, and ends where the program's own code begins. */
static const struct profile_datum *caller_of(const struct profile *profile,
                                             const struct profile_datum *frame)
{
    if (strcmp(profile_name(profile, frame->name), "main") == 0)
        return NULL;
    for (int i = 0; frame->parent != PROFILE_NONE && i < FRAMES_SEARCHED; i++) {
        frame = &profile->data.items[frame->parent];
        const char *name = profile_name(profile, frame->name);
        if (!strstr(name, "@plt"))
            return strcmp(name, "(below main)") == 0 ? NULL : frame;
    }
    return NULL;
}

const struct profile_datum *data_names_home(const struct profile *profile, uint32_t datum)
{
    const struct profile_datum *own = &profile->data.items[datum], *frame = own;
    for (int i = 0; own->kind == DATUM_HEAP && frame && i < FRAMES_SEARCHED; i++) {
        if (frame->file != PROFILE_UNKNOWN && !is_in_library(profile, frame))
            return frame;
        frame = caller_of(profile, frame);
    }
    return own;
}

static void write_frame(FILE *out, const struct profile *profile, const struct profile_datum *frame,
                        bool with_lines)
{
    const char *name = profile_name(profile, frame->name);
    struct name_span bare = function_name_bare(name);
    int depth = 0;
    for (const char *at = name + bare.start; at < name + bare.start + bare.length; at++) {
        bool opens = *at == '<' && at > name && (depth || at[-1] != ':');
        depth += opens;
        if (!depth)
            fputc(*at, out);
        depth -= depth && *at == '>';
    }
    if (with_lines && frame->line && !is_in_library(profile, frame))
        fprintf(out, ":%u", frame->line);
}

/* Names the nearest frames, and then the one at `reach` if that lies further. Returns the same name
 * for any reach past the last. The library's frames are left out, but for the real function that
 * called the allocator. */
static uint32_t name_blocks(struct profile *profile, uint32_t datum, bool with_lines, int reach)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = memory_checked(open_memstream(&text, &length));
    bool has_real = false;
    int met = 0, nearest = with_lines ? FRAMES_NAMED : FRAMES_COMPARED;
    const struct profile_datum *frame = &profile->data.items[datum], *far = NULL;
    for (int i = 0; frame && i < FRAMES_SEARCHED && (met < nearest || met < reach || !has_real);
         frame = caller_of(profile, frame), i++) {
        bool is_first_real = !has_real && !frame->is_inlined;
        has_real |= is_first_real;
        if (!is_first_real && is_in_library(profile, frame))
            continue;
        if (++met <= nearest || is_first_real) {
            fputs(met > 1 ? " from " : "", out);
            write_frame(out, profile, frame, with_lines);
        } else if (met <= reach) {
            far = frame;
        }
    }
    if (far) {
        fputs(" under ", out);
        write_frame(out, profile, far, with_lines);
    }
    fclose(out);
    return profile_intern_and_free(profile, memory_checked(text));
}

/* Looks further out for what tells blocks of one name apart. */
static void distinguish(struct profile *profile, uint32_t *names, const uint32_t *data,
                        size_t count)
{
    bool has_changed = true;
    for (int reach = FRAMES_NAMED + 1; has_changed && reach <= FRAMES_COMPARED; reach++) {
        uint32_t *uses = memory_zeroed(profile->names.count, sizeof *uses);
        for (size_t i = 0; i < count; i++)
            uses[names[data[i]]]++;
        has_changed = false;
        for (size_t i = 0; i < count; i++) {
            uint32_t old = names[data[i]];
            if (uses[old] > 1 && profile->data.items[data[i]].kind == DATUM_HEAP)
                has_changed |= (names[data[i]] = name_blocks(profile, data[i], true, reach)) != old;
        }
        free(uses);
    }
}

static int compare_by_lines(const void *left, const void *right, void *data)
{
    const struct profile *profile = data;
    uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
    const struct profile_datum *a = &profile->data.items[one], *b = &profile->data.items[other];
    for (int i = 0; a && b && a != b && i < FRAMES_SEARCHED; i++) {
        if (a->line != b->line)
            return COMPARE(a->line, b->line);
        a = caller_of(profile, a);
        b = caller_of(profile, b);
    }
    return COMPARE(one, other);
}

/* Without lines, names are for comparing two runs, whose files may lie in other folders. */
static uint32_t name_datum(struct profile *profile, uint32_t index, bool with_lines)
{
    const struct profile_datum *datum = &profile->data.items[index];
    if (datum->kind == DATUM_HEAP)
        return name_blocks(profile, index, with_lines, 0);
    const char *name = profile_name(profile, datum->name);
    return datum->kind == DATUM_MAPPING && !with_lines && *name == '/'
               ? profile_intern(profile, basename(name))
               : datum->name;
}

uint32_t *data_names_make(struct profile *profile, bool with_lines)
{
    size_t count = 0;
    uint32_t *names = indices_allocate(profile->data.count);
    uint32_t *order = indices_allocate(profile->data.count);
    for (uint32_t i = 0; i < profile->data.count; i++) {
        names[i] = name_datum(profile, i, with_lines);
        if (profile->data.items[i].kind < DATUM_FIELD)
            order[count++] = i;
    }
    if (with_lines)
        distinguish(profile, names, order, count);
    qsort_r(order, count, sizeof *order, compare_by_lines, profile);
    uint32_t *seen = memory_zeroed(profile->names.count, sizeof *seen);
    for (size_t i = 0; i < count; i++) {
        uint32_t *name = &names[order[i]];
        if (seen[*name]++)
            *name = profile_intern_and_free(
                profile, memory_format("%s #%u", profile_name(profile, *name), seen[*name]));
    }
    free(seen);
    free(order);
    return names;
}

char *data_names_join(const char *owner, const char *field)
{
    return memory_format("%s%s%s", owner, strchr(owner, ' ') || *field == '(' ? " " : "", field);
}
