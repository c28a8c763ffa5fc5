#include "qemu/trace.h"

#include "base/clock.h"
#include "collector/pages.h"
#include "qemu/flow.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/param.h>
#include <time.h>

enum {
    BATCH_BLOCKS = 1 << 14,
    /* Enough to ride out the phases in which following is the slower side. */
    RING_BATCHES = 32,
    /* Waking a thread is dear, so a program that computes for long does it for more at a time. */
    MOST_BATCHES_FOR_BELL = 8,
    PREFETCH_BLOCKS = 128,
    PATIENCE_NANOSECONDS = 100000,
};

/* The program's thread fills one batch of the ring, while those before it wait to be followed. */
struct trace {
    pthread_mutex_t following; /* guards the track, and changes of `followed` */
    _Atomic uint64_t filled, followed;
    _Atomic bool follower_sleeps;
    sem_t bell;
    bool has_follower;
    _Alignas(64) uint32_t batches[RING_BATCHES][BATCH_BLOCKS];
};

static int processor_count;

static uint32_t *batch_at(struct trace *trace, uint64_t number)
{
    return trace->batches[number % RING_BATCHES];
}

/* Returns false if no batch waits. */
static bool follow_oldest(struct thread *thread)
{
    struct trace *trace = thread->trace;
    if (trace->followed == trace->filled)
        return false;
    const uint32_t *batch = batch_at(trace, trace->followed);
    flow_follow(thread, batch, batch + BATCH_BLOCKS);
    trace->followed++;
    return true;
}

static void *run_follower(void *argument)
{
    struct thread *thread = argument;
    struct trace *trace = thread->trace;
    for (;;) {
        pthread_mutex_lock(&trace->following);
        bool has_followed = follow_oldest(thread);
        pthread_mutex_unlock(&trace->following);
        if (has_followed)
            continue;
        /* A batch that is filled just now waits for the next bell. */
        trace->follower_sleeps = true;
        sem_wait(&trace->bell);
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

static void start_batch(struct thread *thread)
{
    uint32_t *batch = batch_at(thread->trace, thread->trace->filled);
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
    trace->follower_sleeps = false;
    start_batch(thread);
}

void trace_catch_up(struct thread *thread)
{
    struct trace *trace = thread->trace;
    if (!trace)
        return;
    pthread_mutex_lock(&trace->following);
    while (follow_oldest(thread))
        continue;
    flow_follow(thread, batch_at(trace, trace->filled), thread->notes.next);
    /* Starting afresh, a thread that often makes system calls touches little of its ring. */
    trace->filled = trace->followed = 0;
    start_batch(thread);
    pthread_mutex_unlock(&trace->following);
}

/* Another thread may go on filling batches, and is then cut off at the end of one. */
static void finish(struct thread *thread)
{
    struct trace *trace = thread->trace;
    pthread_mutex_lock(&trace->following);
    uint64_t last = trace->filled;
    while (trace->followed < last)
        follow_oldest(thread);
    const uint32_t *batch = batch_at(trace, last);
    const uint32_t *next = thread->notes.next;
    if (trace->filled != last)
        follow_oldest(thread);
    else if (next >= batch && next <= batch + BATCH_BLOCKS)
        flow_follow(thread, batch, next);
}

void trace_finish_all(void)
{
    static pthread_mutex_t finishing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&finishing);
    for (struct track *track = all_tracks; track; track = track->next)
        if (thread_of(track)->trace)
            finish(thread_of(track));
}

/* If the follower does not get to it, as on a busy machine, this thread follows a batch itself. */
static void wait_for_room(struct thread *thread, uint64_t batches)
{
    struct trace *trace = thread->trace;
    while (trace->filled - trace->followed >= batches) {
        struct timespec until = clock_deadline(PATIENCE_NANOSECONDS);
        if (pthread_mutex_clocklock(&trace->following, CLOCK_MONOTONIC, &until) == 0) {
            follow_oldest(thread);
            pthread_mutex_unlock(&trace->following);
        }
    }
}

static void hand_over(struct thread *thread)
{
    struct trace *trace = thread->trace;
    bool has_spare_processor = thread_active_count < (uint32_t)processor_count;
    uint64_t filled = ++trace->filled;
    if (has_spare_processor && !trace->has_follower)
        trace->has_follower = start_follower(thread);
    uint64_t enough = MIN(1 + filled / MOST_BATCHES_FOR_BELL, MOST_BATCHES_FOR_BELL);
    if (has_spare_processor && filled - trace->followed >= enough &&
        atomic_exchange(&trace->follower_sleeps, false))
        sem_post(&trace->bell);
    wait_for_room(thread, has_spare_processor ? RING_BATCHES : 1);
    start_batch(thread);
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
        thread->trace = pages_allocate(sizeof *thread->trace);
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
    *thread->notes.next = (uint32_t)(uintptr_t)code;
    thread->notes.next++;
}

static inline __attribute__((always_inline)) void note(struct thread *thread, unsigned cpu,
                                                       const struct code *code)
{
    uint32_t *next = atomic_load_explicit(&thread->notes.next, memory_order_relaxed);
    if (__builtin_expect(next == thread->notes.end || thread->notes.signals, 0)) {
        enter_slowly(cpu, code);
        return;
    }
    /* The line was last in the follower's cache. */
    __builtin_prefetch(next + PREFETCH_BLOCKS, 1);
    *next = (uint32_t)(uintptr_t)code;
    atomic_store_explicit(&thread->notes.next, next + 1, memory_order_release);
}

void trace_enter(unsigned cpu, void *data)
{
    if (__builtin_expect(cpu == first_thread_cpu, 1))
        note(&first_thread, cpu, data);
    else
        note(thread_self, cpu, data);
}
