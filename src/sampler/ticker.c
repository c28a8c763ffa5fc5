#include "sampler/ticker.h"

#include "base/hash_index.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.12 any thread may ask for a short time slice, and then preempts longer ones when it
 * wakes. Earlier kernels ignore this. */
void ticker_hurry(bool hurry)
{
    enum {
        SHORTEST_SLICE_NANOSECONDS = 100000
    };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = hurry ? SHORTEST_SLICE_NANOSECONDS : 0;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* The file holds the time run, the time spent in the run queue and the number of turns. */
static size_t read_statistics(const struct watched_thread *thread, char text[96])
{
    ssize_t length = pread(thread->statistics, text, 95, 0);
    text[length > 0 ? length : 0] = '\0';
    return length > 0 && text[0] != '0' ? (size_t)length : 0;
}

uint64_t ticker_runtime(const struct watched_thread *thread)
{
    char text[96];
    return read_statistics(thread, text) ? strtoull(text, NULL, 10) : 0;
}

/* Returns false if the thread is gone. */
static bool update_state(struct watched_thread *thread, bool *moved)
{
    char text[96];
    size_t length = read_statistics(thread, text);
    uint64_t activity = hash_bytes(text, length);
    *moved = length == 0 || activity != thread->activity;
    thread->activity = activity;
    if (thread->asleep && !*moved)
        return true;
    char state = procfs_state(thread->task);
    /* A stop for the tracer is part of running. */
    bool asleep = state != 'R' && !(state == 't' && thread->interrupted);
    thread->just_woke = thread->asleep && !asleep;
    *moved |= !thread->asleep;
    thread->asleep = asleep;
    return state && state != 'Z' && state != 'X';
}

static void count_waiting(struct samples *samples, struct watched_thread *thread, bool moved,
                          int64_t ticks)
{
    struct blocked_thread blocked;
    if (moved || thread->waiting_at == NO_NODE) {
        if (!procfs_blocked_at(thread->task, &blocked)) {
            thread->asleep = false;
            return;
        }
        struct registers registers = {0};
        registers_set(&registers, processor_of_host()->pc, blocked.pc);
        registers_set(&registers, processor_of_host()->stack, blocked.stack_pointer);
        thread->waiting_at = samples_unwind_live(samples, thread->task, registers);
        samples_flush_thread(samples, thread);
    }
    stacks_count(&samples->stacks, thread->waiting_at, (struct sample_counts){ticks, ticks});
}

void ticker_look(struct samples *samples, int64_t ticks)
{
    for (size_t i = samples->threads.count; i-- > 0;) {
        struct watched_thread *thread = &samples->threads.items[i];
        bool moved;
        if (!update_state(thread, &moved)) {
            samples_unwatch(samples, thread->task.thread);
            continue;
        }
        if (samples->options->wall && thread->asleep)
            count_waiting(samples, thread, moved, ticks);
        if (!thread->asleep)
            thread->owed_samples += ticks;
    }
}
