/* Does a little work in functions named own_*, in the way that its argument picks. They make no
 * client request and call no library, so their figures must equal Callgrind's exactly. */
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

/* Valgrind 3.19's headers lack these. */
enum {
    GET_TOOL_NAME = 0x1004,
    CACHEGRIND_START = 0x43470000,
    CACHEGRIND_STOP
};

static volatile long cells[512];

static void own_leaf(int rounds)
{
    for (int i = 0; i < rounds; i++)
        cells[i % 512] = cells[(i + 64) % 512] + (i % 3 ? i : -i);
}

static void own_middle(int rounds)
{
    own_leaf(rounds);
    own_leaf(2 * rounds);
}

static void own_outer(int rounds)
{
    own_middle(rounds);
    own_leaf(5);
}

static void own_recursive(int depth)
{
    own_leaf(depth);
    if (depth > 1)
        own_recursive(depth - 1);
}

static void own_pong(int depth);

static void own_ping(int depth)
{
    if (depth > 0)
        own_pong(depth - 1);
}

static void own_pong(int depth)
{
    own_leaf(3);
    own_ping(depth);
}

static void own_atomic(void)
{
    for (int i = 0; i < 7; i++)
        __sync_val_compare_and_swap(&cells[0], i, i + 1);
}

static void *own_thread(void *rounds)
{
    own_outer((int)(long)rounds);
    return NULL;
}

/* Named as gungraun's wrapper is, once demangled. */
static void benchmark(void) __asm__("_ZN5bench22__gungraun_wrapper_mod3fib17h0123456789abcdefE");
static void benchmark(void)
{
    own_outer(100);
}

static void plain(void)
{
    own_leaf(10);
    own_outer(20);
    own_recursive(5);
    own_ping(4);
    own_outer(30);
    own_atomic();
    benchmark();
}

static void requests(void)
{
    own_leaf(10);
    CALLGRIND_ZERO_STATS;
    own_middle(20);
    CALLGRIND_DUMP_STATS;
    CALLGRIND_TOGGLE_COLLECT;
    own_recursive(3);
    CALLGRIND_TOGGLE_COLLECT;
    own_outer(30);
    CALLGRIND_DUMP_STATS_AT("second part");
    CALLGRIND_STOP_INSTRUMENTATION;
    own_ping(3);
    CALLGRIND_START_INSTRUMENTATION;
    own_leaf(40);
}

static void monitor_commands(void)
{
    static const char *const commands[] = {
        "zero",
        "dump",
        "dump second part",
        "instrumentation off",
        "instrumentation on",
        "dumpy",
        " z",
        "dump third",
        "inst off",
        "i on",
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        own_outer(10 + (int)i);
        bool unknown = VALGRIND_MONITOR_COMMAND(commands[i]);
        own_leaf(unknown ? 100 : 1);
    }
}

#define PRINT_BOTH_WAYS(...) (printf(__VA_ARGS__), VALGRIND_PRINTF(__VA_ARGS__))

/* Valgrind's own printf gets these wrong. */
static void formats_of_c(void)
{
    PRINT_BOTH_WAYS("%+d|% d|%05d|%.3d|%6.3d|%.0d|%i|%*d|\n", 1, 2, -3, 4, -5, 0, INT_MIN, -4, 7);
    PRINT_BOTH_WAYS("%.2s|%-6.*s|%2s|%.0s|%3c|%-3c|\n", "abc", 3, "defg", "hij", "k", 'l', 'm');
    PRINT_BOTH_WAYS("%hhd|%hu|%jd|%td|%#8x|%#X|%#x|\n", 200, 70000, LONG_MIN, -1L, 42, 42, 0);
    PRINT_BOTH_WAYS("%08.2f|%+.0f|%.0f|%.2f|%f|%.30f|%f|%f|%f|%f|%d\n", -1.5, 0.5, 1.5, 9.999,
                    1e300, 0.1, 5e-324, -0.0, 1 / 0.0, 1234.5678, 7);
}

static void formats_of_valgrind(void)
{
    VALGRIND_PRINTF("%5d|%-5d|%05d|%*d|%-*d|%u|%%|%c\n", -1, 2, 3, 4, 5, 6, 7, -1, 'c');
    VALGRIND_PRINTF("%x|%lX|%#x|%o|%#o|%p|%p\n", 171, 1UL << 47 | 171, 42, 8, 8, (void *)171, NULL);
    VALGRIND_PRINTF("%6s|%-6s|%*s|%s\n", "ab", "cd", 4, "e", getenv("no such variable"));
    VALGRIND_PRINTF("%'d|%'lu|%zu|%lld\n", -123456, 1234567890123UL, (size_t)1 << 40, -1LL);
    VALGRIND_PRINTF("%f|%8.3f|%-8.1f|%d\n", 1.5, -3.14159, 2.25, VALGRIND_PRINTF("%5d\n", 1));
    for (int i = 0; i < 3; i++) {
        unsigned id = VALGRIND_STACK_REGISTER(&cells[0], &cells[100]);
        VALGRIND_PRINTF("stack %u\n", id);
        VALGRIND_STACK_DEREGISTER(id);
    }
}

static void tool_name(void)
{
    for (int capacity = 0; capacity <= 12; capacity += 4) {
        char name[16] = "untouched";
        long bytes = VALGRIND_DO_CLIENT_REQUEST_EXPR(0, GET_TOOL_NAME, name, capacity, 0, 0, 0);
        printf("%ld %s\n", bytes, name);
    }
}

/* As CodSpeed's libraries do. */
static void measured_sections(void)
{
    for (int i = 1; RUNNING_ON_VALGRIND && i <= 2; i++) {
        own_recursive(4);
        CALLGRIND_ZERO_STATS;
        CALLGRIND_START_INSTRUMENTATION;
        own_outer(100 * i);
        CALLGRIND_STOP_INSTRUMENTATION;
        CALLGRIND_DUMP_STATS_AT(i == 1 ? "bench.rs::first" : "bench.rs::second");
    }
}

static void cachegrind_section(void)
{
    own_recursive(4);
    VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_START, 0, 0, 0, 0, 0);
    own_outer(100);
    VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_STOP, 0, 0, 0, 0, 0);
    own_ping(3);
}

static void threads(void)
{
    for (long rounds = 10; rounds <= 20; rounds += 10) {
        pthread_t thread;
        pthread_create(&thread, NULL, own_thread, (void *)rounds);
        pthread_join(thread, NULL);
    }
    own_leaf(7);
}

static void forks(void)
{
    own_leaf(10);
    if (fork() == 0) {
        own_middle(20);
        exit(0);
    }
    wait(NULL);
    own_recursive(3);
}

/* Sleeps in read() before each piece of work, until a line comes. */
static void serves(void)
{
    char line[16];
    for (int rounds = 10; puts("ready"), fflush(stdout), fgets(line, sizeof line, stdin);
         rounds += 10)
        own_leaf(rounds);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "plain";
    if (strcmp(way, "plain") == 0)
        plain();
    if (strcmp(way, "requests") == 0)
        requests();
    if (strcmp(way, "monitor_commands") == 0)
        monitor_commands();
    if (strcmp(way, "formats_of_c") == 0)
        formats_of_c();
    if (strcmp(way, "formats_of_valgrind") == 0)
        formats_of_valgrind();
    if (strcmp(way, "tool_name") == 0)
        tool_name();
    if (strcmp(way, "sections") == 0)
        measured_sections();
    if (strcmp(way, "cachegrind") == 0)
        cachegrind_section();
    if (strcmp(way, "threads") == 0)
        threads();
    if (strcmp(way, "forks") == 0)
        forks();
    if (strcmp(way, "serves") == 0)
        serves();
    if (strcmp(way, "prints") == 0) {
        VALGRIND_PRINTF("%d and %s\nhalf", (int)RUNNING_ON_VALGRIND, "text");
        VALGRIND_PRINTF(" a line\n");
    }
    if (strcmp(way, "execs") == 0) {
        own_ping(2);
        execl(argv[0], argv[0], "plain", NULL);
    }
    if (strcmp(way, "aborts") == 0) {
        own_leaf(10);
        abort();
    }
    return strcmp(way, "fails") == 0 ? 7 : 0;
}
