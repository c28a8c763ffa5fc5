/* What the self-checking guests share. A guest exits 0 when all is as the kernel promises, 1 with
 * the failed check on standard error, or 77 when this machine lacks what it needs. */
#ifndef GUEST_H
#define GUEST_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal((long)(actual), (long)(expected), #actual, __FILE__, __LINE__)
#define CHECK_FAILS(call, error) (CHECK_EQUAL(call, -1), CHECK_EQUAL(errno, error))
#define MACHINE(context) (((ucontext_t *)(context))->uc_mcontext)
#define NOINLINE __attribute__((noipa))
#define ASSEMBLY(...) __asm__(".pushsection .text\n" __VA_ARGS__ "\n.popsection")

#ifdef __x86_64__
#define BY_PROCESSOR(x86, aarch64) x86
#define REGISTER(context, name) (MACHINE(context).gregs[REG_##name])
#else
#define BY_PROCESSOR(x86, aarch64) aarch64
#endif
#define PC(context) BY_PROCESSOR(REGISTER(context, RIP), *(long *)&MACHINE(context).pc)
#define SP(context) BY_PROCESSOR(REGISTER(context, RSP), *(long *)&MACHINE(context).sp)
#define PAGE BY_PROCESSOR(4096, getpagesize())

enum {
    FUNCTION_BYTES = BY_PROCESSOR(6, 12),
    READ_WRITE = PROT_READ | PROT_WRITE,
    READ_EXECUTE = PROT_READ | PROT_EXEC,
    READ_WRITE_EXECUTE = READ_WRITE | PROT_EXEC,
    ARITHMETIC_FLAGS = 0x8d5,
    DIRECTION_FLAG = 0x400
};

static inline void check_equal(long actual, long expected, const char *text, const char *file,
                               int line)
{
    if (actual == expected)
        return;
    dprintf(2, "%s:%d: %s is %ld (%#lx), not %ld (%#lx); errno %d\n", file, line, text, actual,
            actual, expected, expected, errno);
    _exit(1);
}

static inline void require(bool available)
{
    if (!available)
        _exit(77);
}

static inline size_t read_file(const char *path, char *buffer, size_t size)
{
    FILE *file = fopen(path, "r");
    CHECK(file);
    size_t length = fread(buffer, 1, size - 1, file);
    buffer[length] = '\0';
    fclose(file);
    return length;
}

/* Asks the kernel, because CPUID may be a model. The name has a space on each side. */
static inline bool cpu_has(const char *feature)
{
    static char text[8192];
    read_file("/proc/cpuinfo", text, sizeof text);
    return strstr(text, feature) != NULL;
}

static inline void on_signal(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK_EQUAL(sigaction(number, &action, NULL), 0);
}

static inline sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void change_mask(int how, int number)
{
    sigset_t set = set_of(number);
    CHECK_EQUAL(pthread_sigmask(how, &set, NULL), 0);
}

static inline bool is_blocked(int number)
{
    sigset_t set;
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

/* Sends SIGALRM at this interval; 0 stops it. */
static inline void tick_every(long microseconds)
{
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    CHECK_EQUAL(setitimer(ITIMER_REAL, &timer, NULL), 0);
}

static inline char *map_pages(size_t count, int protection)
{
    void *pages = mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return (char *)pages;
}

static inline void use_alternate_stack(void *base, size_t size, int flags)
{
    stack_t stack = {base, flags, size};
    CHECK_EQUAL(sigaltstack(&stack, NULL), 0);
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, function, argument), 0);
    return thread;
}

static inline void *join_thread(pthread_t thread)
{
    void *result;
    CHECK_EQUAL(pthread_join(thread, &result), 0);
    return result;
}

/* The child's exit status, or minus the signal that ended it. */
static inline int wait_for(pid_t child)
{
    int status;
    CHECK_EQUAL(waitpid(child, &status, __WALL), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* x86 needs nothing of the kind. */
static inline void announce_code(const volatile void *code, size_t bytes)
{
    __builtin___clear_cache((char *)code, (char *)code + bytes);
}

/* Writes the FUNCTION_BYTES of a function that returns the value. */
static inline void write_function(char *code, int32_t value)
{
#ifdef __x86_64__
    code[0] = (char)0xb8;
    memcpy(code + 1, &value, 4);
    code[5] = (char)0xc3;
#else
    const uint32_t words[] = {0x52800000 | ((uint32_t)value & 0xffff) << 5,
                              0x72a00000 | (uint32_t)value >> 16 << 5, 0xd65f03c0};
    memcpy(code, words, sizeof words);
#endif
    announce_code(code, FUNCTION_BYTES);
}

/* A counter that the processor itself advances. */
static inline uint64_t read_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

static inline int call_code(const void *code)
{
    __asm__ volatile("" ::: "memory");
    return ((int (*)(void))code)();
}

#endif
