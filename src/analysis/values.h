/* Arithmetic on rows of values, one for each event. */
#ifndef FINEGRIND_ANALYSIS_VALUES_H
#define FINEGRIND_ANALYSIS_VALUES_H

#include "base/memory.h"
#include "profile/profile.h"

#include <string.h>

/* Saturates. A loaded profile bounds self costs, but not sums of calls that count nested rounds. */
static inline cost_value value_sum(cost_value a, cost_value b)
{
    cost_value sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b > 0 ? INT64_MAX : -INT64_MAX;
    return sum;
}

static inline cost_value value_magnitude(cost_value value)
{
    return value < -INT64_MAX ? INT64_MAX : value < 0 ? -value : value;
}

static inline void values_add(cost_value *sum, const cost_value *values, size_t event_count)
{
    for (size_t event = 0; event < event_count; event++)
        sum[event] = value_sum(sum[event], values[event]);
}

static inline bool values_are_zero(const cost_value *values, size_t event_count)
{
    while (event_count > 0 && values[event_count - 1] == 0)
        event_count--;
    return event_count == 0;
}

static inline cost_value *values_allocate(size_t rows, size_t event_count)
{
    cost_value *values = memory_zeroed(rows, event_count * sizeof *values);
    memory_advise_dense(values, rows * event_count * sizeof *values);
    return values;
}

/* Appends a row of zeros to a VECTOR(cost_value). */
#define VALUES_APPEND(vector, event_count)                                                         \
    do {                                                                                           \
        VECTOR_RESERVE(vector, event_count);                                                       \
        memset((vector)->items + (vector)->count, 0, (event_count) * sizeof(cost_value));          \
        (vector)->count += (event_count);                                                          \
    } while (0)

/* An array of indices that all hold PROFILE_NONE. */
static inline uint32_t *indices_allocate(size_t count)
{
    return memset(memory_zeroed(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Shares an amount among claims in proportion, in whole numbers. If the amount is at most the sum
 * of the claims, the shares add up to it exactly and none exceeds its claim. */
struct sharing {
    cost_value amount, claims; /* what is left of each; neither is negative */
};

/* Whether the claim's share could be another one too, so that taking it is a guess. */
static inline bool sharing_is_open(const struct sharing *sharing, cost_value claim)
{
    return claim > 0 && claim < sharing->claims && sharing->amount > 0 &&
           sharing->amount < sharing->claims;
}

static inline cost_value sharing_take(struct sharing *sharing, cost_value claim)
{
    if (claim <= 0 || sharing->amount <= 0)
        return 0;
    cost_value most = claim < sharing->amount ? claim : sharing->amount;
    cost_value others = sharing->claims > claim ? sharing->claims - claim : 0;
    double fair = (double)sharing->amount * (double)claim / ((double)others + (double)claim) + 0.5;
    cost_value share = fair < (double)most ? (cost_value)fair : most;
    if (share < sharing->amount - others)
        share = sharing->amount - others;
    if (share > most)
        share = most;
    sharing->amount -= share;
    sharing->claims = others;
    return share;
}

#endif
