/* Whatever takes a deadline waits until the program's own clock has reached it. */
#include "guest.h"

#include <linux/futex.h>
#include <linux/io_uring.h>
#include <mqueue.h>
#include <poll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "parts/uring.h"

static const struct timespec delay = {0, 20000000};
static struct timespec deadline;
static clockid_t clock_id;

static void start(clockid_t clock)
{
    clock_gettime(clock_id = clock, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + delay.tv_nsec) / 1000000000;
    deadline.tv_nsec = (deadline.tv_nsec + delay.tv_nsec) % 1000000000;
}

static bool is_due(void)
{
    struct timespec now;
    clock_gettime(clock_id, &now);
    return (now.tv_sec - deadline.tv_sec) * 1000000000 + now.tv_nsec - deadline.tv_nsec >= 0;
}

static void timer_descriptor(clockid_t clock, int flags)
{
    int timer = timerfd_create(clock, 0);
    start(clock);
    CHECK_EQUAL(
        timerfd_settime(timer, flags, &(struct itimerspec){{0}, flags ? deadline : delay}, 0), 0);
    uint64_t ticks;
    CHECK_EQUAL(read(timer, &ticks, sizeof ticks), sizeof ticks);
    CHECK(is_due() && ticks == 1);
    close(timer);
}

static void posix_timer(clockid_t clock)
{
    timer_t timer;
    sigset_t alarms = set_of(SIGALRM);
    CHECK_EQUAL(timer_create(clock, NULL, &timer), 0);
    start(clock);
    CHECK_EQUAL(timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){{0}, deadline}, NULL), 0);
    CHECK_EQUAL(sigwaitinfo(&alarms, NULL), SIGALRM);
    CHECK(is_due());
    start(clock);
    CHECK_FAILS(sigtimedwait(&alarms, NULL, &delay), EAGAIN);
    CHECK(is_due());
    CHECK_EQUAL(timer_delete(timer), 0);
}

static void futexes(clockid_t clock)
{
    uint32_t word = 0;
    const uint64_t list[] = {0, (uint64_t)&word, 2 | FUTEX_PRIVATE_FLAG};
    start(clock);
    CHECK_EQUAL(syscall(449, list, 1, 0, &deadline, clock), -1);
    CHECK(errno == ENOSYS || (errno == ETIMEDOUT && is_due()));
    start(clock);
    CHECK_EQUAL(syscall(455, &word, 0L, (long)UINT32_MAX, list[2], &deadline, clock), -1);
    CHECK(errno == ENOSYS || (errno == ETIMEDOUT && is_due()));
}

static void ring(clockid_t clock)
{
    struct ring ring;
    if (!ring_open(&ring))
        return;
    start(clock);
    struct io_uring_sqe *request = ring_add(&ring, IORING_OP_TIMEOUT);
    request->addr = (uint64_t)&deadline;
    request->len = 1;
    request->timeout_flags =
        IORING_TIMEOUT_ABS | (clock == CLOCK_REALTIME ? IORING_TIMEOUT_REALTIME : 0);
    CHECK_EQUAL(syscall(SYS_io_uring_enter, ring.descriptor, 1, 1, IORING_ENTER_GETEVENTS, 0, 0),
                1);
    CHECK_EQUAL(ring.completions[0].res, -ETIME);
    CHECK(is_due() && request->addr == (uint64_t)&deadline);
    start(clock);
    struct io_uring_getevents_arg limit = {.ts = (uint64_t)&delay};
    syscall(SYS_io_uring_enter, ring.descriptor, 0, 2,
            IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &limit, sizeof limit);
    CHECK(is_due());
}

static void others(void)
{
    char name[64], byte;
    snprintf(name, sizeof name, "/deadlines-%d-%p", getpid(), (void *)name);
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT, 0600, &(struct mq_attr){0, 1, 1, 0});
    mq_unlink(name);
    start(CLOCK_REALTIME);
    CHECK(queue < 0 || (mq_timedreceive(queue, &byte, 1, NULL, &deadline) < 0 && is_due()));

    int semaphore = semget(IPC_PRIVATE, 1, 0600);
    start(CLOCK_MONOTONIC);
    bool timed_out = semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &delay) < 0 && is_due();
    semctl(semaphore, 0, IPC_RMID);
    CHECK(timed_out);

    int pair[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    struct timeval limit = {0, delay.tv_nsec / 1000};
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 2 * limit.tv_usec},
               sizeof limit);
    start(CLOCK_MONOTONIC);
    CHECK_FAILS(read(pair[0], &byte, 1), EAGAIN);
    CHECK(is_due());
    start(CLOCK_MONOTONIC);
    CHECK_EQUAL(select(0, NULL, NULL, NULL, &limit), 0);
    CHECK(is_due() && !limit.tv_usec);
}

static void all(void)
{
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
        timer_descriptor(clock, 0);
        timer_descriptor(clock, TFD_TIMER_ABSTIME);
        posix_timer(clock);
        futexes(clock);
        ring(clock);
    }
    others();
}

static pthread_mutex_t inheriting;

static void *hold_and_sleep(void *barrier)
{
    pthread_mutex_lock(&inheriting);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    pthread_mutex_unlock(&inheriting);
    return NULL;
}

int main(void)
{
    change_mask(SIG_BLOCK, SIGALRM);
    all();

    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &kind);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread(hold_and_sleep, &barrier);
    pthread_barrier_wait(&barrier);
    all();
    start(CLOCK_REALTIME);
    CHECK_EQUAL(pthread_mutex_timedlock(&inheriting, &deadline), ETIMEDOUT);
    CHECK(is_due());
    pthread_barrier_wait(&barrier);
    CHECK_EQUAL(pthread_mutex_lock(&inheriting), 0);
    CHECK_EQUAL(pthread_mutex_unlock(&inheriting), 0);
}
