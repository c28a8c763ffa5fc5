#include "collector/memory/shared.h"

#include "base/kernel.h"

_Atomic bool heap_is_locked;

void heap_await_lock(void)
{
    enum {
        SPINS_BEFORE_YIELDING = 1000
    };
    do {
        for (unsigned spins = 0; atomic_load_explicit(&heap_is_locked, memory_order_relaxed);)
            if (++spins > SPINS_BEFORE_YIELDING)
                KERNEL(SYS_sched_yield);
    } while (atomic_exchange_explicit(&heap_is_locked, true, memory_order_acquire));
}
