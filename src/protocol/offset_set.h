/* The offsets at which some code has accessed a datum, in constant space. The set holds every one
 * that was added, and as few others as its shape allows: a range, and in that one run of bytes
 * which repeats, as a field does in an array of structures. Freestanding; a zeroed set is empty. */
#ifndef FINEGRIND_PROTOCOL_OFFSET_SET_H
#define FINEGRIND_PROTOCOL_OFFSET_SET_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Each growth is slow, so after this many a bound that is passed is given up. */
    OFFSET_SET_GROWTHS = 4096
};

#define OFFSET_SET_NO_BOUND (1ULL << 56)

struct offset_set {
    uint64_t least, most;
    /* Offsets lie at most `width` past `phase` plus a multiple of `period`, which is 0 for one run.
     */
    uint64_t period, phase;
    uint32_t width, growths;
};

#define OFFSET_SET_OF_ALL ((struct offset_set){0, OFFSET_SET_NO_BOUND, 1, 0, 0, 1})

static inline bool offset_set_is_all(const struct offset_set *set)
{
    return set->period == 1 && !set->least && set->most == OFFSET_SET_NO_BOUND;
}

/* The greatest common divisor, which is mostly the first. */
static inline uint64_t common_divisor(uint64_t known, uint64_t value)
{
    if (known && !(known & (known - 1)))
        return (known | value) & -(known | value);
    while (known && (value %= known)) {
        uint64_t rest = value;
        value = known;
        known = rest;
    }
    return known ? known : value;
}

/* How far an offset lies past the start of a run. */
static inline uint64_t offset_set_past_run(const struct offset_set *set, uint64_t offset)
{
    uint64_t period = set->period, past = offset + period - set->phase;
    return period & (period - 1) ? past % period : past & (period - 1);
}

static inline bool offset_set_holds(const struct offset_set *set, uint64_t offset)
{
    return set->growths && offset - set->least <= set->most - set->least &&
           offset_set_past_run(set, offset) <= set->width;
}

/* Whether it holds that one, and each up to so many bytes further. */
static inline bool offset_set_holds_all(const struct offset_set *set, uint64_t offset,
                                        uint64_t distance)
{
    return offset_set_holds(set, offset) && offset + distance <= set->most &&
           (set->period == 1 || offset_set_past_run(set, offset) + distance <= set->width);
}

/* Whether an access of so many bytes neither lies in a run nor touches one. */
static inline bool offset_set_is_apart(const struct offset_set *set, uint64_t offset,
                                       unsigned bytes)
{
    uint64_t past = offset_set_past_run(set, offset);
    return past > set->width + bytes && set->period - past > bytes;
}

static inline void offset_set_widen_runs(struct offset_set *set, uint64_t offset, unsigned bytes)
{
    uint64_t past = offset_set_past_run(set, offset), before = set->period - past;
    if (offset_set_is_apart(set, offset, bytes)) {
        set->period = common_divisor(set->period, set->period || past < before ? past : before);
    } else if (set->growths == OFFSET_SET_GROWTHS) {
        set->period = 1;
    } else if (past - set->width <= bytes) {
        set->width = (uint32_t)past;
    } else {
        set->phase += set->period - before;
        set->width += (uint32_t)before;
    }
    if (set->period && set->width + 1U >= set->period) {
        set->period = 1;
        set->width = 0;
    }
    set->phase = set->period ? set->phase % set->period : set->phase;
}

/* For an offset that it does not hold. Accesses of so many bytes that touch make one run. */
static inline void offset_set_add(struct offset_set *set, uint64_t offset, unsigned bytes)
{
    if (!set->growths)
        *set = (struct offset_set){offset, offset, .phase = offset};
    if (offset_set_past_run(set, offset) > set->width)
        offset_set_widen_runs(set, offset, bytes);
    bool gives_up = set->growths == OFFSET_SET_GROWTHS;
    if (offset < set->least)
        set->least = gives_up ? 0 : offset;
    if (offset > set->most)
        set->most = gives_up ? OFFSET_SET_NO_BOUND : offset;
    set->growths += !gives_up;
}

#endif
