/* Tells users of patterns that matched nothing, since a count of the wrong thing looks like a gain.
 */
#ifndef FINEGRIND_OUTPUT_PATTERNS_H
#define FINEGRIND_OUTPUT_PATTERNS_H

#include "output/log.h"
#include "profile/profile.h"

/* Which of the options' patterns have been seen to match. It starts zeroed. */
typedef VECTOR(bool) pattern_matches;

void patterns_note_dump(pattern_matches *matches, const struct record_options *options,
                        const struct profile *profile);

void patterns_warn(const pattern_matches *matches, const struct record_options *options,
                   struct log *log);

#endif
