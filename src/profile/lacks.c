#include "profile/lacks.h"

#include "base/memory.h"

#include <string.h>

#define HEAP_KEY "Heap"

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

void lack_describe_heap(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    uint32_t text = profile_intern_and_free(profile, memory_format_list(format, arguments));
    va_end(arguments);
    VECTOR_PUSH(&profile->descriptions,
                (struct profile_note){profile_intern(profile, HEAP_KEY), text, 0});
}

void lack_warn_of_heap(struct profile *profile)
{
    for (size_t i = 0; i < profile->descriptions.count; i++) {
        struct profile_note note = profile->descriptions.items[i];
        if (strcmp(profile_name(profile, note.key), HEAP_KEY) == 0)
            profile_warn(profile, "%s", profile_name(profile, note.value));
    }
}

bool lack_hides_heap(const struct profile *profile)
{
    for (size_t i = 0; i < profile->descriptions.count; i++) {
        struct profile_note note = profile->descriptions.items[i];
        if (strcmp(profile_name(profile, note.key), HEAP_KEY) == 0 &&
            strstr(profile_name(profile, note.value), LACK_OF_HEAP))
            return true;
    }
    return false;
}
