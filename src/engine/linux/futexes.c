#include "engine/linux/futexes.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/isolation/ids.h"
#include "engine/linux/polls.h"
#include "engine/linux/regions.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/waits.h"

#include <errno.h>
#include <linux/futex.h>

enum {
    MOST_WORDS = 128,
    FLAG_32_BITS = 2,
    COMMAND_LOCK_PI_ON_CLOCK = 13
};

static long wait_on(struct thread *thread, const struct futex_word *words, uint32_t count,
                    uint32_t bitset, uint64_t deadline)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t value = 0;
        if (words[i].address % sizeof value || !bitset)
            return -EINVAL;
        if (!guest_read(&value, words[i].address, sizeof value))
            return -EFAULT;
        if (value != words[i].value)
            return -EAGAIN;
    }
    return waits_wait(&(struct waiter){.thread = thread,
                                       .words = words,
                                       .word_count = count,
                                       .bitset = bitset,
                                       .deadline = deadline});
}

static enum time_base base_of_command(uint64_t command)
{
    return command & FUTEX_CLOCK_REALTIME || (command & FUTEX_CMD_MASK) == FUTEX_LOCK_PI
               ? TIME_CALENDAR
               : TIME_MONOTONIC;
}

static long futex_wait(struct call *call, bool is_absolute)
{
    const uint64_t *a = call->arguments;
    const struct futex_word word = {.value = (uint32_t)a[2], .address = a[0]};
    uint64_t deadline;
    long result = repeatable_read_deadline(
        call->thread, a[3], is_absolute ? base_of_command((uint32_t)a[1]) : TIME_FROM_NOW,
        &deadline);
    if (!result)
        result = wait_on(call->thread, &word, 1,
                         is_absolute ? (uint32_t)a[5] : FUTEX_BITSET_MATCH_ANY, deadline);
    return result == -EINTR && !a[3] ? waits_interrupted(call->thread) : result;
}

/* The word of a lock, which other processes may change at any moment; NULL if it is no such word.
 */
static _Atomic uint32_t *lock_word(uint64_t address)
{
    int protection = regions_protection(address);
    uint32_t value;
    bool is_usable = address % sizeof value == 0 && protection > 0 && protection & PROT_WRITE &&
                     guest_read(&value, address, sizeof value);
    return is_usable ? (_Atomic uint32_t *)address : NULL;
}

/* A lock that inherits priority holds its owner's id. The kernel does not know isolated ids. */
static long lock_with_owner(struct call *call, int command)
{
    const uint64_t *a = call->arguments;
    _Atomic uint32_t *lock = lock_word(a[0]);
    uint32_t own = ids_shown(call->thread->track.area->tid);
    if (!lock)
        return -EFAULT;
    if (command == FUTEX_UNLOCK_PI) {
        if ((*lock & FUTEX_TID_MASK) != own)
            return -EPERM;
        *lock = 0;
        waits_wake(a[0], 1, FUTEX_BITSET_MATCH_ANY);
        return 0;
    }
    uint64_t deadline = 0;
    long result = command == FUTEX_TRYLOCK_PI
                      ? 0
                      : repeatable_read_deadline(call->thread, a[3],
                                                 base_of_command((uint32_t)a[1]), &deadline);
    while (!result || result == -EAGAIN) {
        uint32_t value = atomic_fetch_or(lock, FUTEX_WAITERS) | FUTEX_WAITERS;
        const struct futex_word word = {.value = value, .address = a[0]};
        if ((value & FUTEX_TID_MASK) == own)
            return -EDEADLK;
        if (value & FUTEX_TID_MASK && command == FUTEX_TRYLOCK_PI)
            return -EAGAIN;
        if (value & FUTEX_TID_MASK)
            result = wait_on(call->thread, &word, 1, FUTEX_BITSET_MATCH_ANY, deadline);
        else if (atomic_compare_exchange_strong(lock, &value, value | own))
            return 0;
    }
    return result == -EINTR ? SYSCALL_NOT_MADE : result;
}

/* The kernel checks the arguments, does any operation, and wakes other processes. Waking where it
 * would move a waiter, or might leave it, is allowed of a futex. */
static long wake(const struct call *call, uint64_t address, uint64_t most, uint64_t bitset,
                 uint64_t second_address, uint64_t second_most)
{
    const uint64_t *a = call->arguments;
    long woken = KERNEL(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (woken < 0)
        return woken;
    woken += waits_wake(address, (uint32_t)most, (uint32_t)bitset);
    return woken + waits_wake(second_address, (uint32_t)second_most, (uint32_t)bitset);
}

long futexes_call(struct call *call)
{
    const uint64_t *a = call->arguments;
    int command = (int)a[1] & FUTEX_CMD_MASK;
    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return futex_wait(call, command == FUTEX_WAIT_BITSET);
    case FUTEX_WAKE:
        return wake(call, a[0], a[2], FUTEX_BITSET_MATCH_ANY, 0, 0);
    case FUTEX_WAKE_BITSET:
        return wake(call, a[0], a[2], a[5], 0, 0);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return wake(call, a[0], a[2], FUTEX_BITSET_MATCH_ANY, a[0], a[3]);
    case FUTEX_WAKE_OP:
        return wake(call, a[0], a[2], FUTEX_BITSET_MATCH_ANY, a[4], a[3]);
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
        return settings.isolate ? lock_with_owner(call, command) : syscalls_pass(call);
    case FUTEX_LOCK_PI:
    case COMMAND_LOCK_PI_ON_CLOCK:
    case FUTEX_WAIT_REQUEUE_PI:
        if (settings.isolate && command != FUTEX_WAIT_REQUEUE_PI)
            return lock_with_owner(call, command);
        return polls_wait_in_kernel(call,
                                    (struct time_limit){.argument = 3,
                                                        .base = base_of_command((uint32_t)a[1]),
                                                        .timed_out = -ETIMEDOUT});
    default:
        return syscalls_pass(call);
    }
}

static long wait_newer(struct call *call, const struct futex_word *words, uint32_t count,
                       uint32_t bitset, uint64_t time, uint64_t clock)
{
    for (uint32_t i = 0; i < count; i++)
        if ((words[i].flags & ~FUTEX_PRIVATE_FLAG) != FLAG_32_BITS || words[i].reserved ||
            words[i].value >> 32)
            return -EINVAL;
    if (time && (clockid_t)clock != CLOCK_REALTIME && (clockid_t)clock != CLOCK_MONOTONIC)
        return -EINVAL;
    uint64_t deadline;
    long result = repeatable_read_deadline(call->thread, time, repeatable_base_of((clockid_t)clock),
                                           &deadline);
    if (!result)
        result = wait_on(call->thread, words, count, bitset, deadline);
    return result == -EINTR ? waits_interrupted(call->thread) : result;
}

long futexes_wait_for_any(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct futex_word words[MOST_WORDS];
    uint32_t count = (uint32_t)a[1];
    if (!count || count > MOST_WORDS || (uint32_t)a[2] ||
        !guest_read(words, a[0], count * sizeof *words))
        return syscalls_pass(call);
    return wait_newer(call, words, count, FUTEX_BITSET_MATCH_ANY, a[3], a[4]);
}

long futexes_newer_call(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct futex_word word = {.value = a[1], .address = a[0], .flags = (uint32_t)a[3]};
    if (call->number == SYS_FUTEX_WAKE)
        return wake(call, a[0], a[2], a[1], 0, 0);
    if (call->number == SYS_FUTEX_REQUEUE)
        return guest_read(&word, a[0], sizeof word)
                   ? wake(call, word.address, a[2], FUTEX_BITSET_MATCH_ANY, word.address, a[3])
                   : -EFAULT;
    /* Where the kernel cannot wake, the program must learn that now. */
    if (KERNEL(SYS_FUTEX_WAKE) == -ENOSYS)
        return -ENOSYS;
    return wait_newer(call, &word, 1, (uint32_t)a[2], a[4], a[5]);
}

void futexes_clear_tid(struct thread *thread)
{
    const uint32_t zero = 0;
    if (!thread->clear_tid_address)
        return;
    KERNEL(SYS_set_tid_address, 0);
    guest_write(thread->clear_tid_address, &zero, sizeof zero);
    waits_wake(thread->clear_tid_address, 1, FUTEX_BITSET_MATCH_ANY);
}

/* The lowest bit of a link says that its lock inherits priority. */
static void abandon_lock(uint64_t link, long offset, uint32_t owner)
{
    uint64_t address = (link & ~1ULL) + (uint64_t)offset;
    _Atomic uint32_t *lock = link & 1 && !settings.isolate ? NULL : lock_word(address);
    if (!lock || (*lock & FUTEX_TID_MASK) != owner)
        return;
    *lock = FUTEX_OWNER_DIED | FUTEX_WAITERS;
    if (!waits_wake(address, 1, FUTEX_BITSET_MATCH_ANY))
        KERNEL(SYS_futex, address, FUTEX_WAKE, 1);
}

void futexes_abandon(const struct thread *thread)
{
    uint32_t tid = thread->track.area->tid;
    uint64_t list = 0, bytes = 0;
    struct robust_list_head head;
    KERNEL(SYS_get_robust_list, tid, &list, &bytes);
    if (!list || !guest_read(&head, list, sizeof head))
        return;
    uint64_t link = (uint64_t)head.list.next;
    for (int i = 0; i < ROBUST_LIST_LIMIT && link != list; i++) {
        uint64_t held = link;
        if (!guest_read(&link, held & ~1ULL, sizeof link))
            break;
        abandon_lock(held, head.futex_offset, ids_shown(tid));
    }
    if (head.list_op_pending)
        abandon_lock((uint64_t)head.list_op_pending, head.futex_offset, ids_shown(tid));
}
