#include "engine/thread.h"

#include "base/kernel.h"
#include "collector/callstack.h"
#include "collector/pages.h"
#include "collector/simulation.h"
#include "collector/splits.h"
#include "collector/tally.h"
#include "engine/linux/address_space.h"

#include <string.h>
#include <sys/mman.h>

enum {
    ENGINE_STACK_BYTES = 256 << 10,
    SIGNAL_STACK_BYTES = 128 << 10,
    /* Large enough that the program and the log's reader seldom take each other's cache. */
    LOG_BYTES = 512 << 10,
    FEW_THREADS = 4,
    BYTES_BELOW = ENGINE_STACK_BYTES + SIGNAL_STACK_BYTES + LOG_BYTES + PAGE_BYTES,
};

_Static_assert(LOG_BYTES <= BACKLOG_LOG_WORDS * sizeof(uint64_t), "the meters must hold a log");

struct thread *all_threads;

static uint32_t threads_started;

static struct thread *allocate(void)
{
    size_t bytes = BYTES_BELOW + CPU_AREA + settings.area.bytes;
    /* Left to the kernel, a crowd would fill the room that the stack and the heap grow into. */
    uint64_t index = session->count.areas;
    uint64_t wish = index < FEW_THREADS ? 0 : ADDRESS_OF_THREADS - index * bytes;
    long memory = KERNEL(SYS_mmap, wish, bytes, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (kernel_failed(memory))
        return NULL;
    struct thread *thread = (struct thread *)(memory + BYTES_BELOW);
    if (KERNEL(SYS_mprotect, memory, BYTES_BELOW - PAGE_BYTES, PROT_READ | PROT_WRITE) ||
        KERNEL(SYS_mprotect, (char *)thread - PAGE_BYTES, PAGE_BYTES, PROT_READ) ||
        KERNEL(SYS_mprotect, thread, CPU_AREA, PROT_READ | PROT_WRITE) ||
        !track_init(&thread->track, (char *)thread + CPU_AREA)) {
        pages_free((void *)memory, bytes);
        return NULL;
    }
    thread->next = all_threads;
    all_threads = thread;
    return thread;
}

static bool is_number_in_use(uint32_t number)
{
    for (const struct thread *thread = all_threads; thread; thread = thread->next)
        if (thread_is_live(thread) && thread->track.area->thread == number)
            return true;
    return false;
}

static uint32_t next_number(uint32_t pid)
{
    if (pid != session->pid)
        return 1;
    if (!settings.like_valgrind || !settings.separate_threads)
        return ++threads_started;
    uint32_t number = 1;
    while (is_number_in_use(number))
        number++;
    return number;
}

struct thread *thread_create(uint32_t pid)
{
    struct thread *thread = all_threads;
    while (thread && thread_is_live(thread))
        thread = thread->next;
    if (!thread && !(thread = allocate()))
        return NULL;
    char *base = (char *)thread - BYTES_BELOW;
    *thread = (struct thread){
        .cpu = {.self = thread, .engine_stack = (uint64_t)base + ENGINE_STACK_BYTES},
        .track = thread->track,
        .log = base + ENGINE_STACK_BYTES + SIGNAL_STACK_BYTES,
        .log_end = (char *)thread - PAGE_BYTES,
        .blocks_at_dump = thread->track.blocks_run,
        .instructions_on_clock = thread->track.instructions_run,
        .next = thread->next,
    };
    arch_init_cpu(&thread->cpu);
    track_assign(&thread->track, next_number(pid), pid);
    return thread;
}

void thread_begin(struct thread *thread)
{
    /* Disarming makes the kernel switch stacks whatever rsp holds. */
    stack_t signal_stack = {.ss_sp = thread->log - SIGNAL_STACK_BYTES,
                            .ss_flags = STACK_AUTODISARM,
                            .ss_size = SIGNAL_STACK_BYTES};
    KERNEL(SYS_sigaltstack, &signal_stack, 0);
    session_lock();
    thread->track.area->tid = (uint32_t)KERNEL(SYS_gettid);
    if (thread_is_foreign(thread))
        thread->track.area->pid = (uint32_t)KERNEL(SYS_getpid);
    signals_apply_mask(thread);
    callstack_start(&thread->track, thread->cpu.pc, cpu_stack_pointer(&thread->cpu),
                    thread->stack_low, thread->stack_high);
    thread_load_tally(thread);
    session_unlock();
}

void thread_release(struct thread *thread)
{
    turns_leave(thread);
    callstack_end(&thread->track);
    if (!settings.serial)
        simulation_settle(&thread->track);
    thread->track.area->state = AREA_OUTSIDE;
    thread->track.area->live = false;
}

void thread_drop_others(struct thread *thread)
{
    for (struct thread *other = all_threads, *next; other; other = next) {
        next = other->next;
        if (other != thread)
            pages_free((char *)other - BYTES_BELOW, BYTES_BELOW + CPU_AREA);
    }
    thread->next = NULL;
    thread->vfork_parent = NULL;
    thread->track.area_index = 0;
    all_threads = thread;
    threads_started = 1;
}

void thread_save_tally(struct thread *thread)
{
    if (!settings.logs_exits) {
        thread->track.area->totals[0] = thread->cpu.tally;
        if (settings.traced)
            tally_calls(&thread->track, thread->log, (const char *)thread->cpu.call_log);
        return;
    }
    char *cursor = (char *)thread->cpu.tally;
    tally_log(&thread->track, thread->log, cursor);
    thread->record = cursor == thread->log_end ? thread->log : cursor;
}

void thread_load_tally(struct thread *thread)
{
    thread->cpu.call_log = (uint64_t)thread->log;
    thread->cpu.tally = settings.logs_exits ? (uint64_t)thread->log : thread->track.area->totals[0];
}

uint64_t thread_drain_full_log(struct thread *thread, uint64_t cursor)
{
    if (settings.logs_exits) {
        tally_log(&thread->track, thread->log, (char *)cursor);
        memcpy(thread->log, (const char *)cursor, (uint64_t)thread->log_end - cursor);
        thread->wants_dispatcher = settings.dump_every_blocks || turns_is_due(thread);
    } else {
        tally_calls(&thread->track, thread->log, thread->log_end);
    }
    thread->wants_dispatcher |= splits_stage_is_over(&thread->track);
    return (uint64_t)thread->log;
}
