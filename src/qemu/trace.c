#include "qemu/trace.h"

#include "collector/pages.h"
#include "qemu/flow.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

enum {
    /* Long enough that waking a thread is cheap beside it. */
    BATCH_BLOCKS = 1 << 15,
    PREFETCH_BLOCKS = 64,
};

/* The program's thread fills one batch while the other may wait, or is being followed. */
struct trace {
    pthread_mutex_t following; /* guards the track, and the two fields below */
    const struct code **filling, **waiting;
    sem_t bell;
    bool has_follower;
    const struct code *batches[2][BATCH_BLOCKS];
};

static int processor_count;

static void follow_waiting(struct thread *thread)
{
    struct trace *trace = thread->trace;
    if (trace->waiting)
        flow_follow(thread, trace->waiting, trace->waiting + BATCH_BLOCKS);
    trace->waiting = NULL;
}

static void *run_follower(void *argument)
{
    struct thread *thread = argument;
    struct trace *trace = thread->trace;
    for (;;) {
        sem_wait(&trace->bell);
        pthread_mutex_lock(&trace->following);
        follow_waiting(thread);
        pthread_mutex_unlock(&trace->following);
    }
    return NULL;
}

/* It must take none of the program's signals. */
static bool start_follower(struct thread *thread)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t follower;
    bool started = pthread_create(&follower, NULL, run_follower, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void start_batch(struct thread *thread, const struct code **batch)
{
    thread->trace->filling = batch;
    thread->notes.next = batch;
    thread->notes.end = batch + BATCH_BLOCKS;
}

void trace_restart(struct thread *thread)
{
    struct trace *trace = thread->trace;
    if (!trace)
        return;
    pthread_mutex_init(&trace->following, NULL);
    sem_init(&trace->bell, 0, 0);
    trace->has_follower = false;
    start_batch(thread, trace->batches[0]);
}

static void follow_all(struct thread *thread)
{
    follow_waiting(thread);
    flow_follow(thread, thread->trace->filling, thread->notes.next);
}

void trace_catch_up(struct thread *thread)
{
    struct trace *trace = thread->trace;
    if (!trace)
        return;
    pthread_mutex_lock(&trace->following);
    follow_all(thread);
    start_batch(thread, trace->filling);
    pthread_mutex_unlock(&trace->following);
}

void trace_finish_all(void)
{
    static pthread_mutex_t finishing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&finishing);
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        if (thread->trace) {
            pthread_mutex_lock(&thread->trace->following);
            follow_all(thread);
        }
    }
}

/* If the follower has not got to the batch before, as on a busy machine, this thread does it. */
static void hand_over(struct thread *thread)
{
    struct trace *trace = thread->trace;
    bool has_spare_processor = thread_active_count < (uint32_t)processor_count;
    if (has_spare_processor && !trace->has_follower)
        trace->has_follower = start_follower(thread);
    pthread_mutex_lock(&trace->following);
    follow_waiting(thread);
    trace->waiting = trace->filling;
    start_batch(thread, trace->batches[trace->filling == trace->batches[0]]);
    pthread_mutex_unlock(&trace->following);
    if (has_spare_processor)
        sem_post(&trace->bell);
}

static struct thread *begin(unsigned cpu, const struct code *code)
{
    session_lock();
    struct thread *thread = thread_begin(code->address);
    if (thread == &first_thread)
        first_thread_cpu = cpu;
    cpu_set_t allowed;
    if (!processor_count)
        processor_count = sched_getaffinity(0, sizeof allowed, &allowed) ? 2 : CPU_COUNT(&allowed);
    if (!thread->trace) {
        struct trace *trace = pages_allocate(sizeof *trace);
        trace->filling = trace->batches[0];
        thread->notes.next = trace->filling;
        thread->trace = trace;
        trace_restart(thread);
    }
    session_unlock();
    return thread;
}

static __attribute__((noinline)) void enter_slowly(unsigned cpu, const struct code *code)
{
    struct thread *thread = thread_self;
    if (thread == &no_thread) {
        thread = begin(cpu, code);
    } else if (thread->notes.signals) {
        /* The blocks so far ran before the signal came. */
        trace_catch_up(thread);
        thread->signals_due += atomic_exchange(&thread->notes.signals, 0);
    } else {
        hand_over(thread);
    }
    *thread->notes.next = code;
    thread->notes.next++;
}

static inline __attribute__((always_inline)) void note(struct thread *thread, unsigned cpu,
                                                       const struct code *code)
{
    const struct code **next = atomic_load_explicit(&thread->notes.next, memory_order_relaxed);
    if (__builtin_expect(next == thread->notes.end || thread->notes.signals, 0)) {
        enter_slowly(cpu, code);
        return;
    }
    /* The line was last in the follower's cache. */
    __builtin_prefetch(next + PREFETCH_BLOCKS, 1);
    *next = code;
    atomic_store_explicit(&thread->notes.next, next + 1, memory_order_release);
}

void trace_enter(unsigned cpu, void *data)
{
    if (__builtin_expect(cpu == first_thread_cpu, 1))
        note(&first_thread, cpu, data);
    else
        note(thread_self, cpu, data);
}
