/* The reports on one profile. Each writes to the view's terminal, in the view's format. */
#ifndef FINEGRIND_REPORT_TEXT_REPORTS_H
#define FINEGRIND_REPORT_TEXT_REPORTS_H

#include "report/text/view.h"

void report_functions(const struct view *view, enum sort_key key);

/* The callers and callees of each chosen function. */
void report_calls(const struct view *view, const bool *chosen);

/* Selects the default for the format. */
#define MIN_SHARE_DEFAULT (-1.0)

struct tree_options {
    bool inverted;
    bool shows_start_up; /* which text otherwise folds */
    const bool *focus; /* only the paths through these functions, which become the roots; or NULL */
    uint64_t depth;    /* 0 for no limit */
    double min_share;  /* percent of the total */
};

/* Adds a warning to the profile if it has to leave out what was asked for. */
void report_tree(const struct view *view, const struct tree_options *options);

#endif
