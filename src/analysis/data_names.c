#include "analysis/data_names.h"

#include "analysis/function_name.h"
#include "analysis/values.h"
#include "base/map.h"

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

/* Each datum's name without a number, and those that are no fields in the order of their lines. */
struct listing {
    uint32_t *names, *order;
    size_t count;
};

static struct listing list_data(struct profile *profile, bool with_lines)
{
    struct listing list = {indices_allocate(profile->data.count),
                           indices_allocate(profile->data.count), 0};
    for (uint32_t i = 0; i < profile->data.count; i++) {
        list.names[i] = name_datum(profile, i, with_lines);
        if (profile->data.items[i].kind < DATUM_FIELD)
            list.order[list.count++] = i;
    }
    if (with_lines)
        distinguish(profile, list.names, list.order, list.count);
    qsort_r(list.order, list.count, sizeof *list.order, compare_by_lines, profile);
    return list;
}

/* Where a name has more or fewer data than in the base, their order says little. So each gets the
 * number of the base's next one with that name and size, if there is one. */
static void number_by_size(struct profile *profile, struct listing list, struct profile *base,
                           uint32_t *numbers)
{
    struct listing old = list_data(base, false);
    for (size_t i = 0; i < base->data.count; i++)
        old.names[i] = profile_intern(profile, profile_name(base, old.names[i]));
    uint32_t *surplus = memory_zeroed(profile->names.count, sizeof *surplus);
    uint32_t *old_numbers = indices_allocate(old.count), *next = indices_allocate(old.count);
    for (size_t i = 0; i < old.count; i++)
        old_numbers[i] = ++surplus[old.names[old.order[i]]];
    for (size_t i = 0; i < list.count; i++)
        surplus[list.names[list.order[i]]]--;
    struct map firsts = {0};
    for (uint32_t i = (uint32_t)old.count; i--;) {
        uint32_t datum = old.order[i];
        uint32_t *first = map_slot(&firsts, old.names[datum], base->data.items[datum].bytes);
        next[i] = *first == MAP_ABSENT ? (uint32_t)old.count : *first;
        *first = i;
    }
    for (size_t i = 0; i < list.count; i++) {
        uint32_t datum = list.order[i], name = list.names[datum];
        uint64_t bytes = profile->data.items[datum].bytes;
        uint32_t first = map_get(&firsts, name, bytes);
        if (surplus[name] && first < old.count) {
            numbers[datum] = old_numbers[first];
            *map_slot(&firsts, name, bytes) = next[first];
        }
    }
    map_free(&firsts);
    free(next);
    free(old_numbers);
    free(surplus);
    free(old.order);
    free(old.names);
}

/* Gives those without a number the lowest that is free, and adds to the names those above 1. */
static void add_numbers(struct profile *profile, struct listing list, const uint32_t *numbers)
{
    struct map taken = {0};
    for (size_t i = 0; i < list.count; i++)
        if (numbers[list.order[i]])
            *map_slot(&taken, list.names[list.order[i]], numbers[list.order[i]]) = 1;
    uint32_t *lasts = memory_zeroed(profile->names.count, sizeof *lasts);
    for (size_t i = 0; i < list.count; i++) {
        uint32_t *name = &list.names[list.order[i]], number = numbers[list.order[i]];
        if (!number) {
            do
                number = ++lasts[*name];
            while (map_get(&taken, *name, number) != MAP_ABSENT);
        }
        if (number > 1)
            *name = profile_intern_and_free(
                profile, memory_format("%s #%u", profile_name(profile, *name), number));
    }
    free(lasts);
    map_free(&taken);
}

static uint32_t *make_names(struct profile *profile, bool with_lines, struct profile *base)
{
    struct listing list = list_data(profile, with_lines);
    uint32_t *numbers = memory_zeroed(profile->data.count, sizeof *numbers);
    if (base)
        number_by_size(profile, list, base, numbers);
    add_numbers(profile, list, numbers);
    free(numbers);
    free(list.order);
    return list.names;
}

uint32_t *data_names_make(struct profile *profile)
{
    return make_names(profile, true, NULL);
}

uint32_t *data_names_make_comparable(struct profile *profile, struct profile *base)
{
    return make_names(profile, false, base);
}

char *data_names_join(const char *owner, const char *field)
{
    return memory_format("%s%s%s", owner, strchr(owner, ' ') || *field == '(' ? " " : "", field);
}
