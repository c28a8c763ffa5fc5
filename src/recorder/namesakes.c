#include "recorder/namesakes.h"

#include "symbols/names.h"

#include <stdlib.h>
#include <string.h>

/* The length of a destructor's mangled name without the "0Ev" that tells its variant, or 0. */
static size_t destructor_stem(const char *name)
{
    size_t length = strlen(name);
    bool is_destructor = length > 6 && name[1] == 'Z' && name[length - 4] == 'D' &&
                         strchr("012", name[length - 3]) && strcmp(name + length - 2, "Ev") == 0;
    return is_destructor ? length - 3 : 0;
}

static bool is_below_main(const char *raw_name)
{
    if (raw_name[1] == 'Z' || !strstr(raw_name, "_start"))
        return false;
    char *name = name_of_symbol(raw_name, false);
    bool is_renamed = name[0] == '(';
    free(name);
    return is_renamed;
}

uint32_t namesakes_distance(struct map *seen, const char *raw_name, uint32_t index)
{
    if (!raw_name || raw_name[0] != '_')
        return 0;
    size_t stem = destructor_stem(raw_name);
    if (!stem && !is_below_main(raw_name))
        return 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < stem; i++)
        hash = (hash ^ (uint8_t)raw_name[i]) * 0x100000001b3U;
    uint32_t *first = map_slot(seen, hash, stem);
    if (*first == MAP_ABSENT)
        *first = index;
    return index - *first;
}
