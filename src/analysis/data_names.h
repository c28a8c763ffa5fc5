/* The names under which data is shown. */
#ifndef FINEGRIND_ANALYSIS_DATA_NAMES_H
#define FINEGRIND_ANALYSIS_DATA_NAMES_H

#include "profile/profile.h"

/* Returns a name in the profile for each datum, to be freed. Heap blocks are named by their nearest
 * calls, as in "grow:12 from main:30". What is still equal gets " #2", in the order of its lines.
 */
uint32_t *data_names_make(struct profile *profile);

/* The same with more calls and no lines. Unless `base` is NULL, the numbers follow those that this
 * gives the base's data. */
uint32_t *data_names_make_comparable(struct profile *profile, struct profile *base);

/* The frame of heap blocks that a user would look at; any other datum itself. */
const struct profile_datum *data_names_home(const struct profile *profile, uint32_t datum);

/* Puts a field's name, which is ".x" or a remark in brackets, after its owner's. To be freed. */
char *data_names_join(const char *owner, const char *field);

#endif
