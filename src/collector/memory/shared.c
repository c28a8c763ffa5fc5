#include "collector/memory/shared.h"

#include "base/kernel.h"

_Atomic bool heap_is_locked;

/* Handing the heap's tables from core to core costs more than the work on them. So the loser of a
 * race stays away for a microsecond or two, in which the winner gets many turns. */
void heap_await_lock(void)
{
    enum {
        IDLE_ROUNDS = 4000,
        TRIES_BEFORE_YIELDING = 8
    };
    for (unsigned tries = 1;; tries++) {
        for (unsigned round = 0; round < IDLE_ROUNDS; round++)
            __asm__ volatile("");
        if (!atomic_exchange_explicit(&heap_is_locked, true, memory_order_acquire))
            return;
        if (tries >= TRIES_BEFORE_YIELDING)
            KERNEL(SYS_sched_yield);
    }
}
