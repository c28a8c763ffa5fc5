#include "qemu/syscalls.h"

#include "collector/bookings.h"
#include "qemu/exec.h"
#include "qemu/guest.h"
#include "qemu/signals.h"
#include "qemu/trace.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum call_kind {
    CALL_OTHER,
    CALL_EXIT,
    CALL_EXIT_GROUP,
    CALL_CLONE,
    CALL_EXECVE,
    CALL_SIGACTION,
    CALL_SIGRETURN,
    CALL_MMAP,
    CALL_MUNMAP,
    CALL_NUMBER_LIMIT = 256
};

static const uint8_t kinds_64[CALL_NUMBER_LIMIT] = {
    [93] = CALL_EXIT,    [94] = CALL_EXIT_GROUP, [134] = CALL_SIGACTION, [139] = CALL_SIGRETURN,
    [215] = CALL_MUNMAP, [220] = CALL_CLONE,     [221] = CALL_EXECVE,    [222] = CALL_MMAP,
};

static const uint8_t kinds_32[CALL_NUMBER_LIMIT] = {
    [1] = CALL_EXIT,        [11] = CALL_EXECVE,      [67] = CALL_SIGACTION,  [91] = CALL_MUNMAP,
    [119] = CALL_SIGRETURN, [120] = CALL_CLONE,      [173] = CALL_SIGRETURN, [174] = CALL_SIGACTION,
    [192] = CALL_MMAP,      [248] = CALL_EXIT_GROUP,
};

/* The call that this thread is in. Through an exec or a fork it holds the session's lock. */
static _Thread_local struct {
    enum call_kind kind;
    uint64_t address, bytes;
    uint32_t timed_site; /* plus one */
    uint64_t started[2];
    bool is_exec, is_fork;
    struct life_fork fork;
} current;

static bool makes_thread(uint64_t clone_flags)
{
    return (clone_flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
}

static uint64_t read_clock(int counter)
{
    struct timespec now;
    clock_gettime(counter ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static int clock_count(void)
{
    return settings.systime == SYSTIME_NSEC ? 2 : 1;
}

static void start_clocks(const struct thread *thread, uint32_t exit)
{
    const struct recording_block *block = &session->blocks[session->exits[exit].block];
    if (settings.systime == SYSTIME_NO || !block->site_count ||
        !callstack_is_collecting(&thread->track))
        return;
    current.timed_site = block->first_site + block->site_count;
    for (int counter = 0; counter < clock_count(); counter++)
        current.started[counter] = read_clock(counter);
}

/* The process ends here, for QEMU would wait for the other threads, which wait for the lock. */
static _Noreturn void end_process(struct thread *thread, uint64_t code)
{
    session_unlock();
    trace_finish_all();
    thread_lock(thread);
    _exit(thread_finish_process(thread, (uint8_t)code, 0));
}

static void before_call(unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c)
{
    (void)cpu;
    struct thread *thread = thread_self;
    if (thread == &no_thread)
        return;
    const uint8_t *kinds = guest.is_64_bit ? kinds_64 : kinds_32;
    uint64_t mask = guest.is_64_bit ? UINT64_MAX : UINT32_MAX;
    current.kind = (uint64_t)number < CALL_NUMBER_LIMIT ? kinds[number] : CALL_OTHER;
    current.address = a & mask;
    current.bytes = b & mask;
    trace_catch_up(thread);
    thread_active_count--;
    thread_lock(thread);
    start_clocks(thread, thread_finish_block(thread));
    if (current.kind == CALL_EXIT_GROUP || (current.kind == CALL_EXIT && thread_count == 1))
        end_process(thread, a);
    else if (current.kind == CALL_EXIT)
        thread_end(thread);
    else if (current.kind == CALL_CLONE && makes_thread(a))
        thread_count++;
    else if (current.kind == CALL_SIGACTION)
        signals_note_action(b & mask);
    else if (current.kind == CALL_SIGRETURN && thread_is_in_handler(thread))
        thread_leave_handler(thread);
    else if (current.kind == CALL_EXECVE)
        current.is_exec = exec_begin(thread, a & mask, b & mask, c & mask);
    if (!current.is_exec)
        session_unlock();
}

/* QEMU makes a fork of vfork too. By now it has stopped the other threads. */
static void before_fork(void)
{
    struct thread *thread = thread_self;
    if (thread == &no_thread)
        return;
    thread_step_out_all();
    thread_lock(thread);
    if (!life_prepare_fork(&current.fork, &thread->track))
        session_fail("no shared memory is left for another process; raise `ulimit -v` or "
                     "kernel.shmmni");
    current.is_fork = true;
}

static void after_fork(struct thread *thread, int64_t pid)
{
    life_finish_fork(&current.fork, pid);
    if (pid)
        return;
    thread_drop_others(thread);
    trace_restart(thread);
    current.timed_site = 0;
}

static void after_call(unsigned cpu, int64_t number, int64_t result)
{
    (void)cpu, (void)number;
    struct thread *thread = thread_self;
    bool failed = result < 0 && result > -4096;
    bool remaps = (current.kind == CALL_MMAP || current.kind == CALL_MUNMAP) && !failed;
    bool has_lock = current.is_exec || current.is_fork;
    bool lacks_thread = current.kind == CALL_CLONE && makes_thread(current.address) && failed;
    thread_active_count += thread != &no_thread;
    if (thread == &no_thread || !(has_lock || lacks_thread || remaps || current.timed_site))
        return;
    if (!has_lock)
        session_lock();
    if (current.is_fork)
        after_fork(thread, result);
    thread_count -= lacks_thread;
    if (current.is_exec)
        session_retract_exec(thread->track.area_index, -1);
    /* Code can only be replaced by a mapping at the very address that was asked for. */
    if (remaps && current.address)
        guest_forget_range(current.address, current.bytes);
    for (int counter = 0; current.timed_site && counter < clock_count(); counter++)
        bookings_counters(&thread->track, nodes_number(&thread->track, thread->track.node),
                          current.timed_site - 1)[counter] +=
            read_clock(counter) - current.started[counter];
    current.timed_site = 0;
    current.is_exec = current.is_fork = false;
    session_unlock();
}

void syscalls_init(uint64_t plugin)
{
    api_watch_syscalls(plugin, before_call, after_call);
    pthread_atfork(before_fork, NULL, NULL);
}
