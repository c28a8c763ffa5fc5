/* The break starts after the program, grows far, and gives back zeroes after shrinking. */
#include "guest.h"

extern char end[];

int main(void)
{
    enum {
        GROWTH = 1 << 30
    };
    char *start = sbrk(0);
    CHECK(start >= end);
    CHECK_EQUAL(sbrk(GROWTH), start);
    start[2 * PAGE] = start[GROWTH - 1] = 1;
    CHECK_EQUAL(brk(start), 0);
    CHECK_EQUAL(sbrk(GROWTH), start);
    CHECK_EQUAL(start[2 * PAGE] | start[GROWTH - 1], 0);
    CHECK_EQUAL(syscall(SYS_brk, 1), start + GROWTH);
    CHECK_EQUAL(syscall(SYS_brk, -PAGE), start + GROWTH);
}
