#include "formats/callgrind/writer.h"

#include <ctype.h>

enum {
    RELATIVE_LIMIT = 100 /* positions further apart are written in full, as Callgrind does */
};

static void write_name(struct writer *writer, const char *key, enum numbering_kind kind,
                       uint32_t entry, uint32_t name)
{
    struct sink *sink = writer->sink;
    sink_text(sink, key);
    const char *text = profile_name(writer->profile, name);
    bool spelled = true;
    /* A name that starts like an id needs a real id before it. */
    if (writer->options.compress_strings || (text[0] == '(' && isdigit((unsigned char)text[1]))) {
        sink_char(sink, '(');
        sink_decimal(sink, numbering_id(&writer->ids[kind], entry, &spelled));
        sink_text(sink, spelled ? ") " : ")");
    }
    if (spelled)
        sink_line_text(sink, text[strspn(text, " \t")] ? text : "???");
    sink_char(sink, '\n');
}

static void write_object(struct writer *writer, const char *key, uint32_t object)
{
    writer_extension_object(writer, object);
    write_name(writer, key, IDS_OBJECT, object, writer->profile->objects.items[object].path);
}

static void write_file(struct writer *writer, const char *key, uint32_t file)
{
    writer_extension_source(writer, file);
    write_name(writer, key, IDS_FILE, file, file);
}

/* KCachegrind binds an id to a file and an object, so ids number functions and not names. */
static void write_function(struct writer *writer, const char *key, uint32_t function)
{
    write_name(writer, key, IDS_FUNCTION, function,
               writer->profile->functions.items[function].name);
}

/* A `base` of 0 asks for the position in full. */
static inline char *put_position(char *out, uint64_t value, uint64_t base, bool is_address)
{
    uint64_t distance = value > base ? value - base : base - value;
    if (base && distance < RELATIVE_LIMIT) {
        *out = "*+-"[(value > base) + 2 * (value < base)];
        return digits_decimal(out + 1, (uint32_t)distance) - (distance == 0); /* `*0` is `*` */
    }
    return is_address && value ? digits_hexadecimal(stpcpy(out, "0x"), value)
                               : digits_decimal(out, value);
}

static void write_place(struct writer *writer, const struct profile_place *place)
{
    struct profile_place base = writer->has_place ? writer->place : (struct profile_place){0};
    char *out = sink_reserve(writer->sink, 2);
    if (writer->options.addresses)
        out = put_position(out, place->address, base.address, true);
    if (writer->options.addresses && writer->options.lines)
        *out++ = ' ';
    if (writer->options.lines)
        out = put_position(out, place->line, base.line, false);
    sink_fill(writer->sink, out);
}

/* The start of a cost line, which moves the base of relative positions. */
static void move_to(struct writer *writer, const struct profile_place *place)
{
    write_place(writer, place);
    writer->place = *place;
    writer->has_place = writer->options.compress_positions;
}

static void write_target(struct writer *writer, const struct profile_place *target)
{
    sink_char(writer->sink, ' ');
    write_place(writer, target);
    sink_text(writer->sink, " \n");
}

static void enter_file(struct writer *writer, uint32_t file)
{
    if (file != writer->file)
        write_file(writer, file == writer->function_file ? "fe=" : "fi=", file);
    writer->file = file;
}

static void enter_function(struct writer *writer, uint32_t index)
{
    const struct profile_function *function = &writer->profile->functions.items[index];
    sink_char(writer->sink, '\n');
    if (function->object != writer->object)
        write_object(writer, "ob=", function->object);
    if (function->file != writer->function_file || function->file != writer->file)
        write_file(writer, "fl=", function->file);
    write_function(writer, "fn=", index);
    writer->object = function->object;
    writer->file = writer->function_file = function->file;
    writer->inlined = PROFILE_NONE;
    writer->has_place = false;
}

/* Rows may differ only in what the options leave out. */
static bool shares_line(const struct writer *writer, const struct profile_cost *a,
                        const struct profile_cost *b)
{
    return (!writer->options.addresses || a->place.address == b->place.address) &&
           (!writer->options.lines || a->place.line == b->place.line) &&
           (!writer->options.extensions || a->inlined == b->inlined) &&
           a->function == b->function && a->place.file == b->place.file;
}

static void write_cost(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct row_order *order = &writer->order[ROWS_COST];
    uint32_t row = order->rows[order->next++];
    const struct profile_cost *cost = &profile->costs.items[row];
    const cost_value *values = profile_cost_values(profile, row);
    while (order->next < order->end &&
           shares_line(writer, cost, &profile->costs.items[order->rows[order->next]])) {
        const cost_value *more = profile_cost_values(profile, order->rows[order->next++]);
        for (size_t event = 0; event < profile->events.count; event++)
            writer->sums[event] = values[event] + more[event];
        values = writer->sums;
    }
    enter_file(writer, cost->place.file);
    if (cost->inlined != writer->inlined)
        writer_extension_inlined(writer, cost->inlined);
    move_to(writer, &cost->place);
    writer_values(writer, values);
}

static void write_call(struct writer *writer)
{
    struct row_order *order = &writer->order[ROWS_CALL];
    uint32_t row = order->rows[order->next++];
    const struct profile_call *call = &writer->profile->calls.items[row];
    const struct profile_function *callee = &writer->profile->functions.items[call->callee];
    enter_file(writer, call->place.file);
    if (call->inlined != writer->inlined)
        writer_extension_inlined(writer, call->inlined);
    if (callee->object != writer->object)
        write_object(writer, "cob=", callee->object);
    if (callee->file != writer->file || callee->file != writer->function_file)
        write_file(writer, "cfi=", callee->file);
    write_function(writer, "cfn=", call->callee);
    sink_text(writer->sink, "calls=");
    sink_decimal(writer->sink, call->count);
    write_target(writer, &call->target);
    move_to(writer, &call->place);
    writer_values(writer, profile_call_values(writer->profile, row));
}

/* `jfn=` cannot say a file or an object. If it defined the function's id, KCachegrind would bind
 * that to the wrong ones, so until the id is known the name is spelled out. */
static void write_jump_function(struct writer *writer, uint32_t function)
{
    const struct numbering *ids = &writer->ids[IDS_FUNCTION];
    bool compress = writer->options.compress_strings;
    writer->options.compress_strings &= ids->marks[function] > ids->base;
    write_function(writer, "jfn=", function);
    writer->options.compress_strings = compress;
}

static void write_jump(struct writer *writer)
{
    struct sink *sink = writer->sink;
    struct row_order *order = &writer->order[ROWS_JUMP];
    const struct profile_jump *jump = &writer->profile->jumps.items[order->rows[order->next++]];
    enter_file(writer, jump->place.file);
    if (jump->target.file != writer->file)
        write_file(writer, "jfi=", jump->target.file);
    if (jump->target_function != jump->function)
        write_jump_function(writer, jump->target_function);
    sink_text(sink, jump->conditional ? "jcnd=" : "jump=");
    if (jump->conditional) {
        sink_decimal(sink, jump->taken);
        sink_char(sink, '/');
    }
    sink_decimal(sink, jump->executed);
    write_target(writer, &jump->target);
    move_to(writer, &jump->place);
    sink_text(sink, " \n");
}

/* Returns the function of the next row of this kind, or PROFILE_NONE. */
static inline uint32_t next_function(const struct writer *writer, enum row_kind kind)
{
    const struct row_order *order = &writer->order[kind];
    if (order->next == order->end)
        return PROFILE_NONE;
    uint32_t row = order->rows[order->next];
    if (kind == ROWS_COST)
        return writer->profile->costs.items[row].function;
    return kind == ROWS_CALL ? writer->profile->calls.items[row].caller
                             : writer->profile->jumps.items[row].function;
}

void writer_body(struct writer *writer)
{
    /* Readers differ on what a new part inherits, so it states everything. */
    writer->object = writer->profile->objects.count > 1 ? PROFILE_NONE : PROFILE_UNKNOWN;
    writer->file = writer->function_file = PROFILE_NONE;
    for (;;) {
        uint32_t function = PROFILE_NONE;
        for (enum row_kind kind = ROWS_COST; kind <= ROWS_JUMP; kind++)
            if (next_function(writer, kind) < function)
                function = next_function(writer, kind);
        if (function == PROFILE_NONE)
            return;
        enter_function(writer, function);
        while (next_function(writer, ROWS_COST) == function)
            write_cost(writer);
        while (next_function(writer, ROWS_CALL) == function)
            write_call(writer);
        while (next_function(writer, ROWS_JUMP) == function)
            write_jump(writer);
    }
}
