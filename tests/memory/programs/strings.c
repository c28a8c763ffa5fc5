/* Long string moves, which faults and a timer cut short. For x86-64. */
#include "known.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

enum {
    PAGE_BYTES = 4096,
    BYTES = 65536
};

static char *target;

static struct {
    char before[5], from[3000], to[3000], after[5];
} pair;

/* NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes there. */
APART static void shift_bytes(char *to, const char *from, long count)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

APART static char *make_source(void)
{
    char *source = malloc(BYTES);
    KEEP(source);
    return source;
}

static void repair(int number)
{
    if (number == SIGSEGV)
        mprotect(target, BYTES, PROT_READ | PROT_WRITE);
}

int main(void)
{
    char *source = make_source();
    target = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, repair);
    signal(SIGALRM, repair);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    for (long i = 0; i < 200; i++) {
        mprotect(target + i % 16 * PAGE_BYTES, PAGE_BYTES, PROT_READ);
        shift_bytes(target, source, BYTES);
    }
    shift_bytes(pair.to, pair.from, sizeof pair.to);
    free(source);
}
