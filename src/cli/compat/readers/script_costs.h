/* Costs as Valgrind's scripts see them: by file and function name, where inlined code belongs to
 * the file that it came from, and by file and line. */
#ifndef FINEGRIND_CLI_COMPAT_READERS_SCRIPT_COSTS_H
#define FINEGRIND_CLI_COMPAT_READERS_SCRIPT_COSTS_H

#include "analysis/analysis.h"
#include "cli/compat/readers/substitution.h"

#include <time.h>

/* Names are those of costs.names. */
struct script_costs_entry {
    uint32_t file, function, object;
    bool is_home; /* the function's own file, where its object is shown */
    cost_value *values;
};

struct script_costs_line {
    uint32_t file, line;
    cost_value *values;
};

/* Calls between two entries, from one line. */
struct script_costs_call {
    uint32_t caller, callee;
    uint32_t file, line;
    uint64_t count;
    cost_value *values; /* NULL within a cycle, where costs count nested rounds again and again */
};

/* A file's name after renaming, and one of the names that it had before. */
struct script_costs_origin {
    uint32_t file, original;
};

struct script_costs {
    struct profile names; /* holds names, events, commands (one part a file) and descriptions */
    size_t event_count;
    bool has_objects;
    cost_value *totals;
    cost_value *ceilings; /* the sum of the positive self costs; no share is of more */
    VECTOR(struct script_costs_entry) entries;
    VECTOR(struct script_costs_line) lines;
    VECTOR(struct script_costs_call) calls;
    VECTOR(struct script_costs_origin) origins;
    struct map entry_index, line_index, call_index, origin_index;
    time_t oldest; /* when the oldest file was written */
    char *first_path;
};

struct script_costs_reading {
    const struct renaming *renaming; /* or NULL */
    bool subtract;
    bool with_calls; /* also keeps objects apart, and shortens paths below the current folder */
    bool inclusive;  /* entries get their inclusive cost */
};

void script_costs_init(struct script_costs *costs);
void script_costs_free(struct script_costs *costs);

/* Adds a file, or if `path` is NULL the newest. Returns an exit status, after a message if it is
 * not STATUS_OK. All files must have the same events. */
int script_costs_read(struct script_costs *costs, char *path, struct script_costs_reading reading);

/* Orders the lines by file and line, and the calls likewise. Nothing may be read afterwards. */
void script_costs_finish(struct script_costs *costs);

/* The lines of a file, after script_costs_finish. */
const struct script_costs_line *script_costs_lines_of(const struct script_costs *costs,
                                                      uint32_t file, size_t *count);

/* The calls made from a line, costliest first, after script_costs_finish. */
const struct script_costs_call *script_costs_calls_at(const struct script_costs *costs,
                                                      const struct script_costs_line *line,
                                                      size_t *count);

/* Returns the known files among those chosen, sorted by name, to be freed. `chosen` has an entry
 * for each name. */
uint32_t *script_costs_sorted_files(const struct script_costs *costs, const bool *chosen,
                                    size_t *count);

/* Zeroed, and freed with the costs. */
cost_value *script_costs_new_values(struct script_costs *costs);

static inline const char *script_costs_name(const struct script_costs *costs, uint32_t name)
{
    return profile_name(&costs->names, name);
}

static inline const char *script_costs_event(const struct script_costs *costs, size_t event)
{
    return script_costs_name(costs, costs->names.events.items[event].name);
}

/* Prints the `desc:` lines of the first file, without that key. */
void script_costs_print_descriptions(const struct script_costs *costs);

#endif
