/* Turns an area's splits into a profile's: each node's cost in each inlined frame. */
#ifndef FINEGRIND_RECORDER_STACK_SPLITS_H
#define FINEGRIND_RECORDER_STACK_SPLITS_H

#include "recorder/conversion.h"

/* Serves all areas in one conversion. */
struct stack_splits *stack_splits_begin(struct conversion *conversion);
void stack_splits_end(struct stack_splits *splits);

/* Moves the counts into the profile. `nodes` holds the profile's node for each of the area's edges,
 * or a number beyond its nodes. */
void stack_splits_take(struct stack_splits *splits, const struct area *area, const uint32_t *nodes,
                       uint32_t edge_count);

void stack_splits_discard(const struct session *session, const struct area *area);

#endif
