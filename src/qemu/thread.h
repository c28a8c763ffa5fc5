/* A thread of the program. One that is traced is AREA_RUNNING only while a batch is followed.
 *
 * One that logs is so from a block until its next system call, and sees a stop request before each
 * block. Where QEMU makes it wait for other threads, it steps out first: they may be waiting for
 * the session's lock, and its holder for this thread. */
#ifndef FINEGRIND_QEMU_THREAD_H
#define FINEGRIND_QEMU_THREAD_H

#include "collector/callstack.h"
#include "collector/life.h"
#include "collector/simulation.h"
#include "qemu/blocks.h"

/* There is no stack pointer to read, so one is made up: it falls by a step with each call. */
#define THREAD_FIRST_POINTER (UINT64_C(1) << 48)

enum {
    THREAD_POINTER_STEP = 8,
    THREAD_HANDLER_LIMIT = 64, /* signal handlers within each other */
    THREAD_LOG_BYTES = 8 << 10,
    THREAD_RECORD_BYTES = (CODE_LONGEST + 2) * sizeof(uint64_t),
};

struct thread {
    /* The open end of the trace, well away from all that its follower writes. */
    _Alignas(128) struct {
        uint32_t *_Atomic next;
        uint32_t *end;
        _Atomic uint32_t signals; /* have reached QEMU since the last block */
    } notes;
    struct trace *_Atomic trace;

    /* Entered and not yet counted, for only the next block shows how it was left. */
    _Alignas(128) struct block *block;
    char *cursor; /* in the log */
    struct run *run;
    struct track track;
    uint64_t pointer;
    _Atomic uint32_t signals_due; /* have reached QEMU, and no handler yet */
    struct run *runs;             /* the thread's own, then one for each handler */
    uint64_t log[(THREAD_LOG_BYTES + 2 * THREAD_RECORD_BYTES) / sizeof(uint64_t)];
};

/* The calling thread's. Before its first block this is `no_thread`, whose block has no code. */
extern _Thread_local struct thread *thread_self __attribute__((tls_model("initial-exec")));
extern struct thread no_thread;

/* The first thread's state lies at a fixed address, so that a callback reaches it without a chain
 * of loads. While it is in use, this is its number in QEMU; else UINT_MAX. */
extern struct thread first_thread __attribute__((visibility("hidden")));
extern unsigned first_thread_cpu __attribute__((visibility("hidden")));

static inline struct thread *thread_of(const struct track *track)
{
    return track ? (struct thread *)((char *)track - offsetof(struct thread, track)) : NULL;
}

/* Those that are in no system call. */
extern _Atomic uint32_t thread_active_count;

/* Whether threads log their exits as they run, for the sake of sites or of a count of blocks.
 * Otherwise they are traced. */
static inline bool thread_logs(void)
{
    return settings.site_counters || settings.dump_every_blocks;
}

static inline bool thread_log_is_full(const struct thread *thread)
{
    return thread->cursor >= (const char *)thread->log + THREAD_LOG_BYTES;
}

/* Counts the log. The thread is running. */
void thread_drain(struct thread *thread);

/* Counts an exit in the track's node, which is large enough, and logs its record. */
static inline void thread_count_exit(struct thread *thread, uint32_t exit, uint32_t slot)
{
    node_slots(thread->track.node)[slot].count++;
    thread->track.blocks_run++;
    if (!settings.site_counters)
        return;
    if (thread->cursor >= (const char *)thread->log + THREAD_LOG_BYTES + THREAD_RECORD_BYTES)
        thread_drain(thread);
    uint64_t *record = (uint64_t *)thread->cursor;
    record[0] = simulation_record_head(exit, thread->track.node);
    for (uint32_t i = 1; i <= thread->run->word_count; i++)
        record[i] = thread->run->words[i];
    thread->cursor += (thread->run->word_count + 1) * sizeof *record;
}

/* Makes a thread AREA_RUNNING, and takes the lock only if someone else has it. */
void thread_step_in(struct thread *thread);

/* Makes a thread, or all that log, AREA_OUTSIDE. They must be where they count nothing. */
void thread_step_out(struct thread *thread);
void thread_step_out_all(void);

/* Steps out and takes the session's lock, with the log counted. All below
 * needs that lock. thread_unlock lets the thread run again. */
void thread_lock(struct thread *thread);
void thread_unlock(struct thread *thread);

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
    return thread->run != thread->runs;
}

/* See life_do_chores. */
void thread_do_chores(struct thread *thread, uint64_t pc);

/* The process's threads, with those that have been asked for and have not run yet. */
extern uint32_t thread_count;

void thread_end(struct thread *thread);

/* Writes the profile, and returns the exit code to use. The lock is to be kept from then on. */
int thread_finish_process(struct thread *thread, int code, int signal);

/* In the child of a fork. */
void thread_drop_others(struct thread *thread);

#endif
