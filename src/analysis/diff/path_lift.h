/* Moves the self values of a comparison's nodes up to a caller, where naming the nodes themselves
 * would mislead. The nodes stay, and inclusive values are left to the caller. */
#ifndef FINEGRIND_ANALYSIS_DIFF_PATH_LIFT_H
#define FINEGRIND_ANALYSIS_DIFF_PATH_LIFT_H

#include "analysis/diff/path_diff.h"

/* From inlined frames to their real function, where the difference of two estimates would show
 * changes that never happened. `guessed` holds the guesses of both sides for each pair. Sets
 * `hides_inlined`. */
void path_diff_lift_guesses(struct path_diff *diff, const struct pairing *pairing,
                            const double *guessed);

/* From the insides of a language's standard library to the function of it that was called. */
void path_diff_lift_runtime(struct path_diff *diff, const struct pairing *pairing);

#endif
