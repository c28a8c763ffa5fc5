#include "engine/linux/uring.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/mappings.h"
#include "engine/linux/repeatable.h"

#include <errno.h>
#include <linux/io_uring.h>

/* These are newer than some systems' headers. */
enum {
    SETUP_WIDE_REQUESTS = 1 << 10,
    SETUP_WIDE_COMPLETIONS = 1 << 11,
    SETUP_OWN_MEMORY = 1 << 14,
    SETUP_NO_INDEX_ARRAY = 1 << 16,
    ENTER_ABSOLUTE_TIME = 1 << 5,
    ENTER_REGISTERED_ARGUMENTS = 1 << 6,
    TIMEOUT_ON_BOOT_CLOCK = 1 << 2,
    TIMEOUT_ON_CALENDAR = 1 << 3,
};

enum {
    MOST_RINGS = 256,
    MOST_TIMEOUTS = 1024
};

struct ring {
    int descriptor;
    struct io_uring_params layout;
    uint64_t submissions, completions, requests; /* where each part is mapped, or 0 */
};

/* A timeout that the kernel has been given. */
struct timeout {
    uint64_t user_data, deadline;
    uint64_t request, address; /* while its request points at `real`: what it pointed at before */
    struct timespec real;
};

static struct ring rings[MOST_RINGS];
static struct timeout timeouts[MOST_TIMEOUTS];
static unsigned rings_made, timeouts_made;

#define FOR_USED(item, table, made)                                                                \
    for (__typeof__ (&(table)[0])(item) = (table);                                                 \
         (item) < (table) + (made) && (item) < (table) + sizeof(table) / sizeof *(table);          \
         (item)++)

long uring_setup(struct call *call)
{
    long result = syscalls_pass(call);
    struct ring made = {.descriptor = (int)result};
    if (result < 0 || !guest_read(&made.layout, call->arguments[1], sizeof made.layout))
        return result;
    if (made.layout.flags & SETUP_OWN_MEMORY) {
        /* Each list of offsets ends with the address that the program chose. */
        made.requests = ((const uint64_t *)(&made.layout.sq_off + 1))[-1];
        made.submissions = made.completions = ((const uint64_t *)(&made.layout.cq_off + 1))[-1];
    }
    struct ring *place = NULL;
    FOR_USED(ring, rings, rings_made)
    if (ring->descriptor == made.descriptor)
        place = ring;
    *(place ? place : &rings[rings_made++ % MOST_RINGS]) = made;
    return result;
}

long uring_mmap(struct call *call)
{
    const uint64_t *a = call->arguments;
    long result = mappings_mmap(call);
    FOR_USED(ring, rings, kernel_failed(result) ? 0 : rings_made)
    {
        if (ring->descriptor != (int)a[4] || ring->requests)
            continue;
        if (a[5] == IORING_OFF_SQ_RING)
            ring->submissions = ring->completions = (uint64_t)result;
        if (a[5] == IORING_OFF_SQES)
            ring->requests = (uint64_t)result;
    }
    return result;
}

long uring_munmap(struct call *call)
{
    const uint64_t *a = call->arguments;
    FOR_USED(ring, rings, rings_made)
    if (ring->submissions - a[0] < a[1] || ring->requests - a[0] < a[1])
        *ring = (struct ring){.descriptor = -1};
    return mappings_munmap(call);
}

static uint32_t word_at(uint64_t address)
{
    uint32_t word = 0;
    guest_read(&word, address, sizeof word);
    return word;
}

static void note_timeout(struct thread *thread, uint64_t address)
{
    struct io_uring_sqe request;
    if (!guest_read(&request, address, sizeof request))
        return;
    bool updates =
        request.opcode == IORING_OP_TIMEOUT_REMOVE && request.timeout_flags & IORING_TIMEOUT_UPDATE;
    if (!updates && request.opcode != IORING_OP_TIMEOUT && request.opcode != IORING_OP_LINK_TIMEOUT)
        return;
    struct timeout *timeout = &timeouts[timeouts_made++ % MOST_TIMEOUTS];
    *timeout = (struct timeout){.user_data = updates ? request.addr : request.user_data,
                                .address = updates ? request.addr2 : request.addr};
    bool is_absolute = request.timeout_flags & IORING_TIMEOUT_ABS;
    if (repeatable_read_deadline(thread, timeout->address,
                                 is_absolute ? TIME_ON_EITHER_CLOCK : TIME_FROM_NOW,
                                 &timeout->deadline) ||
        !is_absolute)
        return;
    clockid_t clock = request.timeout_flags & TIMEOUT_ON_CALENDAR     ? CLOCK_REALTIME
                      : request.timeout_flags & TIMEOUT_ON_BOOT_CLOCK ? CLOCK_BOOTTIME
                                                                      : CLOCK_MONOTONIC;
    timeout->real = repeatable_for_kernel(timeout->deadline, clock);
    timeout->request = address + (updates ? offsetof(struct io_uring_sqe, addr2)
                                          : offsetof(struct io_uring_sqe, addr));
    const struct timespec *real = &timeout->real;
    guest_write(timeout->request, &real, sizeof(uint64_t));
}

static void note_timeouts(struct thread *thread, const struct ring *ring)
{
    const struct io_uring_params *layout = &ring->layout;
    uint64_t bytes = sizeof(struct io_uring_sqe) * (layout->flags & SETUP_WIDE_REQUESTS ? 2 : 1);
    uint32_t head = word_at(ring->submissions + layout->sq_off.head);
    uint32_t waiting = word_at(ring->submissions + layout->sq_off.tail) - head;
    for (uint32_t i = 0; i < waiting && i < layout->sq_entries; i++) {
        uint32_t index = (head + i) & (layout->sq_entries - 1);
        if (!(layout->flags & SETUP_NO_INDEX_ARRAY))
            index = word_at(ring->submissions + layout->sq_off.array + index * sizeof index);
        if (index < layout->sq_entries)
            note_timeout(thread, ring->requests + index * bytes);
    }
}

/* The program must not find that a timeout has come before its time. */
static void follow_expired_timeouts(const struct ring *ring)
{
    const struct io_uring_params *layout = &ring->layout;
    uint64_t bytes = sizeof(struct io_uring_cqe) * (layout->flags & SETUP_WIDE_COMPLETIONS ? 2 : 1);
    uint32_t head = word_at(ring->completions + layout->cq_off.head);
    uint32_t waiting = word_at(ring->completions + layout->cq_off.tail) - head;
    for (uint32_t i = 0; i < waiting && i < layout->cq_entries; i++) {
        uint64_t index = (head + i) & (layout->cq_entries - 1);
        struct io_uring_cqe done;
        if (!guest_read(&done, ring->completions + layout->cq_off.cqes + index * bytes,
                        sizeof done) ||
            done.res != -ETIME)
            continue;
        for (unsigned back = 1; back <= timeouts_made && back <= MOST_TIMEOUTS; back++) {
            const struct timeout *timeout = &timeouts[(timeouts_made - back) % MOST_TIMEOUTS];
            if (timeout->user_data == done.user_data) {
                repeatable_skip_to(timeout->deadline);
                break;
            }
        }
    }
}

/* A ring may be named by an index of the kernel's instead of its descriptor, so all are looked at.
 */
static long submit(const struct call *call)
{
    const uint64_t *a = call->arguments;
    unsigned first = timeouts_made;
    FOR_USED(ring, rings, rings_made)
    if (ring->requests && !(ring->layout.flags & IORING_SETUP_SQPOLL))
        note_timeouts(call->thread, ring);
    long result =
        KERNEL(SYS_io_uring_enter, a[0], a[1], 0, a[3] & ~IORING_ENTER_GETEVENTS, a[4], a[5]);
    for (unsigned i = first; i < timeouts_made; i++) {
        const struct timeout *timeout = &timeouts[i % MOST_TIMEOUTS];
        guest_reply(timeout->request, &timeout->address, sizeof timeout->address, 0);
    }
    return result;
}

static bool read_extended(const struct call *call, struct io_uring_getevents_arg *extended)
{
    const uint64_t *a = call->arguments;
    return (a[3] & (IORING_ENTER_EXT_ARG | ENTER_REGISTERED_ARGUMENTS)) == IORING_ENTER_EXT_ARG &&
           a[5] == sizeof *extended && guest_read(extended, a[4], sizeof *extended);
}

uint64_t uring_mask_address(const struct call *call)
{
    const uint64_t *a = call->arguments;
    struct io_uring_getevents_arg extended;
    if (!(a[3] & IORING_ENTER_GETEVENTS))
        return 0;
    return read_extended(call, &extended) ? extended.sigmask
           : a[3] & IORING_ENTER_EXT_ARG  ? 0
                                          : a[4];
}

static long await_completions(const struct call *call)
{
    struct call wait = *call;
    struct io_uring_getevents_arg extended;
    uint64_t deadline = NEVER;
    struct timespec left;
    enum time_base base =
        call->arguments[3] & ENTER_ABSOLUTE_TIME ? TIME_ON_EITHER_CLOCK : TIME_FROM_NOW;
    if (read_extended(call, &extended) && extended.ts &&
        !repeatable_read_deadline(call->thread, extended.ts, base, &deadline)) {
        left = as_timespec(time_left(deadline, repeatable_last_reading()));
        extended.ts = deadline == NEVER ? 0 : (uint64_t)&left;
        wait.arguments[3] &= ~(uint64_t)ENTER_ABSOLUTE_TIME;
        wait.arguments[4] = (uint64_t)&extended;
    }
    wait.arguments[1] = 0;
    uint64_t real_deadline = repeatable_real_time_of(deadline);
    long result = syscalls_pass_blocking(&wait);
    /* With some of the completions that it wanted, the call does not say that time ran out. */
    bool may_lack_some = !result && (uint32_t)wait.arguments[2] > 1;
    if (result == -ETIME || (may_lack_some && repeatable_real_now() >= real_deadline))
        repeatable_skip_to(deadline);
    return result;
}

/* In two steps, so that no other thread runs while requests point at the engine's deadlines. */
long uring_enter(struct call *call)
{
    const uint64_t *a = call->arguments;
    if (!settings.repeatable)
        return syscalls_pass_blocking(call);
    bool waits = a[3] & IORING_ENTER_GETEVENTS;
    long submitted = (uint32_t)a[1] || !waits ? submit(call) : 0;
    long result = waits && submitted == (uint32_t)a[1] ? await_completions(call) : 0;
    FOR_USED(ring, rings, timeouts_made ? rings_made : 0)
    if (ring->requests)
        follow_expired_timeouts(ring);
    return submitted ? submitted : result;
}
