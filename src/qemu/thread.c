#include "qemu/thread.h"

#include "collector/pages.h"
#include "collector/returns.h"
#include "collector/shadow.h"
#include "qemu/api.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

/* Stands for the block of a thread that is between blocks. It has no code, and no successors. */
static struct block no_block;
static struct run no_run;
struct thread no_thread = {.block = &no_block, .run = &no_run};
_Thread_local struct thread *thread_self = &no_thread;

struct thread first_thread;
unsigned first_thread_cpu = UINT_MAX;

uint32_t thread_count = 1;

_Atomic uint32_t thread_active_count;

static void count_log(struct thread *thread)
{
    simulation_follow(&thread->track, thread->log, (uint64_t *)thread->cursor);
    thread->cursor = (char *)thread->log;
}

void collector_catch_up(struct track *track)
{
    count_log(thread_of(track));
}

/* Its memory is little, and the first thread's is not allocated. */
void collector_forget_thread(struct track *track)
{
    (void)track;
}

/* QEMU shows a plugin no registers, so there is no stack pointer to start from. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the engine's writes. */
size_t collector_read_stack(uint64_t *words, uint64_t address, size_t count)
{
    (void)words, (void)address, (void)count;
    return 0;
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
    if (thread->track.node)
        thread->track.area->node = nodes_number(&thread->track, thread->track.node);
    _Atomic uint32_t *word = &thread->track.area->state;
    for (uint32_t state = *word; state != AREA_OUTSIDE; state = *word)
        if (state == AREA_ASKING_TO_STOP ||
            !atomic_compare_exchange_strong(word, &state, AREA_OUTSIDE))
            sched_yield();
}

void thread_step_out_all(void)
{
    for (struct track *track = all_tracks; track && thread_logs(); track = track->next)
        thread_step_out(thread_of(track));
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
}

void thread_unlock(struct thread *thread)
{
    session_enter(thread->track.area);
    session_unlock();
}

static struct thread *allocate(void)
{
    struct thread *thread = all_tracks ? pages_allocate(sizeof *thread) : &first_thread;
    void *shadow =
        mmap(NULL, SHADOW_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shadow == MAP_FAILED ||
        !life_add_track(&thread->track, pages_allocate(settings.area.bytes), shadow, true))
        session_fail("cannot get shared memory for a thread's counters; raise `ulimit -v`, or "
                     "kernel.shmmax and kernel.shmmni");
    thread->cursor = (char *)thread->log;
    thread->runs = pages_allocate((THREAD_HANDLER_LIMIT + 1) * sizeof *thread->runs);
    return thread;
}

struct thread *thread_begin(uint64_t pc)
{
    struct thread *thread = thread_of(life_reuse_track());
    if (!thread)
        thread = allocate();
    thread->block = &no_block;
    thread->run = thread->runs;
    thread->signals_due = 0;
    thread_active_count++;
    thread->pointer = THREAD_FIRST_POINTER;
    life_start_thread(&thread->track, session->pid);
    callstack_start(&thread->track, pc, thread->pointer);
    thread_self = thread;
    return thread;
}

uint32_t thread_count_block(struct thread *thread, struct departure departure)
{
    struct run *run = thread->run;
    uint32_t exit = 0;
    if (thread->block->code && departure.instructions) {
        exit = blocks_exit(thread->block, run, departure);
        uint32_t slot = session->exits[exit].slot;
        thread->track.node = nodes_fit(&thread->track, thread->track.node, node_class_of(slot));
        thread_count_exit(thread, exit, slot);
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
    thread->run--;
    thread->pointer = thread->run->pointer;
    callstack_leave_handler(&thread->track, thread->pointer, &(struct transfer){0});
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
    thread->run->pointer = thread->pointer;
    thread->block = &no_block;
    run_reset(++thread->run);
    callstack_enter_handler(&thread->track, pc, 0, thread->pointer);
    thread->pointer -= THREAD_POINTER_STEP;
}

void thread_do_chores(struct thread *thread, uint64_t pc)
{
    if (callstack_lags_instrumentation(&thread->track)) {
        thread->pointer = THREAD_FIRST_POINTER;
        thread->run = thread->runs;
        run_reset(thread->run);
    }
    life_do_chores(&thread->track, pc, thread->pointer);
}

void thread_end(struct thread *thread)
{
    abandon_handlers(thread);
    life_end_thread(&thread->track);
    thread_count--;
    if (thread == &first_thread)
        first_thread_cpu = UINT_MAX;
    thread_self = &no_thread;
}

int thread_finish_process(struct thread *thread, int code, int signal)
{
    abandon_handlers(thread);
    return life_exit(&thread->track, code, signal);
}

void thread_drop_others(struct thread *thread)
{
    if (thread != &first_thread)
        first_thread_cpu = UINT_MAX;
    thread_active_count = thread_count = 1;
}
