/* Costs as Valgrind's scripts see them: by file and function name, where inlined code belongs to
 * the file that it came from, and by file and line. */
#ifndef FINEGRIND_COMPAT_READERS_LEDGER_H
#define FINEGRIND_COMPAT_READERS_LEDGER_H

#include "analysis/analysis.h"
#include "compat/readers/substitution.h"

#include <time.h>

/* Names are those of ledger.names. */
struct ledger_entry {
    uint32_t file, function, object;
    bool is_home; /* the function's own file, where its object is shown */
    cost_value *values;
};

struct ledger_line {
    uint32_t file, line;
    cost_value *values;
};

/* Calls between two entries, from one line. */
struct ledger_call {
    uint32_t caller, callee;
    uint32_t file, line;
    uint64_t count;
    cost_value *values; /* NULL within a cycle, where costs count nested rounds again and again */
};

/* A file's name after renaming, and one of the names that it had before. */
struct ledger_origin {
    uint32_t file, original;
};

struct ledger {
    struct profile names; /* holds names, events, commands (one part a file) and descriptions */
    size_t event_count;
    bool has_objects;
    cost_value *totals;
    cost_value *ceilings; /* the sum of the positive self costs; no share is of more */
    VECTOR(struct ledger_entry) entries;
    VECTOR(struct ledger_line) lines;
    VECTOR(struct ledger_call) calls;
    VECTOR(struct ledger_origin) origins;
    struct map entry_index, line_index, call_index, origin_index;
    time_t oldest; /* when the oldest file was written */
    char *first_path;
};

struct ledger_reading {
    const struct renaming *renaming; /* or NULL */
    bool subtract;
    bool with_calls; /* also keeps objects apart, and shortens paths below the current folder */
    bool inclusive;  /* entries get their inclusive cost */
};

void ledger_init(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* Adds a file, or if `path` is NULL the newest. Returns an exit status, after a message if it is
 * not STATUS_OK. All files must have the same events. */
int ledger_read(struct ledger *ledger, char *path, struct ledger_reading reading);

/* Orders the lines by file and line, and the calls likewise. Nothing may be read afterwards. */
void ledger_finish(struct ledger *ledger);

/* The lines of a file, after ledger_finish. */
const struct ledger_line *ledger_lines_of(const struct ledger *ledger, uint32_t file,
                                          size_t *count);

/* The calls made from a line, costliest first, after ledger_finish. */
const struct ledger_call *ledger_calls_at(const struct ledger *ledger,
                                          const struct ledger_line *line, size_t *count);

/* Returns the known files among those chosen, sorted by name, to be freed. `chosen` has an entry
 * for each name. */
uint32_t *ledger_sorted_files(const struct ledger *ledger, const bool *chosen, size_t *count);

/* Zeroed, and freed with the ledger. */
cost_value *ledger_new_values(struct ledger *ledger);

static inline const char *ledger_name(const struct ledger *ledger, uint32_t name)
{
    return profile_name(&ledger->names, name);
}

static inline const char *ledger_event(const struct ledger *ledger, size_t event)
{
    return ledger_name(ledger, ledger->names.events.items[event].name);
}

/* Prints the `desc:` lines of the first file, without that key. */
void ledger_print_descriptions(const struct ledger *ledger);

#endif
