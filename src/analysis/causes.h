/* Why cycles were spent: the events of `record --cycles` that add up to Cycles. */
#ifndef FINEGRIND_ANALYSIS_CAUSES_H
#define FINEGRIND_ANALYSIS_CAUSES_H

#include "profile/profile.h"

#define CAUSES_EVENT "Cycles"

enum {
    CAUSES = 8
};

struct causes {
    uint32_t events[CAUSES];
};

/* Returns false unless the event is Cycles, and the profile has all its causes. */
bool causes_find(struct causes *causes, const struct profile *profile, uint32_t event);

/* Such as "misprediction"; NULL if the event is none of the causes. */
const char *causes_word(const struct causes *causes, uint32_t event);

struct cause_amount {
    const char *word;
    cost_value amount;
};

/* Lists the causes of a row, the largest first; or with `old`, how they changed from that row of
 * another profile. NULL values count as 0. */
void causes_rank(struct cause_amount ranked[CAUSES], const struct causes *causes,
                 const cost_value *values, const struct causes *old, const cost_value *old_values);

#endif
