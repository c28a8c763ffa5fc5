#include "cli/compat/readers/script_costs.h"

#include "analysis/values.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "report/text.h"

#include <unistd.h>

enum {
    ALIGNED_VALUE_COLUMN = 18
};

struct reader {
    struct script_costs *costs;
    const struct profile *profile;
    struct script_costs_reading reading;
    uint32_t *files, *functions; /* the name here for each of the profile's */
    char *folder;
    cost_value *row;
};

void script_costs_init(struct script_costs *costs)
{
    *costs = (struct script_costs){0};
    profile_init(&costs->names);
}

void script_costs_free(struct script_costs *costs)
{
    profile_free(&costs->names);
    VECTOR_FREE(&costs->entries);
    VECTOR_FREE(&costs->lines);
    VECTOR_FREE(&costs->calls);
    VECTOR_FREE(&costs->origins);
    map_free(&costs->entry_index);
    map_free(&costs->line_index);
    map_free(&costs->call_index);
    map_free(&costs->origin_index);
    free(costs->first_path);
}

cost_value *script_costs_new_values(struct script_costs *costs)
{
    return arena_allocate(&costs->names.arena, costs->event_count * sizeof(cost_value));
}

static uint32_t copy_name(const struct reader *reader, uint32_t name)
{
    return profile_intern(&reader->costs->names, profile_name(reader->profile, name));
}

static uint32_t rename_text(const struct reader *reader, const char *text, bool is_file)
{
    const struct renaming *renaming = reader->reading.renaming;
    if (!renaming)
        return profile_intern(&reader->costs->names, text);
    char *renamed = substitution_apply(is_file ? &renaming->files : &renaming->functions, text);
    uint32_t name = profile_intern(&reader->costs->names, renamed);
    free(renamed);
    return name;
}

static uint32_t file_of(struct reader *reader, uint32_t name)
{
    if (reader->files[name] != PROFILE_NONE)
        return reader->files[name];
    struct script_costs *costs = reader->costs;
    const char *path = profile_name(reader->profile, name);
    size_t length = reader->folder ? strlen(reader->folder) : 0;
    if (length > 0 && strncmp(path, reader->folder, length) == 0 && path[length] == '/')
        path += length + 1;
    struct script_costs_origin origin = {rename_text(reader, path, true),
                                         profile_intern(&costs->names, path)};
    uint32_t *slot = map_slot(&costs->origin_index, origin.file, origin.original);
    if (*slot == MAP_ABSENT) {
        *slot = 0;
        VECTOR_PUSH(&costs->origins, origin);
    }
    return reader->files[name] = origin.file;
}

static uint32_t entry_of(struct reader *reader, uint32_t index, uint32_t file)
{
    struct script_costs *costs = reader->costs;
    struct profile_function function = reader->profile->functions.items[index];
    if (reader->functions[function.name] == PROFILE_NONE)
        reader->functions[function.name] =
            rename_text(reader, profile_name(reader->profile, function.name), false);
    struct script_costs_entry entry = {file_of(reader, file), reader->functions[function.name],
                                       PROFILE_UNKNOWN, false, NULL};
    uint32_t *slot = map_slot(&costs->entry_index, hash_pair(entry.file, entry.function),
                              reader->reading.with_calls ? function.object : 0);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)costs->entries.count;
        entry.object = copy_name(reader, reader->profile->objects.items[function.object].path);
        entry.values = script_costs_new_values(costs);
        VECTOR_PUSH(&costs->entries, entry);
    }
    costs->entries.items[*slot].is_home |= file == function.file;
    return *slot;
}

static cost_value *line_of(struct reader *reader, struct profile_place place)
{
    struct script_costs *costs = reader->costs;
    uint32_t file = file_of(reader, place.file);
    uint32_t *slot = map_slot(&costs->line_index, file, place.line);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)costs->lines.count;
        VECTOR_PUSH(&costs->lines,
                    (struct script_costs_line){file, place.line, script_costs_new_values(costs)});
    }
    return costs->lines.items[*slot].values;
}

static void add_costs(struct reader *reader)
{
    struct script_costs *costs = reader->costs;
    const struct profile *profile = reader->profile;
    for (size_t row = 0; row < profile->costs.count; row++) {
        const struct profile_cost *cost = &profile->costs.items[row];
        const cost_value *values = profile_cost_values(profile, row);
        for (size_t event = 0; event < costs->event_count; event++) {
            reader->row[event] = reader->reading.subtract ? -values[event] : values[event];
            if (reader->row[event] > 0)
                costs->ceilings[event] = value_sum(costs->ceilings[event], reader->row[event]);
        }
        uint32_t entry = entry_of(reader, cost->function, cost->place.file);
        values_add(costs->entries.items[entry].values, reader->row, costs->event_count);
        values_add(line_of(reader, cost->place), reader->row, costs->event_count);
        values_add(costs->totals, reader->row, costs->event_count);
    }
}

static void add_calls(struct reader *reader, const struct analysis *analysis)
{
    struct script_costs *costs = reader->costs;
    const struct profile *profile = reader->profile;
    for (size_t row = 0; row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        struct script_costs_call key = {
            .caller = entry_of(reader, call->caller, call->place.file),
            .callee = entry_of(reader, call->callee, profile->functions.items[call->callee].file),
            .file = file_of(reader, call->place.file),
            .line = call->place.line,
        };
        line_of(reader, call->place);
        uint32_t *slot = map_slot(&costs->call_index, hash_pair(key.caller, key.callee), key.line);
        if (*slot == MAP_ABSENT) {
            *slot = (uint32_t)costs->calls.count;
            if (!analysis_same_cycle(analysis,
                                     analysis_function_of(analysis, call->caller, PROFILE_NONE),
                                     analysis_function_of(analysis, call->callee, PROFILE_NONE)))
                key.values = script_costs_new_values(costs);
            VECTOR_PUSH(&costs->calls, key);
        }
        struct script_costs_call *sum = &costs->calls.items[*slot];
        sum->count += call->count;
        if (!sum->values)
            continue;
        values_add(sum->values, profile_call_values(profile, row), costs->event_count);
        if (reader->reading.inclusive)
            values_add(costs->entries.items[key.caller].values, profile_call_values(profile, row),
                       costs->event_count);
    }
}

/* A function's own entry stands for all of it, inlined pieces included. */
static void make_inclusive(struct reader *reader, const struct analysis *analysis)
{
    for (uint32_t i = 0; i < reader->profile->functions.count; i++) {
        if (analysis->function_frames[i] == PROFILE_NONE)
            continue;
        uint32_t entry = entry_of(reader, i, reader->profile->functions.items[i].file);
        memcpy(reader->costs->entries.items[entry].values,
               analysis_inclusive(analysis, analysis_function_of(analysis, i, PROFILE_NONE)),
               analysis->event_count * sizeof(cost_value));
    }
}

static bool take_header(struct reader *reader, const struct input *input)
{
    struct script_costs *costs = reader->costs;
    const struct profile *profile = reader->profile;
    if (!costs->first_path) {
        costs->first_path = memory_copy_text(input->name);
        costs->oldest = input->sources.profile_time;
        costs->event_count = profile->events.count;
        costs->totals = script_costs_new_values(costs);
        costs->ceilings = script_costs_new_values(costs);
        costs->names.creator = copy_name(reader, profile->creator);
        costs->has_objects = profile->objects.count > 1;
        costs->names.has_call_graph = profile->has_call_graph;
        for (size_t i = 0; i < profile->events.count; i++)
            profile_add_event(&costs->names, profile_name(profile, profile->events.items[i].name));
        for (size_t i = 0; i < profile->descriptions.count; i++) {
            struct profile_note note = profile->descriptions.items[i];
            if (note.part == 0)
                VECTOR_PUSH(&costs->names.descriptions,
                            (struct profile_note){copy_name(reader, note.key),
                                                  copy_name(reader, note.value), 0});
        }
    }
    if (input->sources.profile_time < costs->oldest)
        costs->oldest = input->sources.profile_time;
    struct profile_part part = profile->parts.items[0];
    part.command = copy_name(reader, part.command);
    part.trigger = copy_name(reader, part.trigger);
    VECTOR_PUSH(&costs->names.parts, part);

    bool same = profile->events.count == costs->event_count;
    for (size_t i = 0; same && i < costs->event_count; i++)
        same = strcmp(script_costs_event(costs, i),
                      profile_name(profile, profile->events.items[i].name)) == 0;
    return same;
}

static int add_input(struct script_costs *costs, struct input *input,
                     struct script_costs_reading reading)
{
    struct reader reader = {.costs = costs, .profile = &input->profile, .reading = reading};
    if (!take_header(&reader, input))
        return command_fail("%s and %s have different events", costs->first_path, input->name);
    reader.files = indices_allocate(input->profile.names.count);
    reader.functions = indices_allocate(input->profile.names.count);
    reader.folder = reading.with_calls ? getcwd(NULL, 0) : NULL;
    reader.row = values_allocate(1, costs->event_count);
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

int script_costs_read(struct script_costs *costs, char *path, struct script_costs_reading reading)
{
    struct input_settings settings = {
        .detail = LOAD_LINES, .keep_parts = true, .skip_stacks = !reading.inclusive};
    struct input input;
    int status = input_load(&input, &settings, &path, path ? 1 : 0);
    if (status == STATUS_OK)
        status = add_input(costs, &input, reading);
    input_free(&input);
    return status;
}

static int compare_lines(const void *left, const void *right)
{
    const struct script_costs_line *a = left, *b = right;
    return COMPARE(hash_pair(a->file, a->line), hash_pair(b->file, b->line));
}

static int compare_calls(const void *left, const void *right)
{
    const struct script_costs_call *a = left, *b = right;
    int order = COMPARE(hash_pair(a->file, a->line), hash_pair(b->file, b->line));
    if (order == 0)
        order = COMPARE(b->values ? *b->values : 0, a->values ? *a->values : 0);
    return order ? order
                 : COMPARE(hash_pair(a->callee, a->caller), hash_pair(b->callee, b->caller));
}

void script_costs_finish(struct script_costs *costs)
{
    map_free(&costs->line_index);
    map_free(&costs->call_index);
    if (costs->lines.count > 0)
        qsort(costs->lines.items, costs->lines.count, sizeof(struct script_costs_line),
              compare_lines);
    if (costs->calls.count > 0)
        qsort(costs->calls.items, costs->calls.count, sizeof(struct script_costs_call),
              compare_calls);
    /* The two indexes now lead from a file to its first line, and from a line to its first call. */
    for (uint32_t i = (uint32_t)costs->lines.count; i-- > 0;)
        *map_slot(&costs->line_index, costs->lines.items[i].file, 0) = i;
    for (uint32_t i = (uint32_t)costs->calls.count; i-- > 0;)
        *map_slot(&costs->call_index, costs->calls.items[i].file, costs->calls.items[i].line) = i;
}

const struct script_costs_line *script_costs_lines_of(const struct script_costs *costs,
                                                      uint32_t file, size_t *count)
{
    uint32_t first = map_get(&costs->line_index, file, 0);
    *count = 0;
    if (first == MAP_ABSENT)
        return NULL;
    while (first + *count < costs->lines.count && costs->lines.items[first + *count].file == file)
        ++*count;
    return costs->lines.items + first;
}

const struct script_costs_call *script_costs_calls_at(const struct script_costs *costs,
                                                      const struct script_costs_line *line,
                                                      size_t *count)
{
    uint32_t first = map_get(&costs->call_index, line->file, line->line);
    *count = 0;
    if (first == MAP_ABSENT)
        return NULL;
    const struct script_costs_call *calls = costs->calls.items + first;
    while (first + *count < costs->calls.count && calls[*count].file == line->file &&
           calls[*count].line == line->line)
        ++*count;
    return calls;
}

void script_costs_print_descriptions(const struct script_costs *costs)
{
    /* Cachegrind, which names no creator, aligns its values; the model keeps no such blanks. */
    bool is_aligned = costs->names.creator == PROFILE_UNKNOWN;
    for (size_t i = 0; i < costs->names.descriptions.count; i++) {
        struct profile_note note = costs->names.descriptions.items[i];
        const char *key = script_costs_name(costs, note.key);
        int padding = is_aligned ? ALIGNED_VALUE_COLUMN - 1 - (int)text_width(key) : 1;
        text_print(stdout, "%s:%*s%s", key, padding > 1 ? padding : 1, "",
                   script_costs_name(costs, note.value));
        putchar('\n');
    }
    if (costs->names.parts.items[0].trigger != PROFILE_UNKNOWN) {
        text_print(stdout, "Trigger: %s",
                   script_costs_name(costs, costs->names.parts.items[0].trigger));
        putchar('\n');
    }
}

static int compare_names(const void *left, const void *right, void *costs)
{
    return strcmp(script_costs_name(costs, *(const uint32_t *)left),
                  script_costs_name(costs, *(const uint32_t *)right));
}

uint32_t *script_costs_sorted_files(const struct script_costs *costs, const bool *chosen,
                                    size_t *count)
{
    uint32_t *files = indices_allocate(costs->names.names.count);
    *count = 0;
    for (uint32_t name = PROFILE_UNKNOWN + 1; name < costs->names.names.count; name++)
        if (chosen[name])
            files[(*count)++] = name;
    qsort_r(files, *count, sizeof *files, compare_names, (void *)costs);
    return files;
}
