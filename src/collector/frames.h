/* Compares a suspended stack with its shadow, frame by frame, and so learns the frames' sizes.
 * Another thread may have run on the stack, or it may have been copied over. */
#ifndef FINEGRIND_COLLECTOR_FRAMES_H
#define FINEGRIND_COLLECTOR_FRAMES_H

#include "collector/nodes.h"

/* For a function that is to go on at `pc`: whether the stack still has the calls that the shadow
 * shows above its node. `last_word` is the return address with which the stack began, or 0. */
bool frames_confirm(const struct track *track, struct recording_node *node, uint64_t pc,
                    uint64_t stack_pointer, uint64_t last_word);

/* How far above its stack pointer the caller's has always been when a function was at `pc`, or 0.
 */
uint32_t frames_bytes(uint64_t pc, uint32_t function);

#endif
