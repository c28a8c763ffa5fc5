#include "engine/linux/repeatable.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/polls.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <sys/uio.h>

enum {
    START_OF_2026 = 1767225600,
    UPTIME_SECONDS = 1000,
    /* So that a loop which watches the clock ends, also where no instructions are counted. */
    NANOSECONDS_PER_READING = 100,
    DEVICE_RANDOM = 0x108,
    DEVICE_URANDOM = 0x109,
};

static uint64_t worked, skipped, random_state;

uint64_t repeatable_now(struct thread *thread)
{
    worked +=
        thread->track.instructions_run - thread->instructions_on_clock + NANOSECONDS_PER_READING;
    thread->instructions_on_clock = thread->track.instructions_run;
    return worked + skipped;
}

uint64_t repeatable_last_reading(void)
{
    return worked + skipped;
}

uint64_t repeatable_work(void)
{
    return worked;
}

uint64_t repeatable_uptime_seconds(void)
{
    return UPTIME_SECONDS + (worked + skipped) / NANOSECONDS_PER_SECOND;
}

uint64_t repeatable_boot_time(void)
{
    return START_OF_2026 - UPTIME_SECONDS;
}

void repeatable_skip_to(uint64_t time)
{
    if (time > worked + skipped && time != NEVER)
        skipped = time - worked;
}

uint64_t repeatable_real_now(void)
{
    return kernel_nanoseconds(CLOCK_MONOTONIC);
}

uint64_t repeatable_real_time_of(uint64_t time)
{
    return time == NEVER ? NEVER : repeatable_real_now() + time_left(time, worked + skipped);
}

struct timespec repeatable_for_kernel(uint64_t deadline, clockid_t clock)
{
    return as_timespec(deadline == NEVER
                           ? NEVER
                           : kernel_nanoseconds(clock) + time_left(deadline, worked + skipped));
}

enum time_base repeatable_base_of(clockid_t clock)
{
    bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return is_calendar ? TIME_CALENDAR : TIME_MONOTONIC;
}

/* What a clock showed at the start. */
static uint64_t origin_of(enum time_base base)
{
    return (base == TIME_CALENDAR ? START_OF_2026 : UPTIME_SECONDS) * NANOSECONDS_PER_SECOND;
}

long repeatable_deadline(struct thread *thread, struct timespec time, enum time_base base,
                         uint64_t *deadline)
{
    const time_t far_seconds = 1LL << 33;
    if (time.tv_sec < 0 || (uint64_t)time.tv_nsec >= NANOSECONDS_PER_SECOND)
        return -EINVAL;
    if (base == TIME_ON_EITHER_CLOCK)
        base = time.tv_sec > START_OF_2026 / 2 ? TIME_CALENDAR : TIME_MONOTONIC;
    uint64_t now = repeatable_now(thread);
    *deadline = time.tv_sec >= far_seconds ? NEVER
                : base == TIME_FROM_NOW    ? now + nanoseconds_in(time)
                                           : time_left(nanoseconds_in(time), origin_of(base));
    return 0;
}

long repeatable_read_deadline(struct thread *thread, uint64_t address, enum time_base base,
                              uint64_t *deadline)
{
    struct timespec time;
    *deadline = NEVER;
    if (!address)
        return 0;
    return guest_read(&time, address, sizeof time)
               ? repeatable_deadline(thread, time, base, deadline)
               : -EFAULT;
}

long repeatable_clock(struct call *call)
{
    const uint64_t *a = call->arguments;
    /* The kernel checks the arguments, and fills in the time zone. */
    long result = KERNEL(call->number, a[0], a[1]);
    if (kernel_failed(result))
        return result;
    clockid_t clock = call->number == SYS_clock_gettime ? (clockid_t)a[0] : CLOCK_REALTIME;
    uint64_t time = repeatable_now(call->thread) + origin_of(repeatable_base_of(clock));
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        time = worked;
    else if (clock == CLOCK_MONOTONIC)
        session->virtual_time = time;
    struct timeval coarse = as_timeval(time);
    struct timespec fine = as_timespec(time);
#ifdef SYS_time
    if (call->number == SYS_time)
        return guest_reply(a[0], &fine.tv_sec, sizeof fine.tv_sec, fine.tv_sec);
#endif
    return call->number == SYS_gettimeofday ? guest_reply(a[0], &coarse, sizeof coarse, 0)
                                            : guest_reply(a[1], &fine, sizeof fine, 0);
}

/* A time that was worked out from the virtual clock must never reach the machine's. */
long repeatable_set_clock(struct call *call)
{
    bool adjusts = call->number == SYS_adjtimex || call->number == SYS_clock_adjtime;
    uint32_t changes = 0;
    if (adjusts)
        guest_read(&changes, call->arguments[call->number == SYS_clock_adjtime], sizeof changes);
    return adjusts && !changes ? syscalls_pass(call) : -EPERM;
}

long repeatable_usage(struct call *call)
{
    const uint64_t *a = call->arguments;
    long result = KERNEL(call->number, a[0], a[1]);
    if (kernel_failed(result))
        return result;
    uint64_t time = repeatable_now(call->thread) + origin_of(TIME_MONOTONIC);
    struct tms ticks = {.tms_utime = (clock_t)(worked / NANOSECONDS_PER_TICK)};
    struct rusage usage = {.ru_utime = as_timeval((int)a[0] == RUSAGE_CHILDREN ? 0 : worked)};
    return call->number == SYS_times
               ? guest_reply(a[0], &ticks, sizeof ticks, (long)(time / NANOSECONDS_PER_TICK))
               : guest_reply(a[1], &usage, sizeof usage, 0);
}

long repeatable_wait_for_child(struct call *call)
{
    static const struct rusage nothing;
    long result = polls_for_child(call);
    uint64_t usage = call->arguments[call->number == SYS_wait4 ? 3 : 4];
    return result < 0 ? result : guest_reply(usage, &nothing, sizeof nothing, result);
}

long repeatable_cpu(struct call *call)
{
    const uint32_t first = 0;
    return guest_reply(call->arguments[0], &first, sizeof first,
                       guest_reply(call->arguments[1], &first, sizeof first, 0));
}

/* SplitMix64. */
uint64_t repeatable_random(void)
{
    uint64_t value = random_state += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

uint64_t repeatable_next_seed(void)
{
    return settings.repeatable ? repeatable_random() : 0;
}

void repeatable_seed(uint64_t seed)
{
    random_state += seed;
}

bool repeatable_fill(uint64_t address, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        uint64_t value = repeatable_random();
        if (!guest_write(address + done, &value,
                         bytes - done < sizeof value ? bytes - done : sizeof value))
            return false;
    }
    return true;
}

long repeatable_getrandom(struct call *call)
{
    long got = syscalls_pass(call);
    if (got > 0 && settings.fixed_random)
        repeatable_fill(call->arguments[0], (size_t)got);
    return got;
}

long repeatable_read(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct stat status = {0};
    KERNEL(SYS_fstat, a[0], &status);
    if (!S_ISCHR(status.st_mode) ||
        (status.st_rdev != DEVICE_RANDOM && status.st_rdev != DEVICE_URANDOM))
        return S_ISREG(status.st_mode) || !settings.repeatable ? syscalls_pass(call)
                                                               : polls_for_input(call);
    bool is_scattered = call->number != SYS_read && call->number != SYS_pread64;
    long got = syscalls_pass(call);
    struct iovec piece = {(void *)a[1], a[2]};
    for (size_t left = got > 0 ? (size_t)got : 0, i = 0; left; i++) {
        if (is_scattered && !guest_read(&piece, a[1] + i * sizeof piece, sizeof piece))
            break;
        size_t bytes = piece.iov_len < left ? piece.iov_len : left;
        repeatable_fill((uint64_t)piece.iov_base, bytes);
        left -= bytes;
    }
    return got;
}
