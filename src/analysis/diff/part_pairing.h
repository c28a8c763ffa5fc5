/* Finds the parts of an earlier run that stand for some parts of a later one.
 *
 * Programs correspond by name, and threads by number. A program's processes and a thread's dumps
 * correspond by their order, if both runs have equally many; else only all of them together do. */
#ifndef FINEGRIND_ANALYSIS_DIFF_PART_PAIRING_H
#define FINEGRIND_ANALYSIS_DIFF_PART_PAIRING_H

#include "analysis/diff/pairing.h"

/* Both arrays have a flag for each part of their side's profile. Fills `old_chosen`, and returns
 * whether every chosen part has a counterpart. */
bool part_pairing_choose(const struct pairing *pairing, const bool *new_chosen, bool *old_chosen);

#endif
