#include "engine/thread.h"

#include "base/kernel.h"
#include "collector/callstack.h"
#include "collector/log_queue.h"
#include "collector/pages.h"
#include "collector/shadow.h"
#include "engine/linux/address_space.h"
#include "engine/thread_locals.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    ENGINE_STACK_BYTES = 256 << 10,
    SIGNAL_STACK_BYTES = 128 << 10,
    /* Each batch costs a signal, and what the processor has learnt of the other side's code. Yet
     * one that is copied to a queue should still be in the core's own cache. */
    LOG_BYTES = 2 << 20,
    SHORT_LOG_BYTES = 512 << 10,
    LOG_GUARD_BYTES = 64 << 10,
    RECORD_BYTES = 256 * sizeof(uint64_t), /* the most that one block logs */
    FEW_THREADS = 4,
    BYTES_BELOW = LOG_BYTES + LOG_GUARD_BYTES + ENGINE_STACK_BYTES + SIGNAL_STACK_BYTES,
};

_Static_assert(SHORT_LOG_BYTES <= LOG_QUEUE_WORDS * sizeof(uint64_t) / 8,
               "the queue must take a log");

static bool has_address_limit(void)
{
    struct rlimit limit = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit);
    return limit.rlim_cur != RLIM_INFINITY;
}

/* Only sites are logged, and only the first few threads get a long log. */
static bool map_log(char *log, uint64_t index)
{
    size_t bytes = index < FEW_THREADS ? LOG_BYTES : SHORT_LOG_BYTES;
    if (!settings.site_counters)
        return true;
    return !KERNEL(SYS_mprotect, log + LOG_BYTES - bytes, bytes, PROT_READ | PROT_WRITE) &&
           !KERNEL(SYS_mprotect, log + LOG_BYTES, LOG_GUARD_BYTES, PROT_READ);
}

/* From the bottom: the area, the log and its guard, the stacks, the thread, the shadow. */
static struct thread *allocate(void)
{
    size_t bytes = settings.area.bytes + BYTES_BELOW + THREAD_BYTES;
    /* With room to align the area for huge pages. */
    size_t stride = roundup(bytes + SHADOW_BYTES, HUGE_PAGE_BYTES) + HUGE_PAGE_BYTES;
    /* A reserved shadow would use up `ulimit -v`, so there it lies where nothing else is put. */
    bool reserves = !has_address_limit();
    size_t mapped = reserves ? stride : bytes;
    /* Left to the kernel, a crowd would fill the room that the stack and the heap grow into. */
    uint64_t index = session->count.areas;
    uint64_t wish = index < FEW_THREADS && reserves ? 0 : ADDRESS_OF_THREADS - (index + 1) * stride;
    long memory = KERNEL(
        SYS_mmap, wish, mapped, PROT_NONE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (reserves ? 0 : MAP_FIXED_NOREPLACE), -1, 0);
    if (kernel_failed(memory))
        return NULL;
    char *area = (char *)roundup(memory, HUGE_PAGE_BYTES), *log = area + settings.area.bytes;
    char *stacks = log + LOG_BYTES + LOG_GUARD_BYTES;
    struct thread *thread = (struct thread *)(log + BYTES_BELOW);
    if (KERNEL(SYS_mprotect, stacks, (char *)thread + THREAD_BYTES - stacks,
               PROT_READ | PROT_WRITE) ||
        !map_log(log, index) ||
        !life_add_track(&thread->track, area, (char *)thread + THREAD_BYTES, reserves)) {
        pages_free((void *)memory, mapped);
        return NULL;
    }
    return thread;
}

struct thread *thread_create(uint32_t pid)
{
    struct thread *thread = thread_of(life_reuse_track());
    if (!thread && !(thread = allocate()))
        return NULL;
    uint64_t *log_end = (uint64_t *)((char *)thread - BYTES_BELOW + LOG_BYTES);
    uint64_t *log = log_end - SHORT_LOG_BYTES / sizeof *log;
    *thread = (struct thread){
        .cpu = {.self = thread, .engine_stack = (uint64_t)thread - SIGNAL_STACK_BYTES},
        .track = thread->track,
        .log = log,
        .log_cursor = log,
        .log_end = log_end,
        .instructions_on_clock = thread->track.instructions_run,
    };
    arch_init_cpu(&thread->cpu);
    life_start_thread(&thread->track, pid);
    return thread;
}

void thread_begin(struct thread *thread)
{
    /* Disarming makes the kernel switch stacks whatever the stack pointer holds. */
    stack_t signal_stack = {.ss_sp = (char *)thread - SIGNAL_STACK_BYTES,
                            .ss_flags = STACK_AUTODISARM,
                            .ss_size = SIGNAL_STACK_BYTES};
    if (KERNEL(SYS_sigaltstack, &signal_stack, 0)) {
        signal_stack.ss_flags = 0; /* for QEMU */
        KERNEL(SYS_sigaltstack, &signal_stack, 0);
    }
    /* Saves the fault that the first call would take. */
    shadow_map(&thread->track,
               (uint64_t)shadow_entry(&thread->track, cpu_stack_pointer(&thread->cpu)));
    session_lock();
    thread->track.area->tid = (uint32_t)KERNEL(SYS_gettid);
    if (thread_is_foreign(thread))
        thread->track.area->pid = (uint32_t)KERNEL(SYS_getpid);
    signals_apply_mask(thread);
    thread_locals_follow(thread);
    callstack_start(&thread->track, thread->cpu.pc, cpu_stack_pointer(&thread->cpu));
    /* Until dispatch has read it back, the node must not be renewed by another thread. */
    arch_resume(thread, NULL, 0);
    session_enter(thread->track.area);
    session_unlock();
}

struct thread *thread_of_signal_stack(void *start)
{
    return (struct thread *)((char *)start + SIGNAL_STACK_BYTES);
}

void thread_release(struct thread *thread)
{
    turns_leave(thread);
    thread_locals_forget(thread);
    life_end_thread(&thread->track);
}

void collector_forget_thread(struct track *track)
{
    pages_free((char *)thread_of(track) - BYTES_BELOW, BYTES_BELOW + THREAD_BYTES);
}

/* A repeatable run must look at its arena at the same moments, whoever simulates. */
static size_t next_log_bytes(const struct track *track)
{
    bool is_long =
        track->area_index < FEW_THREADS && !settings.repeatable && !log_queue_is_open(track);
    return is_long ? LOG_BYTES : SHORT_LOG_BYTES;
}

void thread_drain_log(struct thread *thread)
{
    uint64_t *cursor = thread->log_cursor;
    if (cursor == thread->log)
        return;
    size_t words = (size_t)(cursor - thread->log);
    log_queue_add(&thread->track, thread->log, cursor);
    follower_review(&thread->track, &thread->schedule, words);
    thread->log = thread->log_cursor =
        thread->log_end - next_log_bytes(&thread->track) / sizeof *cursor;
    size_t left = (size_t)((char *)thread->log_end - (char *)cursor);
    memmove(thread->log, cursor, left < RECORD_BYTES ? left : RECORD_BYTES);
}
