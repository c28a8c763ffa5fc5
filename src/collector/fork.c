#include "collector/fork.h"

#include "base/kernel.h"
#include "collector/pages.h"
#include "collector/session.h"

#include <linux/futex.h>
#include <string.h>

/* Lets the child run, without waiting for answers that nobody would give. */
static void give_up_on_recorder(struct recording_session *copy)
{
    uint32_t unclaimed = 0;
    if (atomic_compare_exchange_strong(&copy->recorder_alive.word, &unclaimed, FUTEX_OWNER_DIED))
        copy->has_no_recorder = true;
}

bool fork_prepare(struct fork *fork)
{
    struct recording_session *copy = segment_create_session(&fork->session_segment, &settings);
    if (!copy || !(fork->area = segment_create(&fork->area_segment, settings.area.bytes))) {
        segment_detach_session(copy);
        return false;
    }
#define X(table, ...)                                                                              \
    memcpy(copy->table, session->table, session->count.table * sizeof *copy->table);
    RECORDING_TABLES(X)
#undef X
    memcpy(copy->collector_path, session->collector_path, sizeof copy->collector_path);
    copy->lock = LOCK_OF_PARENT;
    copy->progress = PROGRESS_HELD;
    copy->instrumenting = session->instrumenting;
    copy->has_reaper = session->has_reaper;
    copy->count = session->count;
    copy->count.areas = 1;
    fork->session = copy;
    return true;
}

static bool start_recorder(const struct fork *fork, long child_pid)
{
    if (session_is_reachable())
        return session_request(REQUEST_FORK, (uint64_t)child_pid,
                               (uint64_t)fork->session_segment.id,
                               (uint64_t)fork->area_segment.id) >= 0;
    session_warn("a child process is not profiled: it starts in another IPC namespace");
    return false;
}

void fork_finish_parent(struct fork *fork, long child_pid)
{
    if (child_pid > 0) {
        fork->session->pid = fork->area->pid = (uint32_t)child_pid;
        if (!start_recorder(fork, child_pid))
            give_up_on_recorder(fork->session);
    }
    session_change_lock(fork->session, LOCK_OF_PARENT, LOCK_FREE);
    KERNEL(SYS_futex, &fork->session->lock, FUTEX_WAKE, INT32_MAX);
    segment_detach_session(fork->session);
    pages_free(fork->area, settings.area.bytes);
}

void fork_finish_child(struct fork *fork, struct recording_area *place)
{
    /* If the parent is killed, its recorder ends too. */
    while (fork->session->lock == LOCK_OF_PARENT) {
        if (session_lacks_recorder() &&
            session_change_lock(fork->session, LOCK_OF_PARENT, LOCK_FREE))
            give_up_on_recorder(fork->session);
        else
            session_wait_while(&fork->session->lock, LOCK_OF_PARENT);
    }
    session_replace(fork->session, fork->session_segment.id, fork->area, place);
    session_lock();
}
