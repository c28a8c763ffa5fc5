/* What the unit tests and the fuzz targets of the formats share. */
#ifndef FINEGRIND_TESTS_PROFILE_CHECK_H
#define FINEGRIND_TESTS_PROFILE_CHECK_H

#include "base/memory.h"
#include "formats/load.h"
#include "formats/write.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Loads bytes as a file called "standard input". The profile must be initialised. */
static inline bool load_bytes(struct profile *profile, const void *bytes, size_t length,
                              struct load_options options, struct error *error)
{
    int file = memfd_create("profile", 0);
    int saved = dup(STDIN_FILENO);
    if (pwrite(file, bytes, length, 0) != (ssize_t)length || dup2(file, STDIN_FILENO) < 0)
        abort();
    bool loaded = profile_load(profile, "-", &options, error);
    dup2(saved, STDIN_FILENO);
    close(saved);
    close(file);
    return loaded;
}

__attribute__((noinline, unused)) static char *write_text(const struct profile *profile,
                                                          struct callgrind_options options)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    callgrind_write(profile, &options, stream);
    fclose(stream);
    return text;
}

static inline uint64_t mix_name(uint64_t hash, const struct profile *profile, uint32_t name)
{
    const char *text = profile_name(profile, name);
    return hash_mix(hash, hash_bytes(text, strlen(text)));
}

static inline uint64_t mix_function(uint64_t hash, const struct profile *profile, uint32_t index)
{
    struct profile_function function = profile->functions.items[index];
    struct profile_object object = profile->objects.items[function.object];
    hash = mix_name(mix_name(hash, profile, function.name), profile, function.file);
    hash = mix_name(mix_name(hash, profile, object.path), profile, object.build_id);
    return hash_mix(hash_mix(hash, object.machine), object.load_bias);
}

static inline uint64_t mix_frames(uint64_t hash, const struct profile *profile, uint32_t index)
{
    for (; index != PROFILE_NONE; index = profile->inlines.items[index].parent) {
        struct profile_inline frame = profile->inlines.items[index];
        hash = mix_name(mix_name(hash, profile, frame.name), profile, frame.file);
        hash = hash_mix(mix_name(hash, profile, frame.call_file), frame.call_line);
    }
    return hash;
}

static inline uint64_t mix_place(uint64_t hash, const struct profile *profile,
                                 struct profile_place place)
{
    return hash_mix(hash_mix(mix_name(hash, profile, place.file), place.address), place.line);
}

static inline uint64_t weigh_values(uint64_t key, const struct profile *profile,
                                    const cost_value *values)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < profile->events.count; i++)
        sum += mix_name(key, profile, profile->events.items[i].name) * (uint64_t)values[i];
    return sum;
}

/* The sum, over all rows, of each count times a hash of what it counts. It does not depend on
 * indices, order or how rows are split, and that of a sum of profiles is the sum of theirs. */
static inline uint64_t fingerprint(const struct profile *p, bool by_part)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < p->costs.count; i++) {
        struct profile_cost row = p->costs.items[i];
        uint64_t key = mix_function(1 + by_part * row.part * 4, p, row.function);
        key = mix_frames(mix_place(key, p, row.place), p, row.inlined);
        sum += weigh_values(key, p, profile_cost_values(p, i));
    }
    for (size_t i = 0; i < p->calls.count; i++) {
        struct profile_call row = p->calls.items[i];
        uint64_t key = mix_function(2 + by_part * row.part * 4, p, row.caller);
        key = mix_place(mix_function(key, p, row.callee), p, row.target);
        key = mix_frames(mix_place(key, p, row.place), p, row.inlined);
        sum += key * row.count + weigh_values(key, p, profile_call_values(p, i));
    }
    for (size_t i = 0; i < p->jumps.count; i++) {
        /* The format gives a jump's target function only by name. */
        struct profile_jump row = p->jumps.items[i];
        uint64_t key = mix_function(3 + by_part * row.part * 4, p, row.function);
        key = mix_name(key, p, p->functions.items[row.target_function].name);
        key = mix_place(mix_place(key, p, row.place), p, row.target);
        sum += key * row.executed + hash_mix(key, row.conditional) * row.taken;
    }
    uint64_t *paths = memory_zeroed(p->stacks.count, sizeof *paths);
    for (size_t i = 0; i < p->stacks.count; i++) {
        struct profile_stack row = p->stacks.items[i];
        uint64_t key = row.parent == PROFILE_NONE ? by_part * row.part * 4 : paths[row.parent];
        key = hash_mix(mix_function(key, p, row.function), row.call_address);
        key = paths[i] = mix_frames(key, p, row.call_inlined);
        sum += key * row.count + weigh_values(key, p, profile_stack_values(p, i));
    }
    for (size_t i = 0; i < p->splits.count; i++) {
        struct profile_split row = p->splits.items[i];
        uint64_t key = mix_frames(hash_mix(paths[row.node], 1), p, row.inlined);
        sum += weigh_values(key, p, profile_split_values(p, i));
    }
    free(paths);
    return sum;
}

#endif
