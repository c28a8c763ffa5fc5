#include "sampler/tracer.h"

#include "base/clock.h"
#include "sampler/ticker.h"
#include "sampler/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* A new thread that has run for less than this is still where its first stop left it. */
enum {
    RESUMING_NANOSECONDS = 50000
};

/* Returns how many threads were new. */
static int seize_new_threads(struct samples *samples, int *refusal)
{
    long flags = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                 (samples->options->children ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0);
    task_list tasks = targets_threads(&samples->targets, false);
    int seized = 0;
    for (size_t i = 0; i < tasks.count; i++) {
        struct task task = tasks.items[i];
        if (samples_find_thread(samples, task.thread))
            continue;
        if (ptrace(PTRACE_SEIZE, task.thread, NULL, flags) == 0) {
            samples_watch(samples, task);
            seized++;
        } else if (targets_hold(&samples->targets, task.process)) {
            *refusal = errno;
        }
    }
    VECTOR_FREE(&tasks);
    return seized;
}

static bool is_seized(const struct samples *samples, pid_t process)
{
    for (size_t i = 0; i < samples->threads.count; i++)
        if (samples->threads.items[i].task.process == process)
            return true;
    return false;
}

bool tracer_attach(struct samples *samples, pid_t *refused)
{
    /* A thread that is not seized yet may start another meanwhile. */
    int refusal = ESRCH;
    while (seize_new_threads(samples, &refusal) > 0)
        continue;
    errno = refusal;
    for (size_t i = 0; i < samples->targets.processes.count; i++) {
        *refused = samples->targets.processes.items[i];
        if (!is_seized(samples, *refused))
            return false;
    }
    return true;
}

/* What a thread runs after its last stop is never counted. A period's credit at the start makes up
 * for that, and lets the shortest threads count as often as they are caught. */
static void restart_clock(const struct samples *samples, struct watched_thread *thread)
{
    thread->runtime_at_start = ticker_runtime(thread);
    thread->counted_runtime = thread->runtime_at_start - samples->period;
}

void tracer_restart_clocks(struct samples *samples)
{
    for (size_t i = 0; i < samples->threads.count; i++)
        restart_clock(samples, &samples->threads.items[i]);
}

void tracer_interrupt(struct samples *samples)
{
    for (size_t i = 0; i < samples->threads.count; i++) {
        struct watched_thread *thread = &samples->threads.items[i];
        if (!thread->asleep && !thread->interrupted)
            thread->interrupted = ptrace(PTRACE_INTERRUPT, thread->task.thread, NULL, NULL) == 0;
    }
}

bool tracer_awaits_stops(const struct samples *samples)
{
    for (size_t i = 0; i < samples->threads.count; i++)
        if (samples->threads.items[i].interrupted)
            return true;
    return false;
}

static bool has_slept_lately(struct watched_thread *thread)
{
    /* Each stop counts as a voluntary switch too. */
    long sleeps =
        procfs_status_number(thread->task.thread, "voluntary_ctxt_switches") - thread->stops;
    bool slept = sleeps != thread->known_sleeps;
    thread->known_sleeps = sleeps;
    return slept;
}

/* A thread that has woken is often caught before it has left the call in which it slept, all the
 * more on a busy machine. That call must not be charged for what the thread did before. */
static bool is_leaving_a_wait(struct watched_thread *thread, int64_t due)
{
    struct blocked_thread blocked;
    long last_wait = thread->last_wait;
    thread->last_wait = -1;
    if ((!thread->just_woke && due == 1) || !procfs_blocked_at(thread->task, &blocked) ||
        blocked.system_call < 0)
        return false;
    /* It may well be caught there twice, but only twice. */
    bool slept = has_slept_lately(thread) || thread->just_woke;
    thread->last_wait = slept ? blocked.system_call : -1;
    return slept || blocked.system_call == last_wait;
}

/* The samples that a stop stands for. They go by the time that the thread has really run, since on
 * a busy machine a "running" thread is often only waiting for a processor. */
static int64_t samples_due(struct samples *samples, struct watched_thread *thread)
{
    int64_t due = thread->owed_samples;
    if (samples->options->wall)
        return due;
    thread->owed_samples = 0;
    uint64_t runtime = ticker_runtime(thread);
    if (runtime)
        due = (int64_t)((runtime - thread->counted_runtime) / samples->period);
    bool has_started = !runtime || runtime - thread->runtime_at_start > RESUMING_NANOSECONDS;
    if (due == 0 || !has_started || is_leaving_a_wait(thread, due))
        return 0;
    thread->counted_runtime += runtime ? (uint64_t)due * samples->period : 0;
    return due;
}

static void take_sample(struct samples *samples, struct watched_thread *thread)
{
    int64_t due = samples_due(samples, thread);
    if (due <= 0)
        return;
    struct task task = thread->task;
    uint32_t node = samples_unwind_live(samples, task, tracee_registers(task.thread));
    samples_count_running(samples, task, node, (struct sample_counts){due, 0});
}

static bool is_stop_signal(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static struct watched_thread *watch_newcomer(struct samples *samples, pid_t id)
{
    struct task task = {(pid_t)procfs_status_number(id, "Tgid"), id};
    if (task.process == id)
        address_spaces_forget(&samples->stacks.spaces, id);
    struct watched_thread *thread = samples_watch(samples, task);
    restart_clock(samples, thread);
    return thread;
}

void tracer_handle(struct samples *samples, pid_t id, int wait_status)
{
    if (!WIFSTOPPED(wait_status)) {
        address_spaces_end(&samples->stacks.spaces, (struct task){id, id}, clock_now());
        address_spaces_forget(&samples->stacks.spaces, id);
        samples_unwatch(samples, id);
        return;
    }
    int event = wait_status >> 16;
    int signal = WSTOPSIG(wait_status);
    struct watched_thread *thread = samples_find_thread(samples, id);
    thread = thread ? thread : watch_newcomer(samples, id);
    if (event == PTRACE_EVENT_EXEC) {
        /* Whichever thread made the call has taken over the first one's id. */
        samples_unwatch(samples, id);
        thread = watch_newcomer(samples, id);
        samples->awaits_exec = false;
    }
    bool was_asked = thread->interrupted;
    thread->interrupted = false;
    thread->stops++;
    if (event == PTRACE_EVENT_STOP && is_stop_signal(signal)) {
        ptrace(PTRACE_LISTEN, id, NULL, NULL);
        return;
    }
    if (was_asked && samples_is_active(samples) && event != PTRACE_EVENT_EXEC)
        take_sample(samples, thread);
    /* Under ptrace even a signal that is ignored wakes the thread. */
    if (event == 0 || event == PTRACE_EVENT_STOP)
        tracee_restart_interrupted_call(id);
    ptrace(PTRACE_CONT, id, NULL, (long)(event ? 0 : signal));
}
