/* Says why cycles were spent, where Cycles is the leading event. Elsewhere the texts are empty, the
 * cells blank, and nothing is printed. */
#ifndef FINEGRIND_REPORT_TEXT_WHY_H
#define FINEGRIND_REPORT_TEXT_WHY_H

#include "report/text/view.h"

struct why {
    char text[32];
};

/* A row's largest cause, such as "misprediction 62%". `values` may be NULL. */
struct why why_of(const struct view *view, const cost_value *values);

/* The cause that changed most, such as "less misprediction". Either values may be NULL. */
struct why why_of_change(const struct view *old, const cost_value *old_values,
                         const struct view *new, const cost_value *new_values);

void why_column(struct table *table);
void why_cell(struct table *table, struct why why);

/* Prints the causes of the total; with `old`, of its change. Returns the lines used. */
size_t why_print_totals(const struct view *view, const struct view *old);

#endif
