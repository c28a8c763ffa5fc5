/* Words a place of a comparison: its function, and the callers that tell most about it. */
#ifndef FINEGRIND_REPORT_TEXT_DIFF_CALLERS_H
#define FINEGRIND_REPORT_TEXT_DIFF_CALLERS_H

#include "analysis/diff/path_diff.h"

/* Returns "f < its caller << one further out", to be freed, in at most `width` columns. The text
 * tells the place from the others among the first `shown`. */
char *diff_describe_place(const struct path_diff *diff, const struct pairing *pairing,
                          const struct diff_place *place, size_t shown, size_t width);

#endif
