#include "qemu/thread.h"

#include "collector/pages.h"
#include "collector/simulation.h"
#include "collector/tally.h"

struct block no_block;
static struct run no_run;
struct thread no_thread = {.block = &no_block, .run = &no_run};
_Thread_local struct thread *thread_self = &no_thread;

uint32_t thread_count = 1;

static struct thread *all_threads;
static uint32_t threads_started;

static void count_log(struct thread *thread)
{
    char *end = thread->cursor;
    tally_log(&thread->track, thread->counted, end);
    thread->counted = end;
}

static void empty_log(struct thread *thread)
{
    count_log(thread);
    thread->cursor = thread->counted = (char *)thread->log;
}

void thread_drain(struct thread *thread)
{
    /* Both sides write before they read, so whoever takes the lock later sees this thread run. */
    struct recording_area *area = thread->track.area;
    area->state = AREA_RUNNING;
    bool shares_caches = settings.serial && settings.site_counters;
    if (session->lock || shares_caches) {
        session_leave(area);
        session_lock();
        empty_log(thread);
        session_unlock();
        return;
    }
    empty_log(thread);
    session_leave(area);
}

void thread_lock(struct thread *thread)
{
    session_lock();
    empty_log(thread);
    if (thread->block->code)
        thread->track.context = thread->block->context;
}

static struct thread *allocate(void)
{
    struct thread *thread = pages_allocate(sizeof *thread);
    if (!track_init(&thread->track, pages_allocate(settings.area.bytes)))
        session_fail("cannot get shared memory for a thread's counters; raise `ulimit -v`, or "
                     "kernel.shmmax and kernel.shmmni");
    thread->cursor = thread->counted = (char *)thread->log;
    thread->log_limit = thread->counted + THREAD_LOG_BYTES;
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
        thread_log(thread, exit, run->words, run->word_count, settings.site_counters);
        empty_log(thread);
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
    return owes_dump(thread) || lags_instrumentation(thread->block->context);
}

void thread_do_chores(struct thread *thread, uint64_t pc)
{
    struct track *track = &thread->track;
    if (owes_dump(thread)) {
        thread->blocks_at_dump = track->blocks_run;
        thread_settle_all();
        session_request(REQUEST_DUMP, track->area_index, TRIGGER_BLOCKS, 0);
    }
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
    thread->next = NULL;
    thread->track.area_index = 0;
    all_threads = thread;
    threads_started = thread_count = 1;
}
