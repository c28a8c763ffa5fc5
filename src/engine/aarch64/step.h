/* Runs generated code a little at a time from a signal handler, since this processor has no trap
 * flag. A straight run of instructions is copied to a slot of the thread's own, with a breakpoint
 * behind it. Branches, and what else depends on the pc, are done in the handler. */
#ifndef FINEGRIND_ENGINE_AARCH64_STEP_H
#define FINEGRIND_ENGINE_AARCH64_STEP_H

#include "engine/thread.h"

void step_init(void);

/* Moves the context on until `stops_at` its pc, and returns true; or points it at the slot, and
 * returns false. */
bool step_until(struct thread *thread, struct sigcontext *machine, bool (*stops_at)(uint64_t pc));

enum step_state {
    STEP_NONE,
    STEP_INTERRUPTED,
    STEP_DONE /* the thread stands at the breakpoint */
};

/* Every handler starts with this. If the pc is in the slot, it is set to where the copy came from,
 * and the stepping is over until step_until is called again. */
enum step_state step_leave_slot(struct thread *thread, struct sigcontext *machine);

#endif
