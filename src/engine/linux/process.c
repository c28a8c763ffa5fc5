#include "engine/linux/process.h"
#include "collector/log_queue.h"
#include "engine/follower.h"

#include "collector/callstack.h"
#include "collector/pages.h"
#include "engine/kept_code.h"
#include "engine/linux/futexes.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/isolation/ids.h"
#include "engine/linux/isolation/rota.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/terminal.h"
#include "engine/linux/timers.h"
#include "engine/linux/waits.h"

#include <errno.h>
#include <linux/sched.h>
#include <string.h>
#include <time.h>

/* Stands for a child's pid until it has one. */
#define UNKNOWN_PID UINT32_MAX

enum {
    VFORK_PATIENCE_MILLISECONDS = 1000
};

static unsigned threads_awaiting_children;

struct clone {
    uint64_t flags, stack, parent_tid, child_tid, tls;
};

static void set_up_child(struct thread *child, const struct clone *clone)
{
    arch_set_result(&child->cpu, 0);
    if (clone->stack)
        cpu_set_stack_pointer(&child->cpu, clone->stack);
    if (clone->flags & CLONE_SETTLS)
        arch_set_thread_pointer(&child->cpu, clone->tls);
    child->clear_tid_address = clone->flags & CLONE_CHILD_CLEARTID ? clone->child_tid : 0;
}

static long lack_resources(void)
{
    session_warn("no shared memory is left for another thread or process, so it fails with EAGAIN; "
                 "%s, or raise kernel.shmmni or vm.max_map_count",
                 recording_memory_cure(&settings));
    return -EAGAIN;
}

/* What a thread shares with others may lie in one of them, which a fork leaves behind. */
static void keep_shared_state(struct thread *thread)
{
    static struct memory_limits limits;
    static struct signal_action actions[SIGNAL_COUNT + 1];
    limits = *thread->limits;
    thread->limits = &limits;
    thread->signals.actions = memmove(actions, thread->signals.actions, sizeof actions);
}

static void become_forked_child(struct thread *thread, const struct clone *clone)
{
    struct track *track = &thread->track;
    thread->vfork_parent = NULL;
    turns_drop_others(thread);
    waits_drop_others();
    threads_awaiting_children = 0;
    memory_limits_forget_locks();
    track->area->tid = session->pid;
    thread->signals.held_mask = 0;
    set_up_child(thread, clone);
    if (clone->stack)
        callstack_start(track, thread->cpu.pc, clone->stack);
    rota_join();
}

static long fork_process(struct thread *thread, const struct clone *clone)
{
    struct life_fork fork;
    if (!life_prepare_fork(&fork, &thread->track))
        return lack_resources();
    /* The child cannot run before its parent has asked for a recorder, so the parent cannot wait.
     */
    uint64_t last[] = {[ARCH_CLONE_CHILD_TID] = clone->child_tid, [ARCH_CLONE_TLS] = clone->tls};
    uint64_t seed = repeatable_next_seed();
    long pid = KERNEL(SYS_clone, clone->flags & ~(uint64_t)CLONE_VFORK, 0, clone->parent_tid,
                      last[3], last[4]);
    if (!pid) {
        keep_shared_state(thread);
        repeatable_seed(seed);
    }
    if (pid > 0)
        rota_admit((uint32_t)pid);
    life_finish_fork(&fork, pid);
    if (!pid)
        become_forked_child(thread, clone);
    return pid;
}

static void inherit(struct thread *child, const struct thread *parent, uint64_t flags)
{
    arch_inherit(&child->cpu, &parent->cpu);
    child->filter = parent->filter;
    child->own_limits = *parent->limits;
    child->limits = flags & CLONE_THREAD ? parent->limits : &child->own_limits;
    child->signals.mask = parent->signals.mask;
    child->signals.stack =
        flags & CLONE_VFORK ? parent->signals.stack : (stack_t){.ss_flags = SS_DISABLE};
    child->signals.actions = parent->signals.actions;
    if (!(flags & CLONE_SIGHAND))
        child->signals.actions = memcpy(child->signals.own_actions, parent->signals.actions,
                                        sizeof child->signals.own_actions);
}

/* The vfork child has made its exec, or has ended. */
static void release_vfork_child(struct thread *child)
{
    rota_await_child(child->track.area->pid, !child->exec_memory);
    pages_free(child->exec_memory, child->exec_bytes);
    child->track.area->state = AREA_OUTSIDE;
    session_request(REQUEST_RELEASE, child->track.area_index, 0, 0);
    thread_release(child);
    child->track.area->pid = session->pid;
}

static long start_thread(struct thread *thread, const struct clone *clone)
{
    /* The two will share their caches, or the map of the program's data. */
    if (settings.serial || settings.data)
        log_queue_close(&thread->track);
    struct thread *child =
        thread_create(clone->flags & CLONE_THREAD ? thread->track.area->pid : UNKNOWN_PID);
    if (!child)
        return lack_resources();
    inherit(child, thread, clone->flags);
    set_up_child(child, clone);
    turns_join(child);
    bool waits = clone->flags & CLONE_VFORK;
    if (waits) {
        child->vfork_parent = thread;
        turns_leave(thread);
        session_unlock();
    }
    long tid = arch_clone(clone->flags, child, clone->parent_tid, clone->child_tid, clone->tls);
    if (waits)
        session_lock();
    if (tid < 0) {
        thread_release(child);
        child->track.area->pid = session->pid;
    } else if (waits) {
        release_vfork_child(child);
    } else {
        /* A tracer can name the child before it has run. */
        child->track.area->tid = (uint32_t)tid;
    }
    return tid;
}

static void let_others_run(struct thread *thread)
{
    turns_leave(thread);
    session_unlock();
    KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, 0);
    session_lock();
    if (settings.serial)
        turns_take(thread);
}

static bool has_vfork_child(void)
{
    if (!life_thread_count(false))
        return false;
    for (const struct thread *other = thread_first(); other; other = thread_next(other))
        if (thread_is_live(other) && other->vfork_parent && thread_is_foreign(other))
            return true;
    return false;
}

void process_await_vfork_children(struct thread *thread)
{
    if (thread_is_foreign(thread))
        return;
    threads_awaiting_children++;
    for (int waited = 0; waited < VFORK_PATIENCE_MILLISECONDS && has_vfork_child(); waited++)
        let_others_run(thread);
    threads_awaiting_children--;
}

/* The kernel would store real ids, a thread's only once that thread runs. No child of a serial run
 * goes on before this is done. */
static long clone_isolated(struct thread *thread, struct clone clone)
{
    uint64_t flags = clone.flags;
    bool is_fork = !(flags & CLONE_VM);
    clone.flags &= ~(uint64_t)(CLONE_PARENT_SETTID | CLONE_CHILD_SETTID);
    long result = is_fork ? fork_process(thread, &clone) : start_thread(thread, &clone);
    if (result < 0)
        return result;
    uint32_t id = ids_adopt(result ? (uint32_t)result : session->pid);
    signals_apply_mask(thread);
    if (flags & CLONE_PARENT_SETTID && result)
        guest_write(clone.parent_tid, &id, sizeof id);
    if (flags & CLONE_CHILD_SETTID && !(is_fork && result))
        guest_write(clone.child_tid, &id, sizeof id);
    return result ? id : 0;
}

static long clone_with(struct thread *thread, const struct clone *clone)
{
    follower_before_child();
    if (threads_awaiting_children && clone->flags & CLONE_VFORK && !thread_is_foreign(thread)) {
        let_others_run(thread);
        return SYSCALL_NOT_MADE;
    }
    if (!(clone->flags & CLONE_THREAD))
        terminal_give_up(2);
    /* The child starts with its parent's GS base, so no handler may run in it yet. */
    if (!signals_block_all(thread))
        return SYSCALL_NOT_MADE;
    long result = settings.isolate          ? clone_isolated(thread, *clone)
                  : clone->flags & CLONE_VM ? start_thread(thread, clone)
                                            : fork_process(thread, clone);
    signals_apply_mask(thread);
    return result;
}

long process_clone(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct clone clone = {(uint32_t)a[0], a[1], a[2], a[ARCH_CLONE_CHILD_TID], a[ARCH_CLONE_TLS]};
#ifdef SYS_vfork
    if (call->number != SYS_clone)
        clone = (struct clone){.flags = SIGCHLD |
                                        (call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0)};
#endif
    /* QEMU would make a fork of it, behind our back. */
    if (settings.is_under_qemu && clone.flags & CLONE_VFORK)
        clone.flags &= ~(uint64_t)(CLONE_VM | CLONE_VFORK);
    return clone_with(call->thread, &clone);
}

/* Served by clone where that can say the same. Otherwise callers fall back, as on an old kernel. */
long process_clone3(struct call *call)
{
    struct clone_args asked = {0};
    uint64_t bytes = call->arguments[1];
    if (settings.like_valgrind || settings.is_under_qemu || bytes > sizeof asked)
        return -ENOSYS;
    if (bytes < CLONE_ARGS_SIZE_VER0)
        return -EINVAL;
    if (!guest_read(&asked, call->arguments[0], bytes))
        return -EFAULT;
    bool wants_pidfd = asked.flags & CLONE_PIDFD;
    if (asked.flags >> 32 || asked.flags & CSIGNAL || asked.set_tid || asked.set_tid_size ||
        (wants_pidfd && asked.flags & CLONE_PARENT_SETTID))
        return -ENOSYS;
    if (asked.exit_signal > SIGNAL_COUNT || !asked.stack != !asked.stack_size)
        return -EINVAL;
    return clone_with(call->thread, &(struct clone){asked.flags | asked.exit_signal,
                                                    asked.stack + asked.stack_size,
                                                    wants_pidfd ? asked.pidfd : asked.parent_tid,
                                                    asked.child_tid, asked.tls});
}

long process_set_tid_address(struct call *call)
{
    call->thread->clear_tid_address = call->arguments[0];
    return KERNEL(SYS_set_tid_address, call->arguments[0]);
}

static bool has_live_thread(const struct thread *thread, bool in_same_process)
{
    if (!thread_is_foreign(thread))
        return in_same_process ? life_thread_count(true) > 1 : life_thread_count(false) > 0;
    for (const struct thread *other = thread_first(); other; other = thread_next(other))
        if (other != thread && thread_is_live(other) &&
            (other->track.area->pid == thread->track.area->pid) == in_same_process)
            return true;
    return false;
}

void process_leave_memory(struct thread *thread)
{
    /* The parent would rejoin the queue at a moment of the kernel's choosing. */
    if (thread->vfork_parent && settings.isolate)
        turns_join(thread->vfork_parent);
    turns_leave(thread);
    session_unlock();
}

void process_return_to_memory(struct thread *thread)
{
    session_lock();
    rota_dismiss(thread->track.area->pid);
    if (thread->vfork_parent)
        turns_leave(thread->vfork_parent);
}

int process_finish(struct thread *thread, int code, int signal)
{
    process_await_vfork_children(thread);
    if (!thread_is_foreign(thread))
        terminal_give_up(2);
    timers_give_up();
    bool is_last = !thread_is_foreign(thread) && !has_live_thread(thread, false);
    if (is_last && !signal) {
        life_settle();
        kept_code_offer();
    }
    code = life_exit(&thread->track, code, signal);
    if (!thread_is_foreign(thread))
        rota_leave(true);
    /* Holding the lock keeps our own threads still; a process that shares the memory needs it. */
    if (!is_last)
        process_leave_memory(thread);
    return code;
}

long process_exit(struct call *call)
{
    for (const struct thread *other = thread_first(); other && settings.isolate;
         other = thread_next(other))
        if (thread_is_live(other) && other->track.area->pid == call->thread->track.area->pid)
            futexes_abandon(other);
    if (!signals_block_all(call->thread))
        return SYSCALL_NOT_MADE;
    return KERNEL(SYS_exit_group, process_finish(call->thread, (uint8_t)call->arguments[0], 0));
}

long process_exit_thread(struct call *call)
{
    struct thread *thread = call->thread;
    int code = (uint8_t)call->arguments[0];
    bool is_last = !has_live_thread(thread, true);
    if (settings.repeatable && !thread->cpu.pending_signals) {
        futexes_abandon(thread);
        if (!is_last)
            futexes_clear_tid(thread);
        if (turns_others_are_outside(thread))
            timers_lend();
    }
    if (!signals_block_all(thread))
        return SYSCALL_NOT_MADE;
    if (is_last)
        return KERNEL(SYS_exit, process_finish(thread, code, 0));
    if (!thread->vfork_parent)
        thread_release(thread);
    arch_unlock_and_exit((void *)&session->lock, code);
}
