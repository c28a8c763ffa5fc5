/* Massif's output: the heap at its peak. The other snapshots are a timeline, which the model has no
 * place for. A snapshot's tree is inverted: the children of a function are its callers. */
#include "base/memory.h"
#include "formats/callgrind/scan.h"
#include "formats/foreign/foreign.h"
#include "formats/foreign/stack_builder.h"
#include "formats/lines.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEPTH_LIMIT = 1000 /* Massif's own is 200 */
};

struct entry {
    struct stack_frame frame;
    uint64_t address;
    cost_value own;   /* the bytes that no child explains */
    uint64_t missing; /* children that are still to be read */
    uint32_t parent, depth;
};

struct snapshot {
    uint64_t number, time, heap_bytes, extra_bytes, stack_bytes;
    bool is_peak;
    VECTOR(struct entry) entries;
};

struct massif {
    struct lines lines;
    struct profile *profile;
    struct profile_part part;
    struct snapshot current, best;
    uint32_t open;       /* the innermost entry that lacks children, or PROFILE_NONE */
    bool in_snapshot;    /* whose last line is still to come */
    uint64_t most_bytes; /* of any snapshot */
};

bool massif_detect(const struct input *input)
{
    char *head = lines_head(input);
    bool found = strncmp(head, "desc:", 5) == 0 && strstr(head, "\ntime_unit:");
    free(head);
    return found;
}

/* "0x109160: grab (heap.c:8)", "0x4857: ??? (in /usr/lib/libz.so)", or a note on what is left out.
 */
static void describe(struct profile *profile, char *text, struct entry *entry)
{
    struct stack_frame *frame = &entry->frame;
    const char *end = text[0] == '0' && text[1] == 'x' ? scan_number(text, &entry->address) : NULL;
    if (!end || *end != ':') {
        frame->function.name =
            profile_intern(profile, strstr(text, "threshold") ? "(below the threshold)" : text);
        return;
    }
    text += scan_blanks(end + 1) - text;
    char *place = lines_trailing_group(text, text + strlen(text));
    char *colon = place ? strrchr(place, ':') : NULL;
    uint64_t line = 0;
    const char *after = colon ? scan_number(colon + 1, &line) : NULL;
    if (place && strncmp(place, "(in ", 4) == 0) {
        frame->function.object = profile_add_object(
            profile, profile_intern_bytes(profile, place + 4, strlen(place) - 5));
        place[-1] = '\0';
    } else if (after && *after == ')' && line <= UINT32_MAX) {
        frame->file = frame->function.file =
            profile_intern_bytes(profile, place + 1, (size_t)(colon - place - 1));
        frame->line = (uint32_t)line;
        place[-1] = '\0';
    }
    if (*text)
        frame->function.name = profile_intern(profile, text);
}

static void end_snapshot(struct massif *massif)
{
    struct snapshot *current = &massif->current, *best = &massif->best;
    massif->in_snapshot = false;
    if (current->heap_bytes > massif->most_bytes)
        massif->most_bytes = current->heap_bytes;
    if (current->entries.count &&
        (current->is_peak || (!best->is_peak && current->heap_bytes >= best->heap_bytes))) {
        struct snapshot outdone = *best;
        *best = *current;
        *current = outdone;
    }
    current->entries.count = 0;
}

/* "n3: 840 DESCRIPTION", where 3 is the number of its children. */
static bool read_entry(struct massif *massif, char *line)
{
    struct entry entry = {.parent = massif->open};
    uint64_t bytes = 0;
    const char *text = *line == 'n' ? scan_number(line + 1, &entry.missing) : NULL;
    text = text && *text == ':' ? scan_number(scan_blanks(text + 1), &bytes) : NULL;
    if (!text || bytes > INT64_MAX || !massif->in_snapshot)
        return lines_refuse(&massif->lines, line, "what Massif writes here");
    entry.own = (cost_value)bytes;
    describe(massif->profile, line + (scan_blanks(text) - line), &entry);
    if (entry.parent != PROFILE_NONE) {
        struct entry *parent = &massif->current.entries.items[entry.parent];
        if (entry.own > parent->own)
            return lines_fail(&massif->lines, "the callers hold more bytes than their function; "
                                              "the file is damaged, so copy or record it again");
        parent->own -= entry.own;
        parent->missing--;
        entry.depth = parent->depth + 1;
    }
    if (entry.depth > DEPTH_LIMIT)
        return lines_fail(&massif->lines, "the tree is deeper than the limit of %d; lower --depth",
                          DEPTH_LIMIT);
    massif->open = (uint32_t)massif->current.entries.count;
    VECTOR_PUSH(&massif->current.entries, entry);
    const struct entry *entries = massif->current.entries.items;
    while (massif->open != PROFILE_NONE && !entries[massif->open].missing)
        massif->open = entries[massif->open].parent;
    if (massif->open == PROFILE_NONE)
        end_snapshot(massif);
    return true;
}

static bool read_line(struct massif *massif, char *line)
{
    struct snapshot *current = &massif->current;
    const struct {
        const char *key;
        uint64_t *field;
    } numbers[] = {{"snapshot=", &current->number},
                   {"time=", &current->time},
                   {"mem_heap_B=", &current->heap_bytes},
                   {"mem_heap_extra_B=", &current->extra_bytes},
                   {"mem_stacks_B=", &current->stack_bytes}};
    if (!*line || *line == '#' || strncmp(line, "desc:", 5) == 0 ||
        strncmp(line, "time_unit:", 10) == 0)
        return true;
    if (massif->open != PROFILE_NONE)
        return read_entry(massif, line);
    if (strncmp(line, "cmd:", 4) == 0) {
        massif->part.command = profile_intern(massif->profile, scan_blanks(line + 4));
        return true;
    }
    if (strncmp(line, "heap_tree=", 10) == 0) {
        current->is_peak = strcmp(line + 10, "peak") == 0;
        if (strcmp(line + 10, "empty") == 0)
            end_snapshot(massif);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        size_t length = strlen(numbers[i].key);
        const char *end = strncmp(line, numbers[i].key, length) == 0
                              ? scan_number(line + length, numbers[i].field)
                              : NULL;
        if (end && !*end)
            return massif->in_snapshot = true;
    }
    return read_entry(massif, line);
}

/* Valgrind gives an inlined function and the one that holds it the same address. */
static void add_stacks(struct stack_builder *builder, const struct snapshot *snapshot,
                       uint32_t root)
{
    const struct entry *entries = snapshot->entries.items;
    for (size_t i = 0; i < snapshot->entries.count; i++) {
        uint32_t node = root;
        const struct entry *real = NULL;
        for (const struct entry *at = &entries[i]; entries[i].own && at->parent != PROFILE_NONE;
             at = &entries[at->parent]) {
            struct stack_frame frame = at->frame;
            frame.inlined = real && at->address && real->address == at->address &&
                            real->frame.function.name != frame.function.name;
            real = frame.inlined ? real : at;
            node = stack_builder_child(builder, node, stack_builder_frame(builder, frame));
        }
        stack_builder_add(builder, node, 0, entries[i].own);
    }
}

static void add_best(struct massif *massif, struct stack_builder *builder)
{
    struct profile *profile = massif->profile;
    const struct snapshot *best = &massif->best;
    size_t parts_before = profile->parts.count;
    stack_builder_event(builder, "PeakBytes", "Live on the heap at its peak (bytes)");
    add_stacks(builder, best, stack_builder_root(builder, massif->part));
    char *note = memory_format("%" PRIu64 ", at time %" PRIu64 ", with %" PRIu64
                               " more bytes of overhead and %" PRIu64 " of stacks",
                               best->number, best->time, best->extra_bytes, best->stack_bytes);
    struct profile_note description = {profile_intern(profile, "Snapshot"),
                                       profile_intern_and_free(profile, note),
                                       (uint32_t)parts_before};
    if (profile->parts.count > parts_before)
        VECTOR_PUSH(&profile->descriptions, description);
    if (!best->is_peak && best->heap_bytes < massif->most_bytes)
        profile_warn(profile,
                     "%s has no tree for its peak of %" PRIu64 " bytes, so the largest other one "
                     "is shown; record with --detailed-freq=1",
                     builder->input->name, massif->most_bytes);
}

bool massif_read(struct loader *loader, struct input *input)
{
    struct massif massif = {.lines = {.loader = loader, .input = input},
                            .profile = loader->profile,
                            .open = PROFILE_NONE};
    struct stack_builder builder = {.loader = loader, .input = input};
    for (char *line; (line = lines_next(&massif.lines));) {
        bool is_read = read_line(&massif, line + (scan_blanks(line) - line));
        builder.cut = massif.in_snapshot || *line == '#' || !is_read ||
                      (massif.lines.unterminated && !strstr(line, "=empty"));
        massif.lines.failed &= !massif.lines.unterminated;
    }
    bool done = !massif.lines.failed;
    if (done && (builder.cut || input->cut) && !massif.best.entries.count)
        done = error_set(loader->error,
                         "%s: the file is cut short before its first whole tree; copy or record it "
                         "again",
                         input->name);
    if (done)
        add_best(&massif, &builder);
    VECTOR_FREE(&massif.current.entries);
    VECTOR_FREE(&massif.best.entries);
    return stack_builder_finish(&builder, done);
}
