/* Names, functions and frames are defined just before the line that first uses them. */
#include "base/memory.h"
#include "formats/callgrind/extension.h"
#include "formats/callgrind/writer.h"
#include "profile/source_text.h"
#include "symbols/address_table.h"

static void write_definition(struct writer *writer, const char *keyword, const uint32_t *fields,
                             size_t count)
{
    sink_text(writer->sink, keyword);
    for (size_t i = 0; i < count; i++)
        sink_field(writer->sink, fields[i]);
    sink_char(writer->sink, '\n');
}

static uint32_t name_id(struct writer *writer, uint32_t name)
{
    if (name == PROFILE_UNKNOWN)
        return 0;
    bool is_new = false;
    uint32_t id = numbering_id(&writer->ids[IDS_EXTENSION_NAME], name, &is_new);
    if (is_new) {
        sink_text(writer->sink, "#: name");
        sink_field(writer->sink, id);
        sink_char(writer->sink, ' ');
        sink_line_text(writer->sink, profile_name(writer->profile, name));
        sink_char(writer->sink, '\n');
    }
    return id;
}

static uint32_t function_id(struct writer *writer, uint32_t index)
{
    bool is_new = false;
    uint32_t fields[4] = {numbering_id(&writer->ids[IDS_EXTENSION_FUNCTION], index, &is_new)};
    if (is_new) {
        const struct profile_function *function = &writer->profile->functions.items[index];
        writer_extension_object(writer, function->object);
        fields[1] = name_id(writer, function->name);
        fields[2] = name_id(writer, function->file);
        fields[3] = name_id(writer, writer->profile->objects.items[function->object].path);
        write_definition(writer, "#: function", fields, 4);
    }
    return fields[0];
}

static uint32_t frame_id(struct writer *writer, uint32_t index)
{
    struct numbering *ids = &writer->ids[IDS_EXTENSION_FRAME];
    const struct profile_inline *frames = writer->profile->inlines.items;
    for (; index != PROFILE_NONE && ids->marks[index] <= ids->base; index = frames[index].parent)
        VECTOR_PUSH(&writer->frame_chain, index);
    uint32_t id = index == PROFILE_NONE ? 0 : ids->marks[index] - ids->base;
    while (writer->frame_chain.count) {
        index = writer->frame_chain.items[--writer->frame_chain.count];
        bool is_new = false;
        uint32_t fields[6] = {numbering_id(ids, index, &is_new), id};
        fields[2] = name_id(writer, frames[index].name);
        fields[3] = name_id(writer, frames[index].file);
        fields[4] = name_id(writer, frames[index].call_file);
        fields[5] = frames[index].call_line;
        write_definition(writer, "#: frame", fields, 6);
        id = fields[0];
    }
    return id;
}

void writer_extension_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct sink *sink = writer->sink;
    if (!writer->options.extensions)
        return;
    write_definition(writer, "#: finegrind", &(uint32_t){EXTENSION_VERSION}, 1);
    sink_text(sink, profile->has_call_graph ? "#: flag call-graph\n" : "");
    sink_text(sink, profile->sampled ? "#: flag sampled\n" : "");
    sink_text(sink, profile->stacks_merged ? "#: flag stacks-merged\n" : "");
    sink_text(sink, profile->inlines_folded ? "#: flag inlines-folded\n" : "");
    sink_text(sink, profile->calls_estimated ? "#: flag calls-estimated\n" : "");
    sink_text(sink, profile->tail_loops_flattened ? "#: flag tail-loops-flattened\n" : "");
    sink_text(sink, profile->accesses.count ? "#: flag data\n" : "");
    for (size_t column = 0; column < writer->columns.count; column++) {
        const struct profile_event *event = &profile->events.items[writer->columns.items[column]];
        if (!event->sampled)
            continue;
        sink_text(sink, "#: sampled ");
        sink_line_text(sink, profile_name(profile, event->name));
        sink_char(sink, '\n');
    }
    const struct row_order *order = &writer->order[ROWS_SETTING];
    for (size_t i = order->next; i < order->end; i++) {
        const struct profile_note *note = &profile->settings.items[order->rows[i]];
        sink_text(sink, "#: setting ");
        sink_line_text(sink, profile_name(profile, note->key));
        sink_char(sink, '=');
        sink_line_text(sink, profile_name(profile, note->value));
        sink_char(sink, '\n');
    }
}

void writer_extension_program(struct writer *writer, uint32_t part)
{
    const struct profile_part *named = &writer->parts[part];
    writer->part = part;
    if (writer->options.extensions && named->program)
        write_definition(writer, "#: program",
                         (uint32_t[]){name_id(writer, named->program), named->program_pid}, 2);
}

void writer_extension_object(struct writer *writer, uint32_t index)
{
    const struct profile_object *object = &writer->profile->objects.items[index];
    bool is_new = false;
    numbering_id(&writer->ids[IDS_EXTENSION_OBJECT], index, &is_new);
    if (!writer->options.extensions || !is_new ||
        (!object->build_id && !object->machine && !object->load_bias))
        return;
    uint32_t path = name_id(writer, object->path);
    uint32_t build_id = name_id(writer, object->build_id);
    sink_text(writer->sink, "#: object");
    sink_field(writer->sink, path);
    sink_field(writer->sink, build_id);
    sink_field(writer->sink, object->machine);
    sink_char(writer->sink, ' ');
    sink_hexadecimal(writer->sink, object->load_bias);
    sink_char(writer->sink, '\n');
}

void writer_extension_source(struct writer *writer, uint32_t file)
{
    bool is_new = false;
    numbering_id(&writer->ids[IDS_EXTENSION_SOURCE], file, &is_new);
    uint32_t digest = is_new ? source_digest_of(writer->profile, file) : SOURCE_NO_DIGEST;
    if (!writer->options.extensions || digest == SOURCE_NO_DIGEST)
        return;
    uint32_t path = name_id(writer, file);
    sink_text(writer->sink, "#: source");
    sink_field(writer->sink, path);
    sink_char(writer->sink, ' ');
    sink_hexadecimal(writer->sink, digest);
    const char *marks = source_marks_of(writer->profile, file);
    sink_text(writer->sink, *marks ? " " : "");
    sink_text(writer->sink, marks);
    sink_char(writer->sink, '\n');
}

void writer_extension_inlined(struct writer *writer, uint32_t frame)
{
    writer->inlined = frame;
    if (writer->options.extensions)
        write_definition(writer, "#: in", &(uint32_t){frame_id(writer, frame)}, 1);
}

/* In the order of their frames, so that the text does not depend on how the code was translated. */
static void write_splits(struct writer *writer, uint32_t node)
{
    const struct buckets *splits = &writer->splits;
    writer->split_order.count = 0;
    for (uint32_t i = splits->first[node]; i < splits->first[node + 1]; i++) {
        uint64_t frame = frame_id(writer, writer->profile->splits.items[splits->items[i]].inlined);
        VECTOR_PUSH(&writer->split_order, frame << 32 | splits->items[i]);
    }
    ADDRESS_TABLE_SORT(&writer->split_order);
    for (size_t i = 0; i < writer->split_order.count; i++) {
        uint64_t key = writer->split_order.items[i];
        sink_fill(writer->sink,
                  digits_field(stpcpy(sink_reserve(writer->sink, 2), "#:="), key >> 32));
        writer_values(writer, profile_split_values(writer->profile, (uint32_t)key));
    }
}

static void write_totals(struct writer *writer)
{
    const struct row_order *order = &writer->order[ROWS_TOTAL];
    for (size_t i = order->next; i < order->end; i++) {
        struct profile_total total = writer->profile->totals.items[order->rows[i]];
        if (total.part != writer->part)
            writer_extension_program(writer, total.part);
        uint32_t function = function_id(writer, total.function);
        sink_text(writer->sink, "#: inlined");
        sink_field(writer->sink, function);
        writer_values(writer, profile_total_values(writer->profile, order->rows[i]));
    }
}

void writer_extension_stacks(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct sink *sink = writer->sink;
    const struct row_order *order = &writer->order[ROWS_STACK];
    uint32_t count = (uint32_t)(order->end - order->next);
    if (!count)
        return;
    write_definition(writer, "\n#: stacks", &count, 1);
    for (uint32_t number = 0; number < count; number++) {
        uint32_t row = order->rows[order->next + number];
        const struct profile_stack *node = &profile->stacks.items[row];
        if (node->part != writer->part)
            writer_extension_program(writer, node->part);
        uint32_t function = function_id(writer, node->function);
        uint32_t frame = frame_id(writer, node->call_inlined);
        writer->node_numbers[row] = number;
        uint32_t back =
            node->parent == PROFILE_NONE ? 0 : number - writer->node_numbers[node->parent];
        char *out = digits_field(stpcpy(sink_reserve(sink, 5), "#:>"), back);
        out = digits_hexadecimal(stpcpy(digits_field(out, function), " "), node->call_address);
        sink_fill(sink, digits_field(digits_field(out, frame), node->count));
        writer_values(writer, profile_stack_values(profile, row));
        write_splits(writer, row);
    }
    write_totals(writer);
}

static uint32_t datum_id(struct writer *writer, uint32_t index)
{
    struct numbering *ids = &writer->ids[IDS_EXTENSION_DATUM];
    const struct profile_datum *data = writer->profile->data.items;
    for (; index != PROFILE_NONE && ids->marks[index] <= ids->base; index = data[index].parent)
        VECTOR_PUSH(&writer->frame_chain, index);
    uint32_t id = index == PROFILE_NONE ? 0 : ids->marks[index] - ids->base;
    while (writer->frame_chain.count) {
        index = writer->frame_chain.items[--writer->frame_chain.count];
        const struct profile_datum *datum = &data[index];
        bool is_new = false;
        uint64_t fields[9] = {numbering_id(ids, index, &is_new), id};
        fields[2] = name_id(writer, datum->name);
        fields[3] = name_id(writer, datum->type);
        fields[4] = name_id(writer, datum->file);
        fields[5] = datum->line;
        fields[6] = datum->offset;
        fields[7] = datum->bytes;
        fields[8] = datum->is_inlined;
        sink_text(writer->sink, "#: datum ");
        sink_text(writer->sink, profile_datum_kinds[datum->kind]);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            sink_field(writer->sink, fields[i]);
        sink_char(writer->sink, '\n');
        id = (uint32_t)fields[0];
    }
    return id;
}

static void write_access(struct writer *writer, uint32_t row)
{
    const struct profile_access *access = &writer->profile->accesses.items[row];
    uint32_t fields[5] = {datum_id(writer, access->datum)};
    fields[1] = function_id(writer, access->at.function);
    fields[2] = frame_id(writer, access->at.inlined);
    fields[3] = name_id(writer, access->at.place.file);
    fields[4] = writer->options.lines ? access->at.place.line : 0;
    sink_text(writer->sink, "#:@");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        sink_field(writer->sink, fields[i]);
    sink_char(writer->sink, ' ');
    sink_hexadecimal(writer->sink, writer->options.addresses ? access->at.place.address : 0);
    writer_values(writer, profile_access_values(writer->profile, row));
}

void writer_extension_memory(struct writer *writer)
{
    if (!writer->options.extensions)
        return;
    const struct row_order *order = &writer->order[ROWS_ACCESS];
    for (size_t i = order->next; i < order->end; i++) {
        uint32_t part = writer->profile->accesses.items[order->rows[i]].at.part;
        if (part != writer->part)
            writer_extension_program(writer, part);
        write_access(writer, order->rows[i]);
    }
    order = &writer->order[ROWS_HEAP_POINT];
    for (size_t i = order->next; i < order->end; i++) {
        const struct profile_heap_point *point =
            &writer->profile->heap_points.items[order->rows[i]];
        sink_text(writer->sink, "#: live");
        sink_field(writer->sink, point->clock);
        sink_field(writer->sink, point->live_bytes);
        sink_char(writer->sink, '\n');
    }
}
