/* A thread of the program. It logs its exits with no lock, and is AREA_RUNNING only while it counts
 * a full log. So whoever stops the threads never waits for one that QEMU holds up; their last few
 * blocks count in the next part. */
#ifndef FINEGRIND_QEMU_THREAD_H
#define FINEGRIND_QEMU_THREAD_H

#include "collector/callstack.h"
#include "collector/tally.h"
#include "qemu/blocks.h"

#include <string.h>

/* There is no stack pointer to read, so one is made up: it falls by a step with each call. */
#define THREAD_FIRST_POINTER (UINT64_C(1) << 48)

enum {
    THREAD_POINTER_STEP = 16,
    THREAD_HANDLER_LIMIT = 64, /* signal handlers within each other */
    THREAD_LOG_BYTES = 8 << 10,
};

struct thread {
    /* Entered and not yet counted, for only the next block shows how it was left. */
    struct block *block;
    char *_Atomic cursor;
    char *log_limit;
    struct run *run;
    struct track track;
    char *counted; /* the log up to here */
    uint64_t blocks_at_dump;
    _Atomic uint32_t signals_due; /* have reached QEMU, and no handler yet */
    struct run *runs;             /* one for each of the track's segments */
    struct thread *next;
    uint64_t log[THREAD_LOG_BYTES / sizeof(uint64_t) + CODE_LONGEST + 2];
};

/* Stands for the block of a thread that is between blocks. It has no code, and no successors. */
extern struct block no_block;

/* The calling thread's. Before its first block this is `no_thread`, whose block is `no_block`. */
extern _Thread_local struct thread *thread_self __attribute__((tls_model("initial-exec")));
extern struct thread no_thread;

/* Appends a record to the log, which must have been below its limit. */
static inline void thread_log(struct thread *thread, uint32_t exit, const uint64_t *words,
                              uint32_t word_count, bool simulates)
{
    char *cursor = atomic_load_explicit(&thread->cursor, memory_order_relaxed);
    *(uint32_t *)cursor = tally_record(exit);
    if (simulates)
        for (uint32_t i = 1; i <= word_count; i++)
            ((uint64_t *)cursor)[i] = words[i];
    cursor += simulates ? (word_count + 1) * sizeof(uint64_t) : sizeof exit;
    atomic_store_explicit(&thread->cursor, cursor, memory_order_release);
}

static inline bool thread_log_is_full(const struct thread *thread)
{
    return atomic_load_explicit(&thread->cursor, memory_order_relaxed) >= thread->log_limit;
}

/* Counts the log, and takes the lock only if someone else has it. */
void thread_drain(struct thread *thread);

/* Takes the session's lock, with the log counted and the track up to date. All below needs it. */
void thread_lock(struct thread *thread);

/* Makes the calling thread's state; its first instruction is at `pc`. */
struct thread *thread_begin(uint64_t pc);

/* Counts the pending block at once, if there is one, and leaves none. Returns its exit, or 0. */
uint32_t thread_count_block(struct thread *thread, struct departure departure);

/* The same for a block that leads nowhere. */
uint32_t thread_finish_block(struct thread *thread);

/* A signal handler starts at `pc`, or ends. Between them the pending block is put aside. */
void thread_enter_handler(struct thread *thread, uint64_t pc);
void thread_leave_handler(struct thread *thread);

static inline bool thread_is_in_handler(const struct thread *thread)
{
    return thread->track.segment_count > 1;
}

/* Obeys `finegrind control` and --dump-every-bb. The thread is about to run the code at `pc`. */
bool thread_has_chores(const struct thread *thread);
void thread_do_chores(struct thread *thread, uint64_t pc);

/* The process's threads, with those that have been asked for and have not run yet. */
extern uint32_t thread_count;

void thread_end(struct thread *thread);

/* Stops all threads and counts what they have logged, before a profile is written. */
void thread_settle_all(void);

/* Writes the profile, and returns the exit code to use. The lock is to be kept from then on. */
int thread_finish_process(struct thread *thread, int code, int signal);

/* In the child of a fork. */
void thread_drop_others(struct thread *thread);

#endif
