#include "qemu/thread.h"

#include "collector/pages.h"
#include "collector/simulation.h"
#include "collector/splits.h"
#include "collector/tally.h"
#include "qemu/api.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>

struct block no_block;
static struct run no_run;
struct thread no_thread = {.block = &no_block, .run = &no_run};
_Thread_local struct thread *thread_self = &no_thread;

struct thread first_thread;
unsigned first_thread_cpu = UINT_MAX;

uint32_t thread_count = 1;

_Atomic uint32_t thread_active_count;
struct thread *_Atomic all_threads;

static uint32_t threads_started;

static void count_log(struct thread *thread)
{
    if (settings.site_counters)
        tally_log(&thread->track, thread->log, thread->cursor);
    else
        tally_calls(&thread->track, thread->log, thread->cursor);
    thread->cursor = (char *)thread->log;
}

void thread_drain(struct thread *thread)
{
    bool shares_caches = settings.serial && settings.site_counters;
    if (!shares_caches) {
        count_log(thread);
        return;
    }
    thread_lock(thread);
    thread_unlock(thread);
}

void thread_step_in(struct thread *thread)
{
    /* Both sides write before they read, so whoever takes the lock later sees this thread run. */
    thread->track.area->state = AREA_RUNNING;
    if (session->lock) {
        thread_lock(thread);
        thread_unlock(thread);
    }
}

/* Unlike session_leave, this may race with itself. */
void thread_step_out(struct thread *thread)
{
    _Atomic uint32_t *word = &thread->track.area->state;
    for (uint32_t state = *word; state != AREA_OUTSIDE; state = *word)
        if (state == AREA_ASKING_TO_STOP ||
            !atomic_compare_exchange_strong(word, &state, AREA_OUTSIDE))
            sched_yield();
}

void thread_step_out_all(void)
{
    for (struct thread *thread = all_threads; thread && thread_logs(); thread = thread->next)
        thread_step_out(thread);
}

/* QEMU waits here whenever one thread must have the processors to itself. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
EXPORTED int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    static _Atomic(__typeof__(&pthread_cond_wait)) real;
    if (!real)
        real =
            (__typeof__(&pthread_cond_wait))dlvsym(RTLD_NEXT, "pthread_cond_wait", "GLIBC_2.3.2");
    if (thread_self != &no_thread && thread_logs())
        thread_step_out(thread_self);
    return real(condition, mutex);
}

void thread_lock(struct thread *thread)
{
    thread_step_out(thread);
    session_lock();
    count_log(thread);
    if (thread->block->code)
        thread->track.context = thread->block->context;
}

void thread_unlock(struct thread *thread)
{
    session_enter(thread->track.area);
    session_unlock();
}

static struct thread *allocate(void)
{
    struct thread *thread = all_threads ? pages_allocate(sizeof *thread) : &first_thread;
    if (!track_init(&thread->track, pages_allocate(settings.area.bytes)))
        session_fail("cannot get shared memory for a thread's counters; raise `ulimit -v`, or "
                     "kernel.shmmax and kernel.shmmni");
    thread->cursor = (char *)thread->log;
    thread->runs = pages_allocate((THREAD_HANDLER_LIMIT + 1) * sizeof *thread->runs);
    thread->next = all_threads;
    all_threads = thread;
    return thread;
}

struct thread *thread_begin(uint64_t pc)
{
    struct thread *thread = all_threads;
    while (thread && thread->track.area->live)
        thread = thread->next;
    if (!thread)
        thread = allocate();
    thread->block = &no_block;
    thread->run = thread->runs;
    thread->signals_due = 0;
    thread_active_count++;
    track_assign(&thread->track, ++threads_started, session->pid);
    callstack_start(&thread->track, pc, THREAD_FIRST_POINTER, 1, UINT64_MAX);
    thread_self = thread;
    return thread;
}

uint32_t thread_count_block(struct thread *thread, struct departure departure)
{
    struct run *run = thread->run;
    uint32_t exit = 0;
    if (thread->block->code && departure.instructions) {
        exit = blocks_exit(thread->block, run, departure);
        thread_log(thread, exit, run->word_count);
        count_log(thread);
    }
    thread->block = &no_block;
    run_reset(run);
    return exit;
}

uint32_t thread_finish_block(struct thread *thread)
{
    const struct code *code = thread->block->code;
    return thread_count_block(thread, (struct departure){.instructions = code ? code->count : 0});
}

void thread_leave_handler(struct thread *thread)
{
    stacks_close(&thread->track, true);
    thread->run--;
    thread->block = thread->run->interrupted;
}

static void abandon_handlers(struct thread *thread)
{
    thread_finish_block(thread);
    while (thread_is_in_handler(thread)) {
        thread_leave_handler(thread);
        thread_finish_block(thread);
    }
}

void thread_enter_handler(struct thread *thread, uint64_t pc)
{
    /* Only handlers that were left unnoticed pile up so far. */
    if (thread->run == &thread->runs[THREAD_HANDLER_LIMIT])
        abandon_handlers(thread);
    thread->run->interrupted = thread->block;
    thread->block = &no_block;
    run_reset(++thread->run);
    uint64_t pointer = frames_top(&thread->track)->stack_pointer;
    callstack_enter_handler(&thread->track, pc, pointer - THREAD_POINTER_STEP, 0, 0, pointer);
}

static bool owes_dump(const struct thread *thread)
{
    return settings.dump_every_blocks &&
           thread->track.blocks_run - thread->blocks_at_dump >= settings.dump_every_blocks;
}

static bool lags_instrumentation(uint32_t context)
{
    return !session->instrumenting != (context == CONTEXT_BARE);
}

bool thread_has_chores(const struct thread *thread)
{
    return owes_dump(thread) || lags_instrumentation(thread->block->context) ||
           splits_stage_is_over(&thread->track);
}

void thread_do_chores(struct thread *thread, uint64_t pc)
{
    struct track *track = &thread->track;
    if (owes_dump(thread)) {
        thread->blocks_at_dump = track->blocks_run;
        thread_settle_all();
        session_request(REQUEST_DUMP, track->area_index, TRIGGER_BLOCKS, 0);
    }
    if (splits_stage_is_over(track))
        tally_next_split_stage(NULL);
    if (lags_instrumentation(track->context)) {
        callstack_follow_instrumentation(track, pc, THREAD_FIRST_POINTER);
        thread->run = thread->runs;
        run_reset(thread->run);
    }
}

void thread_end(struct thread *thread)
{
    abandon_handlers(thread);
    callstack_end(&thread->track);
    if (!settings.serial)
        simulation_settle(&thread->track);
    thread->track.area->live = false;
    thread_count--;
    if (thread == &first_thread)
        first_thread_cpu = UINT_MAX;
    thread_self = &no_thread;
}

void thread_settle_all(void)
{
    session_stop_threads();
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        count_log(thread);
        simulation_settle(&thread->track);
    }
}

int thread_finish_process(struct thread *thread, int code, int signal)
{
    abandon_handlers(thread);
    thread_settle_all();
    int64_t reply =
        session_request(REQUEST_EXIT, thread->track.area_index, (uint64_t)code, (uint64_t)signal);
    return reply < 0 ? code : (int)reply;
}

void thread_drop_others(struct thread *thread)
{
    if (thread != &first_thread)
        first_thread_cpu = UINT_MAX;
    thread->next = NULL;
    thread->track.area_index = 0;
    all_threads = thread;
    thread_active_count = threads_started = thread_count = 1;
}
