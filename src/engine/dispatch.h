/* The dispatcher: what a thread does between leaving the code cache and entering it again. */
#ifndef FINEGRIND_ENGINE_DISPATCH_H
#define FINEGRIND_ENGINE_DISPATCH_H

#include "engine/thread.h"

/* Called by switch.S without the lock. Returns with cpu.resume set. */
void dispatch(struct thread *thread);

#endif
