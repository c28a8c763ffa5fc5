#include "engine/linux/isolation/rota.h"

#include "base/kernel.h"
#include "engine/linux/isolation/isolation.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/tasks.h"
#include "engine/linux/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>

enum {
    /* Of the virtual clock. Long, because each member must wake to pass the turn on. */
    TURN_NANOSECONDS = 32000000,
    NAP_NANOSECONDS = 2000000,
    LOOK_NANOSECONDS = 10000000,
    LOOK_NANOSECONDS_PER_MEMBER = 500000,
    /* Longer than a thread's, which lets the runner's other threads go on first. */
    PATIENCE_NANOSECONDS = 500000000,
};

static struct isolation_rota *rota;
static struct isolation_member *own;
static uint64_t began_at;
static bool is_away;

#define FOR_MEMBERS(member)                                                                        \
    for (struct isolation_member * (member) = rota->members;                                       \
         (member) < rota->members + rota->places_used; (member)++)                                 \
        if ((member)->pid)

static bool is_member(void)
{
    return own && own->pid == session->pid && !rota->has_ended;
}

bool rota_is_shared(void)
{
    return is_member() && rota->count > 1;
}

bool rota_is_away(void)
{
    return is_away;
}

bool rota_is_due(void)
{
    return repeatable_last_reading() - began_at >= TURN_NANOSECONDS;
}

void rota_note_call(uint32_t tid)
{
    if (is_member() && !is_away)
        atomic_store_explicit(&rota->call, ((rota->call >> 32) + 1) << 32 | tid,
                              memory_order_relaxed);
}

static struct isolation_member *find(uint32_t pid)
{
    FOR_MEMBERS(member)
    {
        if (member->pid == pid)
            return member;
    }
    return NULL;
}

static void add(uint32_t pid)
{
    struct isolation_member *place = rota->members;
    while (place < rota->members + rota->places_used && place->pid)
        place++;
    if (place == rota->members + ISOLATION_MOST_MEMBERS)
        return;
    rota->places_used += place == rota->members + rota->places_used;
    place->has_arrived = false;
    place->pid = pid;
    rota->count++;
}

void rota_admit(uint32_t pid)
{
    if (is_member() && !find(pid))
        add(pid);
}

static bool strike(struct isolation_member *member, uint32_t pid)
{
    if (!atomic_compare_exchange_strong(&member->pid, &pid, 0))
        return false;
    rota->count--;
    rota->idle_turns = 0;
    return true;
}

void rota_dismiss(uint32_t pid)
{
    struct isolation_member *member = is_member() ? find(pid) : NULL;
    if (member)
        strike(member, pid);
}

static void ring(struct isolation_member *member)
{
    member->bell++;
    KERNEL(SYS_futex, &member->bell, FUTEX_WAKE, 1);
}

static struct isolation_member *member_after(struct isolation_member *member)
{
    for (uint32_t i = 1; i <= rota->places_used; i++) {
        struct isolation_member *next =
            &rota->members[(member - rota->members + i) % rota->places_used];
        if (next->pid)
            return next;
    }
    return member;
}

static void hand_to(struct isolation_member *member)
{
    rota->call = ((rota->call >> 32) + 1) << 32;
    rota->runner = (uint32_t)(member - rota->members);
    ring(member);
}

static void end_rota(const char *cause)
{
    if (atomic_exchange(&rota->has_ended, true))
        return;
    FOR_MEMBERS(member)
    {
        ring(member);
    }
    if (rota->count > 1)
        session_warn("processes run side by side from here on, so counts may vary: %s", cause);
}

static struct isolation_member *runner(void)
{
    return &rota->members[rota->runner];
}

/* For a member that has waited in vain. */
static void watch_runner(void)
{
    static uint64_t watched_call, watched_since;
    uint64_t call = rota->call, now = repeatable_real_now();
    struct isolation_member *member = runner();
    uint32_t pid = member->pid, tid = (uint32_t)call;
    if (call != watched_call) {
        watched_call = call;
        watched_since = now;
    }
    enum task_state state = pid ? tasks_state(pid, pid) : TASK_ENDED;
    if (pid && state == TASK_ENDED && member == runner() && strike(member, pid))
        hand_to(member_after(member));
    else if (now - watched_since < PATIENCE_NANOSECONDS || call != rota->call)
        return;
    else if (state == TASK_STOPPED || state == TASK_ENDED)
        end_rota("one of them was stopped, or /proc does not show it");
    else if (tid && tasks_state(pid, tid) != TASK_BUSY && call == rota->call)
        end_rota("one of them sleeps in a system call that only the kernel can end");
}

/* Until then its descriptors may be open, and its parent has not been told. */
static void await_end(uint32_t pid, const struct isolation_member *unless_arrived)
{
    uint64_t until = repeatable_real_now() + 10 * NANOSECONDS_PER_SECOND;
    while (!(unless_arrived && unless_arrived->has_arrived) &&
           tasks_state(pid, pid) < TASK_STOPPED && repeatable_real_now() < until)
        tasks_give_way();
}

void rota_await_child(uint32_t pid, bool ends)
{
    struct isolation_member *member = is_member() ? find(pid) : NULL;
    if (member || (is_member() && ends))
        await_end(pid, member);
}

void rota_remove_killed(void)
{
    if (!rota_is_shared())
        return;
    uint64_t until = repeatable_real_now() + NANOSECONDS_PER_SECOND;
    FOR_MEMBERS(member)
    {
        uint32_t pid = member->pid;
        enum task_state state;
        while (((state = tasks_state(pid, pid)) == TASK_BUSY || state == TASK_ENDING) &&
               member != own && repeatable_real_now() < until)
            tasks_give_way();
        if (state == TASK_ENDED)
            strike(member, pid);
    }
}

static void await_turn(void)
{
    is_away = true;
    for (uint32_t bell = own->bell; is_member() && runner() != own; bell = own->bell) {
        struct timespec patience =
            as_timespec(LOOK_NANOSECONDS + (uint64_t)rota->count * LOOK_NANOSECONDS_PER_MEMBER);
        session_unlock();
        long result = KERNEL(SYS_futex, &own->bell, FUTEX_WAIT, bell, &patience);
        session_lock();
        if (result == -ETIMEDOUT && runner() != own)
            watch_runner();
    }
    is_away = false;
    if (is_member() && rota->ending) {
        await_end(rota->ending, NULL);
        rota->ending = 0;
    }
    repeatable_skip_to(rota->time);
    began_at = repeatable_last_reading();
}

/* In another PID namespace the members' ids mean nothing. */
static bool is_known_to_proc(void)
{
    char name[16] = {0};
    const char *end;
    KERNEL(SYS_readlinkat, AT_FDCWD, "/proc/self", name, sizeof name - 1);
    return text_number(name, 10, &end) == session->pid;
}

void rota_join(void)
{
    own = NULL;
    is_away = false;
    if (!isolation)
        return;
    rota = &isolation->rota;
    if (!is_known_to_proc()) {
        end_rota("one of them is in another PID namespace, or has no /proc");
        return;
    }
    if (!rota->places_used)
        add(session->pid);
    own = find(session->pid);
    if (!own)
        return;
    own->has_arrived = true;
    await_turn();
}

void rota_leave(bool ends)
{
    if (!is_member())
        return;
    rota_note_call(0);
    rota->time = repeatable_last_reading();
    rota->ending = ends ? session->pid : 0;
    strike(own, session->pid);
    /* A parent takes the signal of one child's end before another's can merge with it. */
    struct isolation_member *parent = find((uint32_t)KERNEL(SYS_getppid));
    hand_to(parent ? parent : member_after(own));
}

static void pass(void)
{
    rota->time = repeatable_last_reading();
    hand_to(member_after(own));
    await_turn();
}

void rota_pass(void)
{
    rota->idle_turns = 0;
    pass();
}

static bool is_due_first(void)
{
    FOR_MEMBERS(member)
    {
        if (member->deadline < own->deadline || (member->deadline == own->deadline && member < own))
            return false;
    }
    return true;
}

void rota_pass_idle(bool has_worked, struct timer_due next)
{
    own->deadline = next.deadline;
    rota->idle_turns = has_worked ? 0 : rota->idle_turns + (rota->idle_turns < rota->count);
    if (rota->idle_turns >= rota->count && is_due_first()) {
        uint64_t left = time_left(next.real_deadline, repeatable_real_now());
        if (!left) {
            rota->idle_turns = 0;
            repeatable_skip_to(next.deadline);
            began_at = repeatable_last_reading();
            return;
        }
        struct timespec nap = as_timespec(left < NAP_NANOSECONDS ? left : NAP_NANOSECONDS);
        session_unlock();
        KERNEL(SYS_nanosleep, &nap, 0);
        session_lock();
    }
    if (is_member())
        pass();
}
