/* How the holder of the lock, collector or recorder, stops a thread that is running. It asks the
 * thread every millisecond until that is AREA_OUTSIDE. Freestanding. */
#ifndef FINEGRIND_PROTOCOL_STOP_REQUEST_H
#define FINEGRIND_PROTOCOL_STOP_REQUEST_H

#include "protocol/layout.h"

#include <signal.h>

enum {
    STOP_REQUEST_SIGNAL = SIGSEGV,
    STOP_REQUEST_VALUE = 0x66677270
};

/* Calls rt_tgsigqueueinfo, and returns the state that the area is left in. */
typedef enum recording_area_state stop_request_sender(uint32_t pid, uint32_t tid,
                                                      const siginfo_t *info);

/* A collector whose areas have no tid polls their state, and is sent nothing. */
static inline void request_stop(struct recording_area *area, uint32_t pid, uint32_t tid,
                                stop_request_sender *send)
{
    uint32_t state = area->state;
    if ((state != AREA_RUNNING && state != AREA_ASKED_TO_STOP) ||
        !atomic_compare_exchange_strong(&area->state, &state, AREA_ASKING_TO_STOP))
        return;
    siginfo_t info = {.si_signo = STOP_REQUEST_SIGNAL, .si_code = SI_QUEUE};
    info.si_int = STOP_REQUEST_VALUE;
    area->state = tid ? send(pid, tid, &info) : AREA_ASKED_TO_STOP;
}

#endif
