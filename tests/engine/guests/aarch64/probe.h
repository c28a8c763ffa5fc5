/* What the real processor can do, which the auxiliary vector may hide. */
#ifndef PROBE_H
#define PROBE_H

#include "../guest.h"

static sigjmp_buf probe_escape;

static inline void probe_failed(int number)
{
    siglongjmp(probe_escape, 1);
}

static inline bool runs(void (*instruction)(void))
{
    signal(SIGILL, probe_failed);
    bool ran = !sigsetjmp(probe_escape, 1) && (instruction(), true);
    signal(SIGILL, SIG_DFL);
    return ran;
}

#endif
