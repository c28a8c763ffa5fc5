/* The state of the Callgrind and Cachegrind reader, shared by its files:
 *
 *     read.c            cuts the input into lines and dispatches them
 *     read_header.c     `key: value` lines
 *     read_parts.c      where parts begin and end, and checks of their totals
 *     read_names.c      `fn=` and its kin, with the tables of ids
 *     read_rows.c       cost, call and jump lines
 *     read_extension.c  `#:` lines
 *
 * A function that takes a line returns false after setting the error. Except for cost lines, which
 * are scanned in place, a line has a NUL in place of its trailing blanks. */
#ifndef FINEGRIND_FORMATS_CALLGRIND_READER_H
#define FINEGRIND_FORMATS_CALLGRIND_READER_H

#include "formats/callgrind/scan.h"
#include "formats/loader.h"

enum position_kind {
    POSITION_ADDRESS,
    POSITION_BLOCK,
    POSITION_LINE,
    POSITION_KINDS
};

enum name_kind {
    NAME_OBJECT,
    NAME_FILE,
    NAME_FUNCTION,
    NAME_KINDS
};

/* What the next cost line completes. */
enum pending_row {
    PENDING_NOTHING,
    PENDING_CALL,
    PENDING_JUMP
};

/* Ids to names. An id goes into `dense` only if it is small beside the number of definitions. */
struct id_table {
    VECTOR(uint32_t) dense;
    struct map sparse;
    size_t definitions;
};

/* A `summary:` or `totals:` line. */
struct stated_total {
    uint64_t line; /* 0 if there is none */
    size_t count;
    cost_value values[LOAD_EVENT_LIMIT];
};

/* Forgotten at each new part. */
struct part_state {
    struct profile_part header;
    uint32_t first_index, index; /* they differ in a part with several programs */
    unsigned keys_seen;
    bool has_events, has_positions, has_body, has_costs, owns_notes;
    cost_value sums[LOAD_EVENT_LIMIT]; /* of self costs, by column */
    struct stated_total summary, totals;

    bool extensions_on, has_stacks, has_data;
    uint64_t stacks_announced;
    cost_value stack_sums[LOAD_EVENT_LIMIT], split_sums[LOAD_EVENT_LIMIT];
    cost_value access_sums[LOAD_EVENT_LIMIT];
};

/* Where the next row belongs. Functions are made only once a row needs them. */
struct body_state {
    uint32_t object, function_file, file, inlined;
    uint32_t function_name, function;                 /* or PROFILE_NONE */
    uint32_t callee_object, callee_file, callee_name; /* or PROFILE_NONE */
    uint32_t callee;                                  /* of the last call, or PROFILE_NONE */
    uint32_t jump_file, jump_name;                    /* or PROFILE_NONE */
    uint64_t positions[POSITION_KINDS];
    bool usual_addresses, usual_lines; /* the positions, unless there is a `bb` column */
    /* Of the last cost row, while only the position has changed since; else NULL. */
    cost_value *cost_values;
    struct profile_place cost_place;
    uint32_t cost_row;
    enum pending_row pending;
    struct profile_call call;
    struct profile_jump jump;
};

struct reader {
    struct loader *loader;
    struct profile *profile;
    const char *name;
    uint64_t line, function_lines;
    uint64_t address_mask; /* these two apply the level of detail */
    uint32_t line_mask;

    size_t column_count, position_count;
    uint32_t column_events[LOAD_EVENT_LIMIT];
    enum position_kind position_kinds[POSITION_KINDS];
    cost_value values[LOAD_EVENT_LIMIT]; /* of the line being read */

    struct part_state part;
    struct body_state body;
    struct id_table ids[NAME_KINDS];
    VECTOR(struct profile_note) descriptions; /* until the part has an index */
    VECTOR(char) command;
    VECTOR(struct profile_event) event_notes; /* `event:` lines */
    /* The tables of the `#:` lines, as indices in the profile. */
    VECTOR(uint32_t) names, functions, frames, nodes, data;
    struct map program_parts;

    uint32_t creator;
    bool is_loose; /* the producer may take liberties with the format */
    bool in_command, has_marker, warned_of_cut, warned_of_id, warned_of_wrap;
};

/* read.c. Both put the file and the line before the text. */
bool reader_fail(struct reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void reader_warn(struct reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Fails, quoting the field that stands where `expected` should. */
bool reader_expected(struct reader *reader, const char *expected, const char *field);
void reader_warn_of_cut(struct reader *reader, const char *evidence);

/* read_header.c. A header line sets `*recognised`; other lines are left alone. */
bool reader_header_line(struct reader *reader, const char *line, bool *recognised);
bool reader_continue_command(struct reader *reader, const char *line);
bool reader_apply_event_lines(struct reader *reader);

/* read_parts.c */
bool reader_begin_body(struct reader *reader);
bool reader_end_part(struct reader *reader);
bool reader_end_file(struct reader *reader);
/* Whether the part lacks the closing line that its producer always writes. */
bool reader_awaits_closing_line(const struct reader *reader);

/* Whether a last line without a newline is a sign of a cut. */
bool reader_awaits_newline(const struct reader *reader);

/* read_names.c */
bool reader_name(struct reader *reader, enum name_kind kind, const char *text, const char *end,
                 uint32_t *name);

/* read_rows.c. A cost line returns the place of its end, or NULL. */
const char *reader_cost_line(struct reader *reader, const char *text);
/* Reads whole cost lines up to any other line, and returns the start of that; or NULL. */
const char *reader_cost_lines(struct reader *reader, const char *text, const char *end);
bool reader_calls_line(struct reader *reader, const char *text);
bool reader_jump_line(struct reader *reader, const char *text, bool conditional);
bool reader_add_jump(struct reader *reader);
/* Scans the counts that end a line into reader.values, after the first `*count`. Returns the line's
 * end, or NULL. */
const char *reader_values(struct reader *reader, const char *text, size_t *count);
bool reader_add_count(struct reader *reader, uint64_t *sum, uint64_t count, const char *what);
bool reader_add_stack_values(struct reader *reader, size_t count, uint32_t row);
bool reader_add_split_values(struct reader *reader, size_t count, uint32_t row);
bool reader_add_access_values(struct reader *reader, size_t count, uint32_t row);

/* read_extension.c; the text follows the `#:`. */
bool reader_extension_line(struct reader *reader, const char *text);
void reader_end_extensions(struct reader *reader);

#endif
