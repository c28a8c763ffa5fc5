/* Takes functions out of a profile, as `record --fn-skip` would have: their self cost and their
 * calls go to the nearest caller that stays, at the place of its call.
 *
 * Stacks say exactly which caller gets what. Without them an estimated tree does, and the profile
 * is marked if that left a choice. What ran with no caller stays where it is. Totals do not change.
 */
#ifndef FINEGRIND_ANALYSIS_SKIP_H
#define FINEGRIND_ANALYSIS_SKIP_H

#include "analysis/selection.h"

/* A pattern of base/wildcard.h names a real or inlined function in whole, or without its
 * parameters. One that matches nothing draws a warning. Load the profile with its contexts and
 * levels folded. */
void skip_functions(struct profile *profile, struct patterns patterns);

#endif
