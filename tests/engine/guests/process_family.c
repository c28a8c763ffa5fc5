/* Processes that wait for each other in every usual way. With an argument, they also print what
 * depends on how they were scheduled. */
#include "guest.h"

#include <poll.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
    BYTES = 700001,
    CHILDREN = 5
};

static unsigned char data[BYTES];
static bool tells;
static volatile long signals_seen;
static struct {
    sem_t there, back;
    volatile long flag, order;
} *shared;

static void tell(const char *what, long number)
{
    if (tells)
        dprintf(1, "%s %ld\n", what, number);
}

static void work(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}

static long nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void count_signal(int number, siginfo_t *info, void *context)
{
    signals_seen++;
}

static long write_all(int way, int descriptor)
{
    struct iovec pieces[] = {{data, 5}, {data, 0}, {data + 5, 300000}, {data + 300005, 399996}};
    return way == 0   ? write(descriptor, data, BYTES)
           : way == 1 ? writev(descriptor, pieces, 4)
           : way == 2 ? send(descriptor, data, BYTES, MSG_NOSIGNAL)
                      : sendmsg(descriptor, &(struct msghdr){NULL, 0, pieces, 4}, 0);
}

/* One call writes far more than fits. */
static void stream(bool is_socket, int way)
{
    int ends[2];
    CHECK_EQUAL(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends), 0);
    pid_t child = fork();
    if (!child)
        _exit(write_all(way, ends[1]) != BYTES);
    close(ends[1]);
    unsigned char got[50000];
    long total = 0, reads = 0;
    for (long bytes; (bytes = read(ends[0], got, sizeof got)) > 0; total += bytes, reads++)
        CHECK(total + bytes <= BYTES && memcmp(got, data + total, bytes) == 0);
    CHECK_EQUAL(total, BYTES);
    CHECK_EQUAL(wait_for(child), 0);
    close(ends[0]);
    tell("reads", reads);
}

/* poll says that there is no room well before a write would wait. */
static void fill_without_reader(bool is_socket)
{
    int ends[2];
    CHECK_EQUAL(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends), 0);
    long bytes = is_socket ? 100 << 10 : fcntl(ends[1], F_GETPIPE_SZ);
    long step = is_socket ? 10 << 10 : 512;
    pid_t child = fork();
    for (; !child && bytes; bytes -= step)
        CHECK_EQUAL(write(ends[1], data, step), step);
    if (!child)
        _exit(0);
    CHECK_EQUAL(wait_for(child), 0);
}

static void reader_leaves(void)
{
    int ends[2];
    CHECK_EQUAL(pipe(ends), 0);
    pid_t child = fork();
    for (close(ends[!!child]); !child;)
        write_all(0, ends[1]);
    CHECK_EQUAL(read(ends[0], &(char){0}, 1), 1);
    close(ends[0]);
    CHECK_EQUAL(wait_for(child), -SIGPIPE);
}

static void ends_in_any_order(void)
{
    on_signal(SIGCHLD, count_signal, SA_RESTART);
    for (int i = 0; i < CHILDREN; i++) {
        if (fork())
            continue;
        work(i * 7 % CHILDREN * 3000000L);
        usleep(i * 3 % CHILDREN * 500);
        _exit(i);
    }
    for (int i = 0; i < CHILDREN; i++) {
        siginfo_t info;
        CHECK_EQUAL(waitid(P_ALL, 0, &info, WEXITED), 0);
        tell("ended", info.si_status);
    }
    tell("signals", signals_seen);
    signal(SIGCHLD, SIG_DFL);
}

static void shared_memory(void)
{
    sem_init(&shared->there, 1, 0);
    sem_init(&shared->back, 1, 0);
    pid_t child = fork();
    for (int i = 0; i < 20; i++) {
        CHECK_EQUAL(child ? sem_post(&shared->there) : sem_wait(&shared->there), 0);
        CHECK_EQUAL(child ? sem_wait(&shared->back) : sem_post(&shared->back), 0);
    }
    long spins = 0;
    while (!child && !shared->flag)
        spins++;
    if (!child) {
        tell("spins", spins);
        _exit(0);
    }
    shared->flag = 1;
    for (; !waitpid(child, NULL, WNOHANG); spins++)
        sched_yield();
    tell("looks", spins);
}

static void file_lock(void)
{
    int file = open("/proc/self/exe", O_RDONLY);
    CHECK_EQUAL(flock(file, LOCK_EX), 0);
    pid_t child = fork();
    if (!child)
        _exit(flock(open("/proc/self/exe", O_RDONLY), LOCK_EX) || !shared->order);
    usleep(2000);
    shared->order = 1;
    flock(file, LOCK_UN);
    CHECK_EQUAL(wait_for(child), 0);
}

static void *keep_busy(void *unused)
{
    while (shared->flag)
        work(1000);
    return unused;
}

/* The clock goes on through the exec, and a thread runs meanwhile. */
static void spawn_beside_thread(void)
{
    char before[32];
    pthread_t thread = start_thread(keep_busy, NULL);
    snprintf(before, sizeof before, "%ld", nanoseconds());
    char *words[] = {"process_family", "after", before, NULL};
    pid_t child;
    CHECK_EQUAL(posix_spawn(&child, "/nowhere", NULL, NULL, words, environ), ENOENT);
    CHECK_EQUAL(posix_spawn(&child, "/proc/self/exe", NULL, NULL, words, environ), 0);
    CHECK_EQUAL(wait_for(child), 0);
    shared->flag = 0;
    join_thread(thread);
}

static void signalled_child(int number)
{
    pid_t child = fork();
    while (!child)
        pause();
    CHECK_EQUAL(poll(NULL, 0, 2), 0);
    char path[32], line[2000];
    snprintf(path, sizeof path, "/proc/%d/stat", child);
    read_file(path, line, sizeof line);
    CHECK_EQUAL(atoi(line), child);
    tell(line, number);
    kill(child, number);
    CHECK_EQUAL(wait_for(child), -number);
}

int main(int count, char **words)
{
    if (count > 2)
        return nanoseconds() < atol(words[2]);
    tells = count > 1;
    shared = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    signal(SIGPIPE, SIG_DFL);
    for (long i = 0; i < BYTES; i++)
        data[i] = i % 251;
    for (int i = 0; i < 6; i++)
        stream(i > 1, i > 1 ? i - 2 : i);
    fill_without_reader(false);
    fill_without_reader(true);
    reader_leaves();
    ends_in_any_order();
    shared_memory();
    file_lock();
    spawn_beside_thread();
    signalled_child(SIGTERM);
    signalled_child(SIGKILL);
    tell("time", nanoseconds());
}
