#include "base/memory.h"
#include "base/output.h"
#include "base/search.h"
#include "formats/callgrind/writer.h"

#include <stddef.h>

/* A field of every row of one array. */
struct column {
    const char *first;
    size_t stride;
};

#define COLUMN(vector, field)                                                                      \
    ((struct column){(vector).count ? (const char *)&(vector).items->field : NULL,                 \
                     sizeof *(vector).items})

static uint32_t column_at(struct column column, uint32_t row)
{
    uint32_t value = 0;
    memcpy(&value, column.first + row * column.stride, sizeof value);
    return value;
}

/* A stable counting sort. */
static void sort_rows(struct row_order *order, struct column key, size_t key_limit)
{
    size_t ordered = 1;
    while (key_limit > 1 && ordered < order->count &&
           column_at(key, order->rows[ordered - 1]) <= column_at(key, order->rows[ordered]))
        ordered++;
    if (key_limit <= 1 || ordered >= order->count)
        return;
    uint32_t *starts = memory_zeroed(key_limit + 1, sizeof *starts);
    for (uint32_t row = 0; row < order->count; row++)
        starts[column_at(key, row) + 1]++;
    for (size_t i = 0; i < key_limit; i++)
        starts[i + 1] += starts[i];
    uint32_t *sorted = memory_zeroed(order->count, sizeof *sorted);
    for (size_t i = 0; i < order->count; i++)
        sorted[starts[column_at(key, order->rows[i])]++] = order->rows[i];
    free(starts);
    free(order->rows);
    order->rows = sorted;
}

/* The keys of one kind of row. */
struct row_keys {
    size_t count;
    struct column part, function;
};

static void order_rows(const struct profile *profile, struct row_keys keys, struct row_order *order)
{
    order->count = keys.count;
    order->rows = memory_resize(NULL, keys.count, sizeof *order->rows);
    for (uint32_t row = 0; row < keys.count; row++)
        order->rows[row] = row;
    if (keys.function.first)
        sort_rows(order, keys.function, profile->functions.count);
    sort_rows(order, keys.part, profile->parts.count);
}

/* Selects the rows from `next` on that lie in parts before `end`. */
static void select_rows(struct row_order *order, struct column parts, uint32_t end)
{
    const uint32_t *rows = order->rows + order->next;
    order->end = order->next + SEARCH_COUNT_LEADING(order->count - order->next, i,
                                                    column_at(parts, rows[i]) < end);
}

static void number_line(struct writer *writer, const char *key, uint32_t number)
{
    sink_text(writer->sink, key);
    sink_field(writer->sink, number);
    sink_char(writer->sink, '\n');
}

static void append_name(struct writer *writer, const char *prefix, uint32_t name)
{
    sink_text(writer->sink, prefix);
    sink_line_text(writer->sink, profile_name(writer->profile, name));
}

/* KCachegrind looks for the marker in the first bytes only, so it goes before the command. */
static void write_identity(struct writer *writer, const struct profile_part *part)
{
    sink_text(writer->sink, "# callgrind format\nversion: 1\n");
    if (writer->profile->creator)
        append_name(writer, "creator: ", writer->profile->creator);
    else
        sink_text(writer->sink, "creator: finegrind-" FINEGRIND_VERSION);
    sink_char(writer->sink, '\n');
    if (part->pid)
        number_line(writer, "pid:", part->pid);
    if (part->command) {
        append_name(writer, "cmd:  ", part->command);
        sink_char(writer->sink, '\n');
    }
}

/* As "I1 cache" and "LL cache" are. */
static bool is_cache(const char *key)
{
    return strlen(key) > 2 && strcmp(key + 2, " cache") == 0;
}

/* Writes those descriptions that are about caches, or the others. */
static void write_descriptions(struct writer *writer, bool caches, bool *has_trigger)
{
    const struct row_order *order = &writer->order[ROWS_DESCRIPTION];
    for (size_t i = order->next; i < order->end; i++) {
        const struct profile_note *note = &writer->profile->descriptions.items[order->rows[i]];
        const char *key = profile_name(writer->profile, note->key);
        if (is_cache(key) != caches)
            continue;
        *has_trigger |= strcmp(key, "Trigger") == 0;
        append_name(writer, "desc: ", note->key);
        if (note->value || caches)
            sink_text(writer->sink, ": ");
        if (note->value)
            append_name(writer, "", note->value);
        sink_char(writer->sink, '\n');
    }
}

/* callgrind_annotate takes `events:` as the end of the header, so `event:` lines come first. */
static void write_events(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.items[i];
        if (!event->formula && !event->long_name)
            continue;
        if (event->formula == event->name)
            continue; /* a formula from the command line, named by its own text */
        append_name(writer, "event: ", event->name);
        if (event->formula)
            append_name(writer, " = ", event->formula);
        if (event->long_name)
            append_name(writer, " : ", event->long_name);
        else if (strchr(profile_name(profile, event->name), ':') ||
                 strchr(profile_name(profile, event->formula), ':'))
            sink_text(writer->sink, " :"); /* or the colon in cycles:u would start a long name */
        sink_char(writer->sink, '\n');
    }
    sink_text(writer->sink, "events:");
    for (size_t column = 0; column < writer->columns.count; column++)
        append_name(writer, " ", profile->events.items[writer->columns.items[column]].name);
    sink_char(writer->sink, '\n');
}

static void write_header(struct writer *writer, const struct profile_part *part, bool restarts)
{
    struct sink *sink = writer->sink;
    bool has_trigger = false;
    if (restarts)
        write_identity(writer, part);
    else
        sink_char(sink, '\n');
    number_line(writer, "part:", part->number ? part->number : 1);
    if (part->thread)
        number_line(writer, "thread:", part->thread);
    if (restarts) {
        sink_text(sink, "\n\n");
        write_descriptions(writer, true, &has_trigger);
    }
    sink_char(sink, '\n');
    write_descriptions(writer, false, &has_trigger);
    if (part->trigger && !has_trigger) {
        append_name(writer, "desc: Trigger: ", part->trigger);
        sink_char(sink, '\n');
    }
    sink_text(sink, "\npositions:");
    sink_text(sink, writer->options.addresses ? " instr" : "");
    sink_text(sink, writer->options.lines ? " line\n" : "\n");
    write_events(writer);
}

/* The programs of one dump share a part of the file, since callgrind_annotate reads only one. */
static bool shares_header(const struct profile_part *one, const struct profile_part *other)
{
    return one->program && other->program &&
           memcmp(one, other, offsetof(struct profile_part, program)) == 0;
}

/* Writes the parts from `first` to before `end`. */
static void write_part(struct writer *writer, const struct row_keys *keys, uint32_t first,
                       uint32_t end, bool restarts)
{
    const struct profile *profile = writer->profile;
    for (size_t kind = 0; kind < ROW_KINDS; kind++) {
        writer->order[kind].next = writer->order[kind].end;
        select_rows(&writer->order[kind], keys[kind].part, end);
    }
    const struct row_order *costs = &writer->order[ROWS_COST];
    cost_value *totals = memory_zeroed(profile->events.count, sizeof *totals);
    for (size_t i = costs->next; i < costs->end; i++)
        for (size_t event = 0; event < profile->events.count; event++)
            totals[event] += profile_cost_values(profile, costs->rows[i])[event];
    for (size_t kind = 0; kind < NUMBERING_KINDS; kind++) {
        writer->ids[kind].base += writer->ids[kind].count;
        writer->ids[kind].count = 0;
    }
    write_header(writer, &writer->parts[first], restarts);
    sink_text(writer->sink, "summary:");
    writer_values(writer, totals);
    sink_char(writer->sink, '\n');
    writer_extension_header(writer);
    for (uint32_t part = first; part < end; part++) {
        for (size_t kind = ROWS_COST; kind <= ROWS_JUMP; kind++)
            select_rows(&writer->order[kind], keys[kind].part, part + 1);
        writer_extension_program(writer, part);
        writer_body(writer);
    }
    writer_extension_stacks(writer);
    writer_extension_memory(writer);
    sink_text(writer->sink, "\ntotals:");
    writer_values(writer, totals);
    free(totals);
}

static void write_parts(struct writer *writer)
{
    const struct profile *p = writer->profile;
    const struct row_keys keys[ROW_KINDS] = {
        [ROWS_COST] = {p->costs.count, COLUMN(p->costs, part), COLUMN(p->costs, function)},
        [ROWS_CALL] = {p->calls.count, COLUMN(p->calls, part), COLUMN(p->calls, caller)},
        [ROWS_JUMP] = {p->jumps.count, COLUMN(p->jumps, part), COLUMN(p->jumps, function)},
        [ROWS_STACK] = {writer->options.extensions ? p->stacks.count : 0,
                        COLUMN(p->stacks, part),
                        {0}},
        [ROWS_TOTAL] = {p->totals.count, COLUMN(p->totals, part), {0}},
        [ROWS_DESCRIPTION] = {p->descriptions.count, COLUMN(p->descriptions, part), {0}},
        [ROWS_SETTING] = {p->settings.count, COLUMN(p->settings, part), {0}},
        [ROWS_ACCESS] = {p->accesses.count, COLUMN(p->accesses, at.part), {0}},
        [ROWS_HEAP_POINT] = {p->heap_points.count, COLUMN(p->heap_points, part), {0}},
    };
    for (size_t kind = 0; kind < ROW_KINDS; kind++)
        order_rows(p, keys[kind], &writer->order[kind]);
    static const struct profile_part only_part = {0};
    const struct profile_part *parts = writer->parts = p->parts.count ? p->parts.items : &only_part;
    for (uint32_t i = 0, end = 1; i == 0 || i < p->parts.count; i = end++) {
        while (end < p->parts.count && shares_header(&parts[i], &parts[end]))
            end++;
        bool restarts =
            i == 0 ? !writer->options.continues
                   : parts[i].pid != parts[i - 1].pid || parts[i].command != parts[i - 1].command;
        write_part(writer, keys, i, end, restarts);
    }
}

void callgrind_write(const struct profile *profile, const struct callgrind_options *options,
                     FILE *stream)
{
    struct writer writer = {.profile = profile, .options = *options, .sink = sink_open(stream)};
    writer.options.lines |= !options->addresses;
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (!profile->events.items[event].formula)
            VECTOR_PUSH(&writer.columns, event);
    const size_t entries[NUMBERING_KINDS] = {
        [IDS_OBJECT] = profile->objects.count,
        [IDS_FILE] = profile->names.count,
        [IDS_FUNCTION] = profile->functions.count,
        [IDS_EXTENSION_NAME] = profile->names.count,
        [IDS_EXTENSION_OBJECT] = profile->objects.count,
        [IDS_EXTENSION_SOURCE] = profile->names.count,
        [IDS_EXTENSION_FUNCTION] = profile->functions.count,
        [IDS_EXTENSION_FRAME] = profile->inlines.count,
        [IDS_EXTENSION_DATUM] = profile->data.count,
    };
    for (size_t kind = 0; kind < NUMBERING_KINDS; kind++)
        writer.ids[kind].marks = memory_zeroed(entries[kind], sizeof(uint32_t));
    writer.node_numbers = memory_zeroed(profile->stacks.count, sizeof *writer.node_numbers);
    writer.splits = profile_splits_by_node(profile);
    writer.sums = memory_zeroed(profile->events.count, sizeof *writer.sums);

    write_parts(&writer);

    sink_close(writer.sink);
    for (size_t kind = 0; kind < ROW_KINDS; kind++)
        free(writer.order[kind].rows);
    for (size_t kind = 0; kind < NUMBERING_KINDS; kind++)
        free(writer.ids[kind].marks);
    free(writer.node_numbers);
    buckets_free(&writer.splits);
    free(writer.sums);
    VECTOR_FREE(&writer.columns);
    VECTOR_FREE(&writer.frame_chain);
    VECTOR_FREE(&writer.split_order);
}

struct callgrind_options callgrind_options_for(const struct profile *profile)
{
    return (struct callgrind_options){.addresses = profile->has_addresses,
                                      .lines = profile->has_lines,
                                      .compress_strings = true,
                                      .compress_positions = true,
                                      .extensions = true};
}

bool profile_save(const struct profile *profile, const char *path,
                  const struct callgrind_options *options, struct error *error)
{
    struct callgrind_options chosen = options ? *options : callgrind_options_for(profile);
    struct output output;
    if (!(chosen.continues ? output_append : output_open)(&output, path, error))
        return false;
    callgrind_write(profile, &chosen, output.stream);
    return output_commit(&output, error);
}
