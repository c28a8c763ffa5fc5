#include "compat/readers/ledger.h"

#include "analysis/values.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "report/text.h"

#include <unistd.h>

enum {
    ALIGNED_VALUE_COLUMN = 18
};

struct reader {
    struct ledger *ledger;
    const struct profile *profile;
    struct ledger_reading reading;
    uint32_t *files, *functions; /* the ledger's name for each of the profile's */
    char *folder;
    cost_value *row;
};

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){0};
    profile_init(&ledger->names);
}

void ledger_free(struct ledger *ledger)
{
    profile_free(&ledger->names);
    VECTOR_FREE(&ledger->entries);
    VECTOR_FREE(&ledger->lines);
    VECTOR_FREE(&ledger->calls);
    VECTOR_FREE(&ledger->origins);
    map_free(&ledger->entry_index);
    map_free(&ledger->line_index);
    map_free(&ledger->call_index);
    map_free(&ledger->origin_index);
    free(ledger->first_path);
}

cost_value *ledger_new_values(struct ledger *ledger)
{
    return arena_allocate(&ledger->names.arena, ledger->event_count * sizeof(cost_value));
}

static uint32_t copy_name(const struct reader *reader, uint32_t name)
{
    return profile_intern(&reader->ledger->names, profile_name(reader->profile, name));
}

static uint32_t rename_text(const struct reader *reader, const char *text, bool is_file)
{
    const struct renaming *renaming = reader->reading.renaming;
    if (!renaming)
        return profile_intern(&reader->ledger->names, text);
    char *renamed = substitution_apply(is_file ? &renaming->files : &renaming->functions, text);
    uint32_t name = profile_intern(&reader->ledger->names, renamed);
    free(renamed);
    return name;
}

static uint32_t file_of(struct reader *reader, uint32_t name)
{
    if (reader->files[name] != PROFILE_NONE)
        return reader->files[name];
    struct ledger *ledger = reader->ledger;
    const char *path = profile_name(reader->profile, name);
    size_t length = reader->folder ? strlen(reader->folder) : 0;
    if (length > 0 && strncmp(path, reader->folder, length) == 0 && path[length] == '/')
        path += length + 1;
    struct ledger_origin origin = {rename_text(reader, path, true),
                                   profile_intern(&ledger->names, path)};
    uint32_t *slot = map_slot(&ledger->origin_index, origin.file, origin.original);
    if (*slot == MAP_ABSENT) {
        *slot = 0;
        VECTOR_PUSH(&ledger->origins, origin);
    }
    return reader->files[name] = origin.file;
}

static uint32_t entry_of(struct reader *reader, uint32_t index, uint32_t file)
{
    struct ledger *ledger = reader->ledger;
    struct profile_function function = reader->profile->functions.items[index];
    if (reader->functions[function.name] == PROFILE_NONE)
        reader->functions[function.name] =
            rename_text(reader, profile_name(reader->profile, function.name), false);
    struct ledger_entry entry = {file_of(reader, file), reader->functions[function.name],
                                 PROFILE_UNKNOWN, false, NULL};
    uint32_t *slot = map_slot(&ledger->entry_index, hash_pair(entry.file, entry.function),
                              reader->reading.with_calls ? function.object : 0);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)ledger->entries.count;
        entry.object = copy_name(reader, reader->profile->objects.items[function.object].path);
        entry.values = ledger_new_values(ledger);
        VECTOR_PUSH(&ledger->entries, entry);
    }
    ledger->entries.items[*slot].is_home |= file == function.file;
    return *slot;
}

static cost_value *line_of(struct reader *reader, struct profile_place place)
{
    struct ledger *ledger = reader->ledger;
    uint32_t file = file_of(reader, place.file);
    uint32_t *slot = map_slot(&ledger->line_index, file, place.line);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)ledger->lines.count;
        VECTOR_PUSH(&ledger->lines,
                    (struct ledger_line){file, place.line, ledger_new_values(ledger)});
    }
    return ledger->lines.items[*slot].values;
}

static void add_costs(struct reader *reader)
{
    struct ledger *ledger = reader->ledger;
    const struct profile *profile = reader->profile;
    for (size_t row = 0; row < profile->costs.count; row++) {
        const struct profile_cost *cost = &profile->costs.items[row];
        const cost_value *values = profile_cost_values(profile, row);
        for (size_t event = 0; event < ledger->event_count; event++) {
            reader->row[event] = reader->reading.subtract ? -values[event] : values[event];
            if (reader->row[event] > 0)
                ledger->ceilings[event] = value_sum(ledger->ceilings[event], reader->row[event]);
        }
        uint32_t entry = entry_of(reader, cost->function, cost->place.file);
        values_add(ledger->entries.items[entry].values, reader->row, ledger->event_count);
        values_add(line_of(reader, cost->place), reader->row, ledger->event_count);
        values_add(ledger->totals, reader->row, ledger->event_count);
    }
}

static void add_calls(struct reader *reader, const struct analysis *analysis)
{
    struct ledger *ledger = reader->ledger;
    const struct profile *profile = reader->profile;
    for (size_t row = 0; row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        struct ledger_call key = {
            .caller = entry_of(reader, call->caller, call->place.file),
            .callee = entry_of(reader, call->callee, profile->functions.items[call->callee].file),
            .file = file_of(reader, call->place.file),
            .line = call->place.line,
        };
        line_of(reader, call->place);
        uint32_t *slot = map_slot(&ledger->call_index, hash_pair(key.caller, key.callee), key.line);
        if (*slot == MAP_ABSENT) {
            *slot = (uint32_t)ledger->calls.count;
            if (!analysis_same_cycle(analysis,
                                     analysis_function_of(analysis, call->caller, PROFILE_NONE),
                                     analysis_function_of(analysis, call->callee, PROFILE_NONE)))
                key.values = ledger_new_values(ledger);
            VECTOR_PUSH(&ledger->calls, key);
        }
        struct ledger_call *sum = &ledger->calls.items[*slot];
        sum->count += call->count;
        if (!sum->values)
            continue;
        values_add(sum->values, profile_call_values(profile, row), ledger->event_count);
        if (reader->reading.inclusive)
            values_add(ledger->entries.items[key.caller].values, profile_call_values(profile, row),
                       ledger->event_count);
    }
}

/* A function's own entry stands for all of it, inlined pieces included. */
static void make_inclusive(struct reader *reader, const struct analysis *analysis)
{
    for (uint32_t i = 0; i < reader->profile->functions.count; i++) {
        if (analysis->function_frames[i] == PROFILE_NONE)
            continue;
        uint32_t entry = entry_of(reader, i, reader->profile->functions.items[i].file);
        memcpy(reader->ledger->entries.items[entry].values,
               analysis_inclusive(analysis, analysis_function_of(analysis, i, PROFILE_NONE)),
               analysis->event_count * sizeof(cost_value));
    }
}

static bool take_header(struct reader *reader, const struct input *input)
{
    struct ledger *ledger = reader->ledger;
    const struct profile *profile = reader->profile;
    if (!ledger->first_path) {
        ledger->first_path = memory_copy_text(input->name);
        ledger->oldest = input->sources.profile_time;
        ledger->event_count = profile->events.count;
        ledger->totals = ledger_new_values(ledger);
        ledger->ceilings = ledger_new_values(ledger);
        ledger->names.creator = copy_name(reader, profile->creator);
        ledger->has_objects = profile->objects.count > 1;
        ledger->names.has_call_graph = profile->has_call_graph;
        for (size_t i = 0; i < profile->events.count; i++)
            profile_add_event(&ledger->names, profile_name(profile, profile->events.items[i].name));
        for (size_t i = 0; i < profile->descriptions.count; i++) {
            struct profile_note note = profile->descriptions.items[i];
            if (note.part == 0)
                VECTOR_PUSH(&ledger->names.descriptions,
                            (struct profile_note){copy_name(reader, note.key),
                                                  copy_name(reader, note.value), 0});
        }
    }
    if (input->sources.profile_time < ledger->oldest)
        ledger->oldest = input->sources.profile_time;
    struct profile_part part = profile->parts.items[0];
    part.command = copy_name(reader, part.command);
    part.trigger = copy_name(reader, part.trigger);
    VECTOR_PUSH(&ledger->names.parts, part);

    bool same = profile->events.count == ledger->event_count;
    for (size_t i = 0; same && i < ledger->event_count; i++)
        same = strcmp(ledger_event(ledger, i),
                      profile_name(profile, profile->events.items[i].name)) == 0;
    return same;
}

static int add_input(struct ledger *ledger, struct input *input, struct ledger_reading reading)
{
    struct reader reader = {.ledger = ledger, .profile = &input->profile, .reading = reading};
    if (!take_header(&reader, input))
        return command_fail("%s and %s have different events", ledger->first_path, input->name);
    reader.files = indices_allocate(input->profile.names.count);
    reader.functions = indices_allocate(input->profile.names.count);
    reader.folder = reading.with_calls ? getcwd(NULL, 0) : NULL;
    reader.row = values_allocate(1, ledger->event_count);
    add_costs(&reader);
    if (reading.with_calls && input->profile.has_call_graph) {
        analysis_build(&input->analysis, &input->profile,
                       (struct analysis_options){.split_contexts = true, .hide_inlines = true});
        add_calls(&reader, &input->analysis);
        if (reading.inclusive)
            make_inclusive(&reader, &input->analysis);
    }
    free(reader.files);
    free(reader.functions);
    free(reader.folder);
    free(reader.row);
    return STATUS_OK;
}

int ledger_read(struct ledger *ledger, char *path, struct ledger_reading reading)
{
    struct input_settings settings = {
        .detail = LOAD_LINES, .keep_parts = true, .skip_stacks = !reading.inclusive};
    struct input input;
    int status = input_load(&input, &settings, &path, path ? 1 : 0);
    if (status == STATUS_OK)
        status = add_input(ledger, &input, reading);
    input_free(&input);
    return status;
}

static int compare_lines(const void *left, const void *right)
{
    const struct ledger_line *a = left, *b = right;
    return COMPARE(hash_pair(a->file, a->line), hash_pair(b->file, b->line));
}

static int compare_calls(const void *left, const void *right)
{
    const struct ledger_call *a = left, *b = right;
    int order = COMPARE(hash_pair(a->file, a->line), hash_pair(b->file, b->line));
    if (order == 0)
        order = COMPARE(b->values ? *b->values : 0, a->values ? *a->values : 0);
    return order ? order
                 : COMPARE(hash_pair(a->callee, a->caller), hash_pair(b->callee, b->caller));
}

void ledger_finish(struct ledger *ledger)
{
    map_free(&ledger->line_index);
    map_free(&ledger->call_index);
    if (ledger->lines.count > 0)
        qsort(ledger->lines.items, ledger->lines.count, sizeof(struct ledger_line), compare_lines);
    if (ledger->calls.count > 0)
        qsort(ledger->calls.items, ledger->calls.count, sizeof(struct ledger_call), compare_calls);
    /* The two indexes now lead from a file to its first line, and from a line to its first call. */
    for (uint32_t i = (uint32_t)ledger->lines.count; i-- > 0;)
        *map_slot(&ledger->line_index, ledger->lines.items[i].file, 0) = i;
    for (uint32_t i = (uint32_t)ledger->calls.count; i-- > 0;)
        *map_slot(&ledger->call_index, ledger->calls.items[i].file, ledger->calls.items[i].line) =
            i;
}

const struct ledger_line *ledger_lines_of(const struct ledger *ledger, uint32_t file, size_t *count)
{
    uint32_t first = map_get(&ledger->line_index, file, 0);
    *count = 0;
    if (first == MAP_ABSENT)
        return NULL;
    while (first + *count < ledger->lines.count && ledger->lines.items[first + *count].file == file)
        ++*count;
    return ledger->lines.items + first;
}

const struct ledger_call *ledger_calls_at(const struct ledger *ledger,
                                          const struct ledger_line *line, size_t *count)
{
    uint32_t first = map_get(&ledger->call_index, line->file, line->line);
    *count = 0;
    if (first == MAP_ABSENT)
        return NULL;
    const struct ledger_call *calls = ledger->calls.items + first;
    while (first + *count < ledger->calls.count && calls[*count].file == line->file &&
           calls[*count].line == line->line)
        ++*count;
    return calls;
}

void ledger_print_descriptions(const struct ledger *ledger)
{
    /* Cachegrind, which names no creator, aligns its values; the model keeps no such blanks. */
    bool is_aligned = ledger->names.creator == PROFILE_UNKNOWN;
    for (size_t i = 0; i < ledger->names.descriptions.count; i++) {
        struct profile_note note = ledger->names.descriptions.items[i];
        const char *key = ledger_name(ledger, note.key);
        int padding = is_aligned ? ALIGNED_VALUE_COLUMN - 1 - (int)text_width(key) : 1;
        text_print(stdout, "%s:%*s%s", key, padding > 1 ? padding : 1, "",
                   ledger_name(ledger, note.value));
        putchar('\n');
    }
    if (ledger->names.parts.items[0].trigger != PROFILE_UNKNOWN) {
        text_print(stdout, "Trigger: %s",
                   ledger_name(ledger, ledger->names.parts.items[0].trigger));
        putchar('\n');
    }
}

static int compare_names(const void *left, const void *right, void *ledger)
{
    return strcmp(ledger_name(ledger, *(const uint32_t *)left),
                  ledger_name(ledger, *(const uint32_t *)right));
}

uint32_t *ledger_sorted_files(const struct ledger *ledger, const bool *chosen, size_t *count)
{
    uint32_t *files = indices_allocate(ledger->names.names.count);
    *count = 0;
    for (uint32_t name = PROFILE_UNKNOWN + 1; name < ledger->names.names.count; name++)
        if (chosen[name])
            files[(*count)++] = name;
    qsort_r(files, *count, sizeof *files, compare_names, (void *)ledger);
    return files;
}
