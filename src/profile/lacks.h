/* What an object can lack, in the words that open a profile's warning about it. */
#ifndef FINEGRIND_PROFILE_LACKS_H
#define FINEGRIND_PROFILE_LACKS_H

#include "profile/profile.h"

enum lack {
    LACKS_SYMBOLS,
    LACKS_LOCAL_SYMBOLS,
    LACKS_LINES,
    LACK_KINDS
};

extern const char *const lack_phrases[LACK_KINDS];

bool lack_is_subject_of(const char *warning);

/* The first adds a description of what a heap's figures leave out. The second repeats those as
 * warnings. */
void lack_describe_heap(struct profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void lack_warn_of_heap(struct profile *profile);

/* Ends the first clause of the description of a heap that was not seen at all. */
#define LACK_OF_HEAP ", so nothing is known of its heap"

bool lack_hides_heap(const struct profile *profile);

#endif
