#include "analysis/diff/part_pairing.h"

#include "analysis/values.h"

/* The units that hold a part, largest first. */
enum level {
    LEVEL_PROGRAM,
    LEVEL_PROCESS,
    LEVEL_THREAD,
    LEVEL_DUMP,
    LEVEL_COUNT
};

/* A hash for each unit, which is the same in both runs where the units correspond. */
struct part_keys {
    uint64_t at[LEVEL_COUNT];
};

static bool has_one_program(const struct analysis *analysis)
{
    struct profile *profile = analysis->profile;
    uint32_t first = PROFILE_NONE;
    for (uint32_t i = 0; i < profile->parts.count; i++) {
        if (!analysis_counts_part(analysis, i))
            continue;
        uint32_t program = profile_part_program(profile, &profile->parts.items[i]);
        if (first != PROFILE_NONE && program != first)
            return false;
        first = program;
    }
    return true;
}

/* Replaces the keys of one level, which only tell units apart, by their order and their number. */
static void key_by_order(struct part_keys *keys, const struct analysis *analysis, enum level level)
{
    struct map ranks = {0}, sizes = {0};
    size_t count = analysis->profile->parts.count;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t outer = keys[i].at[level - 1];
        if (!analysis_counts_part(analysis, i) ||
            map_get(&ranks, outer, keys[i].at[level]) != MAP_ABSENT)
            continue;
        uint32_t *size = map_slot(&sizes, outer, 0);
        *size = *size == MAP_ABSENT ? 1 : *size + 1;
        *map_slot(&ranks, outer, keys[i].at[level]) = *size;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint64_t outer = keys[i].at[level - 1];
        keys[i].at[level] = hash_mix(
            outer, hash_pair(map_get(&ranks, outer, keys[i].at[level]), map_get(&sizes, outer, 0)));
    }
    map_free(&ranks);
    map_free(&sizes);
}

static struct part_keys *list_keys(const struct analysis *analysis, bool by_name)
{
    struct profile *profile = analysis->profile;
    struct part_keys *keys = memory_zeroed(profile->parts.count, sizeof *keys);
    for (uint32_t i = 0; i < profile->parts.count; i++) {
        const struct profile_part *part = &profile->parts.items[i];
        uint32_t program = profile_part_program(profile, part);
        const char *name = by_name ? profile_name(profile, program) : "";
        keys[i].at[LEVEL_PROGRAM] = hash_bytes(name, strlen(name));
        keys[i].at[LEVEL_PROCESS] = profile_part_pid(part);
        keys[i].at[LEVEL_DUMP] = i;
    }
    key_by_order(keys, analysis, LEVEL_PROCESS);
    for (uint32_t i = 0; i < profile->parts.count; i++)
        keys[i].at[LEVEL_THREAD] =
            hash_mix(keys[i].at[LEVEL_PROCESS], profile->parts.items[i].thread);
    key_by_order(keys, analysis, LEVEL_DUMP);
    return keys;
}

/* Marks the largest unit around each chosen part that holds no part but chosen ones. */
static void find_units(struct map *wanted, const struct analysis *analysis,
                       const struct part_keys *keys, const bool *chosen)
{
    struct map mixed = {0};
    size_t count = analysis->profile->parts.count;
    for (uint32_t i = 0; i < count; i++)
        for (int level = 0; level < LEVEL_COUNT; level++)
            if (!chosen[i] && analysis_counts_part(analysis, i))
                *map_slot(&mixed, keys[i].at[level], level) = 0;
    for (uint32_t i = 0; i < count; i++) {
        int level = 0;
        while (level < LEVEL_DUMP && map_get(&mixed, keys[i].at[level], level) != MAP_ABSENT)
            level++;
        if (chosen[i])
            *map_slot(wanted, keys[i].at[level], level) = 0;
    }
    map_free(&mixed);
}

bool part_pairing_choose(const struct pairing *pairing, const bool *new_chosen, bool *old_chosen)
{
    const struct analysis *old = pairing->analysis[SIDE_OLD], *new = pairing->analysis[SIDE_NEW];
    /* The only program of each run is the same one, whatever its build was called. */
    bool by_name = !has_one_program(old) || !has_one_program(new);
    struct part_keys *old_keys = list_keys(old, by_name), *new_keys = list_keys(new, by_name);
    struct map wanted = {0}, found = {0};
    find_units(&wanted, new, new_keys, new_chosen);
    for (uint32_t i = 0; i < old->profile->parts.count; i++) {
        old_chosen[i] = false;
        for (int level = 0; level < LEVEL_COUNT && analysis_counts_part(old, i); level++) {
            if (map_get(&wanted, old_keys[i].at[level], level) == MAP_ABSENT)
                continue;
            *map_slot(&found, old_keys[i].at[level], level) = 0;
            old_chosen[i] = true;
        }
    }
    bool is_paired = found.count == wanted.count;
    map_free(&wanted);
    map_free(&found);
    free(old_keys);
    free(new_keys);
    return is_paired;
}
