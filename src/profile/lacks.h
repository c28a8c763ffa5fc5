/* What an object can lack, in the words that open a profile's warning about it. */
#ifndef FINEGRIND_PROFILE_LACKS_H
#define FINEGRIND_PROFILE_LACKS_H

#include <stdbool.h>

enum lack {
    LACKS_SYMBOLS,
    LACKS_LOCAL_SYMBOLS,
    LACKS_LINES,
    LACK_KINDS
};

extern const char *const lack_phrases[LACK_KINDS];

bool lack_is_subject_of(const char *warning);

#endif
