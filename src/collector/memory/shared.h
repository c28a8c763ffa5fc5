/* What the files of this folder share: their part of the session, and the *heap lock*. That is held
 * only briefly, by running threads too, and may be taken with the session's lock but not before. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_SHARED_H
#define FINEGRIND_COLLECTOR_MEMORY_SHARED_H

#include "collector/session.h"
#include "protocol/memory.h"

static inline struct recording_memory *shared_memory(void)
{
    return recording_memory_of(session);
}

extern _Atomic bool heap_is_locked;

void heap_await_lock(void);

/* A second thread is made by the first, which then holds no lock. */
static inline void heap_lock(void)
{
    if (session->count.areas > 1 &&
        atomic_exchange_explicit(&heap_is_locked, true, memory_order_acquire))
        heap_await_lock();
}

static inline void heap_unlock(void)
{
    if (atomic_load_explicit(&heap_is_locked, memory_order_relaxed))
        atomic_store_explicit(&heap_is_locked, false, memory_order_release);
}

#endif
