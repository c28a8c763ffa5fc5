/* One function reads many data by turns. With an argument it ends by SIGKILL: `at_once` between
 * system calls, or `busy` in the middle of a loop. */
#include "known.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    VISITS = 20000,
    LARGE_BYTES = 5000
};

static long first[2], second[2];

/* A variable between two words that have no symbol. */
extern const volatile long island[];
__asm__(".pushsection .data; .balign 64; .quad 0; .type island, %object; .size island, 8\n"
        "island: .quad 0, 0; .popsection");

static APART long visit(const volatile long *pair)
{
    return pair[0] + pair[1];
}

static APART long read_around(const volatile long *middle)
{
    return middle[-1] + middle[0] + middle[1];
}

#define MAKER(name, bytes)                                                                         \
    static APART long *name(void)                                                                  \
    {                                                                                              \
        long *block = malloc(bytes);                                                               \
        KEEP(block);                                                                               \
        return block;                                                                              \
    }

MAKER(small, 16)
MAKER(other_small, 16)
MAKER(large, LARGE_BYTES)
MAKER(reused, LARGE_BYTES)

static void die_busy(void)
{
    timer_t timer;
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 50000000}, NULL);
    for (;;)
        read_around(island);
}

int main(int argc, char **argv)
{
    long *mapped = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long *all[] = {small(), other_small(), large(), first, second, mapped};
    for (int round = 0; round < VISITS; round++) {
        for (size_t i = 0; i < sizeof all / sizeof *all; i++)
            visit(all[i]);
        read_around(island);
    }
    free(all[2]);
    long *tenant = reused();
    for (int round = 0; round < VISITS; round++)
        visit(tenant);
    if (argc > 1 && argv[1][0] == 'b')
        die_busy();
    return argc > 1 ? kill(getpid(), SIGKILL) : 0;
}
