/* Loops of ROUNDS rounds that are each slow for one reason. With an argument they also run in a
 * thread and in a child. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum {
    ROUNDS = 20000,
    LINES = 1 << 16
};

static struct line {
    _Alignas(64) struct line *next;
} lines[LINES], *order[LINES];

APART static void multiply(long rounds)
{
    for (uint64_t x = 3; rounds; rounds--) {
        __asm__ volatile("" : "+r"(x));
        x *= x;
        __asm__ volatile("" : "+r"(x));
        x *= x;
    }
}

APART static void once(void)
{
    multiply(ROUNDS);
}

APART static void thrice(void)
{
    multiply(3 * ROUNDS);
}

APART static void toss(void)
{
    uint64_t state = 1;
    for (int i = 0; i < ROUNDS; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        if (state >> 63)
            __asm__ volatile("nop");
    }
}

APART static void leap(void)
{
    static void *const places[] = {&&here, &&there};
    uint64_t state = 1;
    for (int i = 0; i < ROUNDS; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        goto *places[state >> 63];
    here:
        __asm__ volatile("nop");
    there:
        __asm__ volatile("");
    }
}

APART static void link_lines(void)
{
    for (uint32_t i = 0, at = 0; i < LINES; i++, at = (at * 1664525 + 1013904223) % LINES)
        order[i] = &lines[at];
    for (int i = 0; i < LINES; i++)
        order[i]->next = order[(i + 1) % LINES];
}

APART static void chase(void)
{
    struct line *volatile *at = &order[0]->next;
    for (int i = 0; i < ROUNDS; i++)
        at = &(*at)->next;
}

APART static void chase_prefetched(void)
{
    struct line *volatile *at = &order[ROUNDS]->next;
    for (int i = ROUNDS; i < 2 * ROUNDS; i++) {
        __builtin_prefetch(order[i + 32]);
        at = &(*at)->next;
    }
}

APART static void fill(void)
{
#ifdef __x86_64__
    static char bytes[4096];
    for (int i = 0; i < 20; i++) {
        void *to = bytes;
        long count = sizeof bytes;
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
    }
#endif
}

static void *in_thread(void *unused)
{
    once();
    return unused;
}

int main(int argc, char **argv)
{
    once();
    thrice();
    toss();
    leap();
    link_lines();
    chase();
    chase_prefetched();
    fill();
    if (argc > 1) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, argv);
        pthread_join(thread, NULL);
        if (fork() == 0)
            once();
        wait(NULL);
    }
    return 0;
}
