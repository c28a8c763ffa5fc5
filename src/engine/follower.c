#include "engine/follower.h"

#include "base/kernel.h"
#include "collector/bundles.h"
#include "collector/life.h"
#include "collector/log_queue.h"
#include "collector/pages.h"
#include "engine/linux/spawn.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

enum {
    REVIEW_WORDS = 1 << 23, /* about 10 ms */
    FIRST_REVIEW_WORDS = 1 << 21,
    SHORTEST_REST_NANOSECONDS = 10000000,
    LONGEST_REST_NANOSECONDS = 150000000,
    LEAST_BUSY_PERCENT = 120,
    WATCH_NANOSECONDS = 50000000,
    /* A follower that was still at work has missed its waking. */
    WAKE_AGAIN_NANOSECONDS = 100000,
    STACK_BYTES = 256 << 10,
    CPU_WORDS = 64,
};

struct follower {
    struct log_queue queue;
    struct bundle_ring bundles;
    struct track *track;
    long pid;
    _Atomic bool is_dismissed;
    _Alignas(64) char stack[STACK_BYTES], starter_stack[LARGEST_PAGE_BYTES];
};

static _Atomic bool is_forbidden;

static struct follower *follower_of(const struct track *track)
{
    return (struct follower *)track->queue;
}

static bool program_has_ended(const struct follower *follower)
{
    struct pollfd program = {follower->bundles.program, POLLIN, 0};
    return KERNEL(SYS_ppoll, &program, 1, &(struct timespec){0}, 0, 0) != 0;
}

static void follow(void *argument)
{
    struct follower *follower = argument;
    struct track *track = follower->track;
    while (!follower->is_dismissed) {
        if (log_queue_serve(track, WATCH_NANOSECONDS) || !program_has_ended(follower))
            continue;
        /* If the thread was killed while it simulated, the recorder must not wait for it. */
        log_queue_serve(track, 0);
        track->area->simulated = track->area->queued;
        return;
    }
    log_queue_serve(track, 0);
}

/* Runs in a process that ends at once, so that the follower is left an orphan. */
static void start_orphan(void *argument)
{
    struct follower *follower = argument;
    if (KERNEL(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) ||
        (follower->bundles.program = (int)KERNEL(SYS_pidfd_open, session->pid, 0)) < 0)
        return;
    KERNEL(SYS_chdir, "/");
    KERNEL(SYS_setpgid, 0, 0);
    KERNEL(SYS_prctl, PR_SET_NAME, "finegrind-sim");
    follower->pid = spawn(CLONE_VM | CLONE_CHILD_CLEARTID, follower->stack + STACK_BYTES,
                          &follower->queue.follower_lives, follow, follower);
}

static bool may_meet_reaper(void)
{
    int is_reaper = 1;
    KERNEL(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_reaper);
    return is_reaper || session->pid == 1 || session->has_reaper;
}

/* Orphans must go to none of the program's processes, and not be the first of a pid namespace. */
static bool can_have_orphans(void)
{
    struct stat own = {0};
    struct stat next = {0};
    return !may_meet_reaper() &&
           !KERNEL(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid", &own, 0) &&
           !KERNEL(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid_for_children", &next, 0) &&
           own.st_ino == next.st_ino;
}

static bool add_queue(struct track *track)
{
    struct follower *follower = pages_try_huge(sizeof *follower);
    if (!follower)
        return false;
    KERNEL(SYS_madvise, follower, sizeof *follower, MADV_DONTFORK);
    follower->track = track;
    track->bundles = &follower->bundles;
    __atomic_store_n(&track->queue, &follower->queue, __ATOMIC_SEQ_CST);
    return true;
}

static bool start(struct track *track)
{
    if (!can_have_orphans() || (!track->queue && !add_queue(track)))
        return false;
    struct follower *follower = follower_of(track);
    log_queue_close(track);
    follower->pid = 0;
    follower->is_dismissed = false;
    /* In this order, a thread that forbids followers either stops this one or waits for its end. */
    follower->queue.follower_lives = 1;
    if (!is_forbidden) {
        uint64_t mask = UINT64_MAX;
        KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &mask, sizeof mask);
        long starter =
            spawn(CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_UNTRACED,
                  follower->starter_stack + LARGEST_PAGE_BYTES, NULL, start_orphan, follower);
        if (starter > 0)
            KERNEL(SYS_wait4, starter, 0, __WCLONE, 0);
        KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
    }
    if (follower->pid <= 0)
        follower->queue.follower_lives = 0;
    return follower->pid > 0;
}

/* Whether there is a processor for each running thread, for their followers, and for one more. */
static bool has_spare_processor(const struct track *track)
{
    uint64_t allowed[CPU_WORDS];
    long bytes = KERNEL(SYS_sched_getaffinity, 0, sizeof allowed, allowed);
    int spare = -1;
    for (long word = 0; word < bytes / (long)sizeof *allowed; word++)
        for (uint64_t bits = allowed[word]; bits; bits &= bits - 1)
            spare++;
    for (const struct track *other = all_tracks; other && spare > 0; other = other->next)
        if (other != track && other->area->state != AREA_OUTSIDE)
            spare -= 1 + log_queue_is_open(other);
    return spare > 0;
}

/* Under --cycles and --collect-systime the thread itself books at each system call, which would
 * race with a follower. Threads share the map of their data, and serial ones their caches. */
static bool may_lag(const struct track *track)
{
    if (settings.cycles || settings.systime || track->is_foreign || is_forbidden ||
        (settings.data && session->count.areas > 1))
        return false;
    return !settings.serial || life_thread_count(true) + life_thread_count(false) == 1;
}

/* A repeatable run must notice at the same moment that its arena is full. */
static bool may_fill_unnoticed(const struct track *track)
{
    return settings.repeatable &&
           track->arena->booking_count + LOG_QUEUE_WORDS + BUNDLE_RING_SIZE * BUNDLE_EVENTS >
               settings.full_bookings;
}

/* Returns whether the two have kept more than a core busy since the last call. */
static bool measure(const struct follower *follower, struct follower_schedule *schedule)
{
    /* What clock_getcpuclockid makes of a pid. */
    clockid_t of_follower = (clockid_t)(~(uint32_t)follower->pid << 3 | 2);
    uint64_t now = kernel_nanoseconds(CLOCK_MONOTONIC);
    uint64_t busy = kernel_nanoseconds(CLOCK_THREAD_CPUTIME_ID) + kernel_nanoseconds(of_follower);
    bool pays = (busy - schedule->began_busy) * 100 >= (now - schedule->began) * LEAST_BUSY_PERCENT;
    schedule->began = now;
    schedule->began_busy = busy;
    return pays;
}

static bool should_open(struct track *track, struct follower_schedule *schedule)
{
    if (schedule->rest_end && kernel_nanoseconds(CLOCK_MONOTONIC) < schedule->rest_end)
        return false;
    schedule->rest_end = 0;
    if (!may_lag(track) || may_fill_unnoticed(track) || !has_spare_processor(track))
        return false;
    bool lives = track->queue && track->queue->follower_lives;
    if (!lives && !start(track)) {
        schedule->rest_end = UINT64_MAX;
        return false;
    }
    bool pays = measure(follower_of(track), schedule);
    if (!track->queue->is_open)
        return true;
    if (pays) {
        schedule->next_rest = 0;
        return true;
    }
    /* One poor spell is forgiven: most are only a pause of the program's. */
    uint64_t rest = schedule->next_rest;
    schedule->rest_end = schedule->began + rest;
    if (rest < LONGEST_REST_NANOSECONDS)
        schedule->next_rest = 2 * rest + SHORTEST_REST_NANOSECONDS;
    return !rest;
}

void follower_review(struct track *track, struct follower_schedule *schedule, size_t words)
{
    schedule->words += words;
    bool is_first = !schedule->began && !schedule->rest_end;
    if (schedule->words < (is_first ? FIRST_REVIEW_WORDS : REVIEW_WORDS) &&
        !(track->queue && may_fill_unnoticed(track)))
        return;
    schedule->words = 0;
    if (should_open(track, schedule))
        track->queue->is_open = true;
    else
        log_queue_close(track);
}

static void dismiss_all(void)
{
    for (struct track *track = all_tracks; track; track = track->next) {
        while (track->queue && track->queue->follower_lives) {
            follower_of(track)->is_dismissed = true;
            log_queue_wake_follower(track);
            KERNEL(SYS_futex, &track->queue->follower_lives, FUTEX_WAIT, 1,
                   &(struct timespec){.tv_nsec = WAKE_AGAIN_NANOSECONDS});
        }
    }
}

static bool restricts(long number, uint64_t first_argument)
{
    static const long calls[] = {
        SYS_setuid,    SYS_setgid,    SYS_setreuid, SYS_setregid,
        SYS_setresuid, SYS_setresgid, SYS_setfsuid, SYS_setfsgid,
        SYS_setgroups, SYS_capset,    SYS_chroot,   SYS_pivot_root,
        SYS_unshare,   SYS_setns,     SYS_seccomp,  SYS_landlock_restrict_self,
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (number == calls[i])
            return true;
    return number == SYS_prctl && first_argument == PR_SET_SECCOMP;
}

void follower_before_child(void)
{
    if (settings.site_counters)
        session->has_reaper = may_meet_reaper();
}

void follower_before_syscall(long number, uint64_t first_argument)
{
    if (restricts(number, first_argument))
        is_forbidden = true;
    else if (number != SYS_exit_group && number != SYS_execve && number != SYS_execveat)
        return;
    dismiss_all();
}
