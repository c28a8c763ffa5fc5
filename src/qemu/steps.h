/* Remembered ways from one block to the next, which a thread takes without a lock. */
#ifndef FINEGRIND_QEMU_STEPS_H
#define FINEGRIND_QEMU_STEPS_H

#include "qemu/thread.h"

enum step_action {
    STEP_PLAIN,
    STEP_CALL,
    STEP_TAIL_CALL,
    STEP_RETURN
};

/* The landing of the node that a call enters is such a step. */
struct step {
    const struct block *from;
    const struct code *to; /* NULL for a return to where the newest call was made */
    uint64_t shape;
    struct block *next;
    uint32_t exit, slot;
    uint32_t arc, link; /* or 0 */
    uint8_t size_class; /* that has both slots */
    uint8_t action;
    struct block *_Atomic after_return; /* of a call, the last one seen */
    const struct step *chain;
};

enum {
    STEP_BUCKET_BITS = 18
};

extern const struct step *_Atomic *step_buckets;

static inline size_t steps_hash(const struct block *from, const struct code *to, uint64_t shape)
{
    return ((uint64_t)from * 31 + (uint64_t)to + shape) * 0x9e3779b97f4a7c15U >>
           (64 - STEP_BUCKET_BITS);
}

static inline bool step_fits(const struct step *step, const struct code *to, uint64_t shape)
{
    return step->to == to && step->shape == shape;
}

/* NULL if there is none yet. */
static inline const struct step *steps_find(const struct block *from, const struct code *to,
                                            uint64_t shape)
{
    const struct step *step = from->first_step;
    if (step && step_fits(step, to, shape))
        return step;
    step = step_buckets[steps_hash(from, to, shape)];
    while (step && !(step->from == from && step_fits(step, to, shape)))
        step = step->chain;
    return step;
}

void steps_init(void);

/* Remembers a step from the thread's pending block, which enters `function` unless that is 0.
 * Needs the session's lock. */
void steps_add(struct thread *thread, const struct code *to, struct departure departure,
               const struct transfer *transfer, uint32_t function);

#endif
