/* Tells texts apart by how they start. */
#ifndef FINEGRIND_BASE_PREFIX_H
#define FINEGRIND_BASE_PREFIX_H

#include <stdbool.h>
#include <string.h>

/* `starts` ends with NULL. */
static inline bool starts_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

#endif
