/* All that the engine keeps for one thread of the program. Its shadow follows at THREAD_BYTES. */
#ifndef FINEGRIND_ENGINE_THREAD_H
#define FINEGRIND_ENGINE_THREAD_H

#include "collector/life.h"
#include "engine/arch.h"
#include "engine/follower.h"
#include "engine/linux/memory_limits.h"
#include "engine/linux/signals.h"
#include "engine/turns.h"

/* Where a signal took the thread out of a block. */
struct interruption {
    uint32_t block; /* or 0 */
    uint8_t instructions;
    uint64_t rounds; /* of the next one, a `rep` */
};

struct thread {
    struct cpu cpu;
    struct track track;

    /* With sites. What the unfinished block has logged lies at the cursor. */
    uint64_t *log, *log_cursor, *log_end;
    struct follower_schedule schedule;
    uint64_t instructions_on_clock;
    bool after_stack_load; /* at cpu.pc; see struct origin */

    struct interruption interruption; /* set by the signal handler, for the dispatcher */
    uint32_t faulted_call;            /* the exit that was last taken back */

    uint64_t locals;          /* where its thread-local variables are shown to begin, or 0 */
    uint32_t place_of_locals; /* what lay there before */

    struct signal_state signals;
    struct turn turn;
    const struct filter *filter; /* the newest seccomp filter */
    struct memory_limits *limits;
    struct memory_limits own_limits; /* of a vfork child */

    uint64_t clear_tid_address;
    struct thread *vfork_parent;
    void *exec_memory; /* what a vfork child left behind */
    size_t exec_bytes;
};

_Static_assert(sizeof(struct thread) <= THREAD_BYTES, "the thread must end before its shadow");

static inline struct thread *thread_of(const struct track *track)
{
    return track ? (struct thread *)((char *)track - offsetof(struct thread, track)) : NULL;
}

/* The list of all, live or not. */
static inline struct thread *thread_first(void)
{
    return thread_of(all_tracks);
}

static inline struct thread *thread_next(const struct thread *thread)
{
    return thread_of(thread->track.next);
}

/* Returns a new or reused thread for this process, live but not started; or NULL. */
struct thread *thread_create(uint32_t pid);

/* On the thread itself, adopted and all signals blocked: readies it to be dispatched. */
void thread_begin(struct thread *thread);

struct thread *thread_of_signal_stack(void *start);

/* Ends a thread's counting, and makes it free for reuse. */
void thread_release(struct thread *thread);

static inline bool thread_is_live(const struct thread *thread)
{
    return thread->track.area->live;
}

/* Whether it is a process of its own that shares the program's memory, as after vfork. */
static inline bool thread_is_foreign(const struct thread *thread)
{
    return thread->track.is_foreign;
}

/* Hands all that has been logged to the simulators, and starts the log again. Needs no lock. */
void thread_drain_log(struct thread *thread);

#endif
