/* What changed between two profiles. */
#ifndef FINEGRIND_REPORT_TEXT_DIFF_H
#define FINEGRIND_REPORT_TEXT_DIFF_H

#include "analysis/timing.h"
#include "report/text/records.h"

enum diff_rows {
    DIFF_BY_DEFAULT, /* the analyses' functions, after the paths if both have stacks */
    DIFF_BY_FUNCTION,
    DIFF_BY_LINE,
    DIFF_BY_PATH
};

/* Both views show the same events, in the same order. Form and filters are the new one's. */
struct comparison {
    const struct view *views[SIDE_COUNT];
    struct pairing pairing;
    enum diff_rows rows;
    enum sort_key sort;
    struct timing timings[SIDE_COUNT];
    bool is_timed;           /* those are set */
    bool has_leading_places; /* they are printed, so the functions are secondary */
};

void report_diff(const struct view *old, const struct view *new, enum diff_rows rows,
                 enum sort_key sort);

/* The rest is shared by the parts of that report. */

/* A pair of costs; NULL values count as 0. `position` is among the shown events. */
struct change {
    cost_value cost[SIDE_COUNT], change;
    bool is_noise; /* a profile is sampled, and the change is within the margin of error */
};

struct change comparison_change(const struct comparison *comparison, size_t position,
                                const cost_value *old, const cost_value *new);
struct change comparison_total(const struct comparison *comparison, size_t position);
bool comparison_is_noise(const struct comparison *comparison, size_t position,
                         const cost_value cost[SIDE_COUNT], cost_value change);
bool comparison_is_sampled(const struct comparison *comparison);

/* The cell for a change, which is faint if it is noise. */
void comparison_change_cell(struct table *table, cost_value change, bool is_noise);
void comparison_print_table(const struct comparison *comparison, struct table *table);

/* As view_row_limit, but a file or pipe counts as one screen too. */
size_t comparison_row_limit(const struct comparison *comparison, size_t rows, size_t other_lines);

/* Views of the events that changed, and the names of the others. */
struct changed_events {
    struct view views[SIDE_COUNT];
    VECTOR(uint32_t) events[SIDE_COUNT];
    VECTOR(const char *) unchanged;
};

/* Points the comparison at such views, which start zeroed. The first event that changed leads. The
 * others follow by how much they did, since a narrow screen drops the last. Where none changed, the
 * first stands for all. */
void diff_keep_changed_events(struct comparison *comparison, struct changed_events *changed);
void changed_events_free(struct changed_events *changed);

/* Each writes one list: to `records`, or as a table if that is NULL. `other_lines` of the screen
 * are taken; the paths return how many more they took. */
void diff_write_rows(const struct comparison *comparison, struct records *records,
                     size_t other_lines);
size_t diff_write_paths(const struct comparison *comparison, struct records *records,
                        size_t other_lines);

#endif
