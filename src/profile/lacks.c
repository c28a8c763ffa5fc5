#include "profile/lacks.h"

#include <string.h>

const char *const lack_phrases[LACK_KINDS] = {
    [LACKS_SYMBOLS] = "no symbols for",
    [LACKS_LOCAL_SYMBOLS] = "no symbols but exported ones for",
    [LACKS_LINES] = "no source lines for",
};

bool lack_is_subject_of(const char *warning)
{
    for (size_t i = 0; i < LACK_KINDS; i++)
        if (strncmp(warning, lack_phrases[i], strlen(lack_phrases[i])) == 0)
            return true;
    return false;
}

void lack_warn_of_heap(struct profile *profile)
{
    for (size_t i = 0; i < profile->descriptions.count; i++) {
        struct profile_note note = profile->descriptions.items[i];
        if (strcmp(profile_name(profile, note.key), LACK_OF_HEAP_KEY) == 0)
            profile_warn(profile, "%s", profile_name(profile, note.value));
    }
}
