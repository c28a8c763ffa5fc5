/* Where measured time and counts disagree, as tables for people. Each ends with a blank line and
 * returns the lines used. */
#ifndef FINEGRIND_REPORT_TEXT_DISAGREEMENTS_H
#define FINEGRIND_REPORT_TEXT_DISAGREEMENTS_H

#include "analysis/timing.h"
#include "report/text/view.h"

size_t disagreements_print(const struct view *view, const struct timing *timing);
size_t disagreements_print_changes(const struct view *view, const struct timing timings[SIDE_COUNT],
                                   const struct pairing *pairing);

#endif
