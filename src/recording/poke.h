/* How the holder of the lock, collector or recorder, stops a thread that is running. It pokes the
 * thread every millisecond until that is AREA_OUTSIDE. Freestanding. */
#ifndef FINEGRIND_POKE_H
#define FINEGRIND_POKE_H

#include "recording/layout.h"

#include <signal.h>

enum {
    POKE_SIGNAL = SIGSEGV,
    POKE_VALUE = 0x66677270
};

/* Calls rt_tgsigqueueinfo, and returns the state that the area is left in. */
typedef enum recording_area_state poke_sender(uint32_t pid, uint32_t tid, const siginfo_t *info);

/* A collector whose areas have no tid polls their state, and is sent nothing. */
static inline void poke(struct recording_area *area, uint32_t pid, uint32_t tid, poke_sender *send)
{
    uint32_t state = area->state;
    if ((state != AREA_RUNNING && state != AREA_POKED) ||
        !atomic_compare_exchange_strong(&area->state, &state, AREA_POKING))
        return;
    siginfo_t info = {.si_signo = POKE_SIGNAL, .si_code = SI_QUEUE};
    info.si_int = POKE_VALUE;
    area->state = tid ? send(pid, tid, &info) : AREA_POKED;
}

#endif
