#include "formats/callgrind/reader.h"

#include <string.h>

/* A call's cost this close below 2^64 is a difference that went below zero. */
#define WRAPPED_COST_START (UINT64_MAX - ((uint64_t)1 << 48))

static __attribute__((cold)) const char *expected(struct reader *reader, const char *what,
                                                  const char *field)
{
    reader_expected(reader, what, field);
    return NULL;
}

/* Moves `*position` as the field says. Returns the text after the field, or NULL. */
static const char *scan_position(const char *text, uint64_t *position)
{
    uint64_t number = 0;
    char sign = *text;
    if (sign == '*')
        return scan_ends_field(text[1]) ? text + 1 : NULL;
    bool relative = sign == '+' || sign == '-';
    text = scan_number(text + relative, &number);
    if (!text)
        return NULL;
    *position = (relative ? *position : 0) + (sign == '-' ? -number : number);
    if (*text == '-' || *text == '+' || *text == ':') /* a range counts at its start */
        text = scan_number(text + 1, &number);
    return text && scan_ends_field(*text) ? text : NULL;
}

/* Updates the positions in place. Only a target may stop early. */
static const char *scan_positions(struct reader *reader, const char *text, uint64_t *positions,
                                  bool is_target)
{
    for (size_t i = 0; i < reader->position_count; i++) {
        text = scan_blanks(text);
        if (is_target && scan_is_end(*text))
            break;
        const char *next = scan_position(text, &positions[reader->position_kinds[i]]);
        if (!next)
            return expected(reader, "a position", text);
        /* Converters give what has no source the line -1, and Java a native method -2. */
        if (reader->is_loose && (int64_t)positions[POSITION_LINE] < 0 && next == text + 2 &&
            (text[1] == '1' || text[1] == '2'))
            positions[POSITION_LINE] = 0;
        if (positions[POSITION_LINE] > UINT32_MAX)
            return expected(reader, "a line number from 0 to 2^32 - 1", text);
        text = next;
    }
    return text;
}

static struct profile_place make_place(const struct reader *reader, const uint64_t *positions,
                                       uint32_t file)
{
    return (struct profile_place){positions[POSITION_ADDRESS] & reader->address_mask, file,
                                  (uint32_t)positions[POSITION_LINE] & reader->line_mask};
}

/* Any count but a plain one below 2^63. */
static const char *scan_unusual_value(struct reader *reader, const char *text, cost_value *value)
{
    uint64_t number = 0;
    const char *next = *text == '.' ? text + 1 : scan_number(text + (*text == '-'), &number);
    bool is_number = next && scan_ends_field(*next);
    if (is_number && number <= INT64_MAX) {
        *value = -(cost_value)number;
        return next;
    }
    if (is_number && *text != '-' && number >= WRAPPED_COST_START && reader->body.pending) {
        if (!reader->warned_of_wrap)
            reader_warn(reader, "the cost of a call wrapped below zero; such costs count as 0");
        reader->warned_of_wrap = true;
        *value = 0;
        return next;
    }
    bool overflows = is_number || (!next && scan_is_digit(text[*text == '-']));
    return expected(reader, overflows ? "a count that does not overflow 63 bits" : "a whole number",
                    text);
}

const char *reader_values(struct reader *reader, const char *text, size_t *count)
{
    for (size_t column = *count;; column++) {
        text = scan_blanks(text);
        if (scan_is_end(*text)) {
            *count = column;
            return text;
        }
        if (column == reader->column_count)
            return expected(reader, "no more counts than the `events:` line has names", text);
        uint64_t number = 0;
        const char *next = scan_number(text, &number);
        reader->values[column] = (cost_value)number;
        if (!next || number > INT64_MAX || !scan_ends_field(*next))
            next = scan_unusual_value(reader, text, &reader->values[column]);
        if (!next)
            return NULL;
        text = next;
    }
}

static __attribute__((cold)) bool overflow(struct reader *reader, const char *what)
{
    return reader_fail(reader,
                       "the sum of %s overflows 63 bits; the counts are damaged, or too many files "
                       "were summed",
                       what);
}

static const char *event_name(const struct reader *reader, uint32_t event)
{
    return profile_name(reader->profile, reader->profile->events.items[event].name);
}

static inline bool add_values(struct reader *reader, size_t count, cost_value *row,
                              cost_value *magnitudes, cost_value *part_sums)
{
    for (size_t column = 0; column < count; column++) {
        uint32_t event = reader->column_events[column];
        cost_value value = reader->values[column];
        if (__builtin_add_overflow(magnitudes[event], llabs(value), &magnitudes[event]))
            return overflow(reader, event_name(reader, event));
        row[event] += value;
        part_sums[column] += value;
    }
    return true;
}

bool reader_add_stack_values(struct reader *reader, size_t count, uint32_t row)
{
    return add_values(reader, count, profile_stack_values(reader->profile, row),
                      reader->loader->stack_magnitudes, reader->part.stack_sums);
}

bool reader_add_split_values(struct reader *reader, size_t count, uint32_t row)
{
    return add_values(reader, count, profile_split_values(reader->profile, row),
                      reader->loader->split_magnitudes, reader->part.split_sums);
}

bool reader_add_access_values(struct reader *reader, size_t count, uint32_t row)
{
    return add_values(reader, count, profile_access_values(reader->profile, row),
                      reader->loader->access_magnitudes, reader->part.access_sums);
}

static bool resolve_function(struct reader *reader)
{
    struct body_state *body = &reader->body;
    if (body->function != PROFILE_NONE)
        return true;
    if (body->function_name == PROFILE_NONE)
        return reader_fail(reader, "costs come before any `fn=` line; add one");
    struct profile_function function = {body->function_name, body->function_file, body->object};
    body->function = profile_add_function(reader->profile, function);
    return true;
}

static __attribute__((noinline)) bool find_cost_row(struct reader *reader)
{
    struct body_state *body = &reader->body;
    if (!resolve_function(reader))
        return false;
    body->cost_place = make_place(reader, body->positions, body->file);
    struct profile_cost key = {body->cost_place, body->function, reader->part.index, body->inlined};
    body->cost_row = profile_cost_row_after(reader->profile, &key, body->cost_row);
    body->cost_values = profile_cost_values(reader->profile, body->cost_row);
    reader->part.has_costs = true;
    return true;
}

/* Sets body.cost_values to those of the current position. */
static inline bool select_cost_row(struct reader *reader)
{
    const struct body_state *body = &reader->body;
    struct profile_place place = make_place(reader, body->positions, body->file);
    return (body->cost_values && place.address == body->cost_place.address &&
            place.line == body->cost_place.line) ||
           find_cost_row(reader);
}

bool reader_add_count(struct reader *reader, uint64_t *sum, uint64_t count, const char *what)
{
    return (!__builtin_add_overflow(*sum, count, sum) && *sum <= INT64_MAX) ||
           overflow(reader, what);
}

static __attribute__((noinline)) bool add_call(struct reader *reader, size_t count)
{
    struct body_state *body = &reader->body;
    body->pending = PENDING_NOTHING;
    struct profile *profile = reader->profile;
    body->call.place = make_place(reader, body->positions, body->file);
    body->call.inlined = body->inlined;
    uint32_t row = profile_call_row(profile, &body->call);
    cost_value *sums = profile_call_values(profile, row);
    for (size_t column = 0; column < count; column++) {
        uint32_t event = reader->column_events[column];
        if (__builtin_add_overflow(sums[event], reader->values[column], &sums[event]))
            return overflow(reader, event_name(reader, event));
    }
    reader->loader->has_calls = true;
    mixture_count_calls_as(reader->loader,
                           reader->loader->has_samples ? MEASURE_SAMPLED : MEASURE_COUNTED);
    return reader_add_count(reader, &profile->calls.items[row].count, body->call.count, "calls");
}

bool reader_add_jump(struct reader *reader)
{
    struct body_state *body = &reader->body;
    body->pending = PENDING_NOTHING;
    if (reader->loader->options->detail == LOAD_FUNCTIONS)
        return true;
    body->jump.place = make_place(reader, body->positions, body->file);
    uint32_t row = profile_jump_row(reader->profile, &body->jump);
    struct profile_jump *jump = &reader->profile->jumps.items[row];
    return reader_add_count(reader, &jump->executed, body->jump.executed, "jumps") &&
           reader_add_count(reader, &jump->taken, body->jump.taken, "jumps");
}

/* Books a line whose positions and values have been scanned. */
static inline bool add_line(struct reader *reader, size_t count)
{
    enum pending_row pending = reader->body.pending;
    if (pending == PENDING_CALL)
        return add_call(reader, count);
    if (pending == PENDING_JUMP && !reader_add_jump(reader))
        return false;
    return !count || (select_cost_row(reader) &&
                      add_values(reader, count, reader->body.cost_values,
                                 reader->loader->cost_magnitudes, reader->part.sums));
}

const char *reader_cost_line(struct reader *reader, const char *text)
{
    size_t count = 0;
    text = scan_positions(reader, text, reader->body.positions, false);
    text = text ? reader_values(reader, text, &count) : NULL;
    return text && add_line(reader, count) ? text : NULL;
}

/* Returns the text after plain positions with one space after each; or NULL, having moved nothing.
 */
static inline __attribute__((always_inline)) const char *
scan_usual_positions(const struct body_state *body, const char *text, uint64_t *positions)
{
    uint64_t address = positions[POSITION_ADDRESS];
    uint64_t line = positions[POSITION_LINE];
    if (!body->usual_addresses && !body->usual_lines)
        return NULL;
    text = body->usual_addresses ? scan_usual_position(text, &address) : text;
    text = text && body->usual_lines ? scan_usual_position(text, &line) : text;
    if (!text || line > UINT32_MAX)
        return NULL;
    positions[POSITION_ADDRESS] = address;
    positions[POSITION_LINE] = line;
    return text;
}

/* Takes plain counts for as long as there are any, and returns the text after them. With a `row`,
 * each is booked at once, because a second loop over the columns would cost another mispredicted
 * branch; 0 is then left in its place. */
static inline __attribute__((always_inline)) const char *
scan_usual_values(struct reader *reader, const char *text, cost_value *row, size_t *count)
{
    cost_value *magnitudes = reader->loader->cost_magnitudes;
    size_t column = 0;
    for (size_t columns = reader->column_count; scan_is_digit(*text) && column < columns;
         column++) {
        uint64_t value = 0;
        const char *next = scan_usual_decimal(text, &value);
        if (!next || (*next != ' ' && *next != '\n'))
            break;
        if (row) {
            uint32_t event = reader->column_events[column];
            if ((uint64_t)magnitudes[event] + value > INT64_MAX)
                break;
            magnitudes[event] += (cost_value)value;
            row[event] += (cost_value)value;
            reader->part.sums[column] += (cost_value)value;
        }
        reader->values[column] = row ? 0 : (cost_value)value;
        if (*next == '\n') {
            *count = column + 1;
            return next;
        }
        text = next + 1;
    }
    *count = column;
    return text;
}

/* The rest of a line whose positions have been scanned. Returns its newline, or NULL. */
static inline const char *finish_usual_line(struct reader *reader, const char *text)
{
    const struct body_state *body = &reader->body;
    size_t count = 0;
    if (!body->pending && scan_is_digit(*text)) {
        if (!select_cost_row(reader))
            return NULL;
        text = scan_usual_values(reader, text, body->cost_values, &count);
        if (*text == '\n')
            return text;
    } else {
        text = scan_usual_values(reader, text, NULL, &count);
    }
    text = *text == '\n' ? text : reader_values(reader, text, &count);
    return text && add_line(reader, count) ? text : NULL;
}

const char *reader_cost_lines(struct reader *reader, const char *text, const char *end)
{
    while (text < end && scan_starts_position(*text)) {
        reader->line++;
        const char *rest = scan_usual_positions(&reader->body, text, reader->body.positions);
        const char *newline =
            rest ? finish_usual_line(reader, rest) : reader_cost_line(reader, text);
        if (!newline)
            return NULL;
        text = newline + 1;
    }
    return text;
}

/* A target is relative to the last position, and does not move it. */
static bool scan_target(struct reader *reader, const char *text, uint32_t file,
                        struct profile_place *target)
{
    uint64_t positions[POSITION_KINDS];
    memcpy(positions, reader->body.positions, sizeof positions);
    const char *usual = scan_usual_positions(&reader->body, scan_blanks(text), positions);
    text = usual ? usual : scan_positions(reader, text, positions, true);
    if (!text)
        return false;
    *target = make_place(reader, positions, file);
    while (scan_is_blank(*text) || scan_is_digit(*text)) /* Xdebug writes one number too many */
        text++;
    return !*text || reader_expected(reader, "the end of the line", text);
}

static uint32_t take_or(uint32_t *once, uint32_t otherwise)
{
    uint32_t taken = *once == PROFILE_NONE ? otherwise : *once;
    *once = PROFILE_NONE;
    return taken;
}

bool reader_calls_line(struct reader *reader, const char *text)
{
    struct body_state *body = &reader->body;
    struct profile_call *call = &body->call;
    text = scan_blanks(text);
    const char *target = scan_number(text, &call->count);
    if (!target || !scan_ends_field(*target))
        return reader_expected(reader, "a count of calls", text);
    if (body->callee_name == PROFILE_NONE)
        return reader_fail(reader, "`calls=` comes before any `cfn=` line; add one");
    if (!resolve_function(reader))
        return false;
    bool moved = body->callee_file != PROFILE_NONE || body->callee_object != PROFILE_NONE;
    if (body->callee == PROFILE_NONE || moved) {
        struct callee_doubts doubts = {.name = true,
                                       .file = body->callee_file == PROFILE_NONE,
                                       .object = body->callee_object == PROFILE_NONE};
        struct profile_function callee = {body->callee_name,
                                          take_or(&body->callee_file, body->file),
                                          take_or(&body->callee_object, body->object)};
        body->callee = profile_add_function(reader->profile, callee);
        if (reader->is_loose)
            callees_doubt(&reader->loader->callees, body->callee, doubts);
    }
    call->caller = body->function;
    call->callee = body->callee;
    call->part = reader->part.index;
    body->pending = PENDING_CALL;
    return scan_target(reader, target, reader->profile->functions.items[call->callee].file,
                       &call->target);
}

/* Callgrind writes `taken/executed`; the format's grammar has `executed taken`. */
static const char *scan_jump_counts(const char *text, struct profile_jump *jump)
{
    text = scan_number(text, &jump->taken);
    jump->executed = jump->taken;
    if (!text || !jump->conditional)
        return text;
    return *text == '/' ? scan_number(text + 1, &jump->executed)
                        : scan_number(scan_blanks(text), &jump->taken);
}

bool reader_jump_line(struct reader *reader, const char *text, bool conditional)
{
    struct body_state *body = &reader->body;
    struct profile_jump *jump = &body->jump;
    jump->conditional = conditional;
    text = scan_blanks(text);
    const char *target = scan_jump_counts(text, jump);
    if (!target || !scan_ends_field(*target))
        return reader_expected(reader, "a count of jumps", text);
    if (!resolve_function(reader))
        return false;
    uint32_t file = take_or(&body->jump_file, body->file);
    uint32_t name = take_or(&body->jump_name, body->function_name);
    jump->function = jump->target_function = body->function;
    if (name != body->function_name && reader->loader->options->detail != LOAD_FUNCTIONS) {
        struct profile_function function = {name, file, body->object};
        jump->target_function = profile_add_function(reader->profile, function);
    }
    jump->part = reader->part.index;
    body->pending = PENDING_JUMP;
    return scan_target(reader, target, file, &jump->target);
}
