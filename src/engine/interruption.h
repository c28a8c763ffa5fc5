/* What stopping a thread in translated code takes on any processor. The signal handler may call all
 * but the last two, which need the lock. */
#ifndef FINEGRIND_ENGINE_INTERRUPTION_H
#define FINEGRIND_ENGINE_INTERRUPTION_H

#include "collector/shadow.h"
#include "engine/code_cache.h"
#include "engine/thread.h"

static inline bool within(uint64_t pc, const uint8_t *begin, const uint8_t *end)
{
    return pc >= (uint64_t)begin && pc < (uint64_t)end;
}

/* A place in a block's code: the guest instruction that it belongs to. */
struct position {
    uint32_t block; /* or 0 */
    uint8_t index;
    struct mark mark;
    uint16_t past_mark; /* bytes */
    bool at_start;
};

struct position interruption_locate(uint64_t host_pc);
uint64_t interruption_guest_pc(const struct position *position);

/* Tells the dispatcher that the thread stands before this instruction. */
void interruption_stop_at(struct thread *thread, const struct position *position, uint64_t rounds);

/* `in_syscall` says that the signal has found the thread in arch_guarded_syscall. */
bool interruption_is_fault(const siginfo_t *info, bool in_syscall);

/* Queues a signal that is no fault, unless it is only a request to stop. */
void interruption_note_signal(struct thread *thread, const siginfo_t *info, bool in_syscall);

/* For a fault that is the engine's own. */
_Noreturn void interruption_fail(const struct thread *thread, const siginfo_t *info,
                                 uint64_t host_pc);

/* What the kernel sends when no instruction can be fetched from the address. */
siginfo_t interruption_fetch_fault(uint64_t address);

/* Names the instruction at the pc, writes the profile, and ends the process. The cure may be NULL.
 */
_Noreturn void interruption_refuse(struct thread *thread, const char *name, unsigned length,
                                   const char *reason, const char *cure);

#endif
