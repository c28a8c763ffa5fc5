/* Derived events: sums of whole multiples of other events, such as `Ir + 10 * I1mr - Bcm`. The `*`
 * is optional, and parentheses group terms. A formula may use other derived events, and these
 * built-in ones where the profile has any of their terms:
 *
 *     L1m = I1mr + D1mr + D1mw      Bm   = Bim + Bcm
 *     LLm = ILmr + DLmr + DLmw      CEst = Ir + 10 Bm + 10 L1m + 20 Ge + 100 LLm
 *
 * A derived event gets a column of values in every row, so analyses treat it as any other event.
 * Loading a profile does that for the events which the file defines. */
#ifndef FINEGRIND_PROFILE_FORMULA_H
#define FINEGRIND_PROFILE_FORMULA_H

#include "base/error.h"
#include "profile/profile.h"

struct formula_built_in {
    const char *name, *long_name, *formula;
};

/* NULL past the last. */
const struct formula_built_in *formula_built_in(size_t index);

/* A formula multiplied out: a factor for each event, which is 0 for derived ones. The caller frees
 * them. NULL if the formula is bad, or the profile has none of its terms. */
cost_value *formula_factors(const struct profile *profile, const char *formula);

/* Finds the event that a user means by `text`: an event's name, a built-in name, a formula, or
 * `NAME=FORMULA`. All but the first add an event, so call this before any analysis. The error for
 * an unknown name lists the events that there are. */
bool formula_select_event(struct profile *profile, const char *text, uint32_t *event,
                          struct error *error);

/* Checks a formula's syntax, whether or not its events exist. */
bool formula_check(const struct profile *profile, const char *formula, struct error *error);

/* Fills the column of a derived event from its formula. Terms that name no event count as 0, and
 * `*complete` says whether there were none. Fails on bad syntax, a loop or an overflow. */
bool formula_evaluate(struct profile *profile, uint32_t event, bool *complete, struct error *error);

#endif
