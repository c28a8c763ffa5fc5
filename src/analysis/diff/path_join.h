/* Joins the changes that a search found on single paths into the places of a comparison. */
#ifndef FINEGRIND_ANALYSIS_DIFF_PATH_JOIN_H
#define FINEGRIND_ANALYSIS_DIFF_PATH_JOIN_H

#include "analysis/diff/path_diff.h"

/* Turns places of one path each into the final list. A function's paths that changed in the same
 * direction become one place, but for those that stand out among them and changed by `large`. */
void path_diff_join_places(struct path_diff *diff, double large);

#endif
