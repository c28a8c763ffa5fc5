/* A handler repairs the page and the instruction runs again, once; rep resumes where it was. */
#include "../guest.h"

static volatile int faults;
static volatile long count_at_fault;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_code, SEGV_ACCERR);
    mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, READ_WRITE);
    count_at_fault = REGISTER(context, RCX);
    faults++;
}

int main(void)
{
    static char source[2 * PAGE];
    volatile int *counter = (int *)map_pages(1, PROT_READ);
    on_signal(SIGSEGV, handler, 0);
    __asm__ volatile("stc; adcl $1, %0" : "+m"(*counter));
    CHECK_EQUAL(*counter, 2);

    char *pages = map_pages(2, READ_WRITE), *to = pages, *from = source;
    long count = sizeof source;
    memset(source, 7, sizeof source);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count)::"memory");
    CHECK_EQUAL(faults, 2);
    CHECK(count_at_fault >= PAGE && count_at_fault <= 2 * PAGE);
    CHECK_EQUAL(to, pages + sizeof source);
    CHECK(memcmp(pages, source, sizeof source) == 0);
}
