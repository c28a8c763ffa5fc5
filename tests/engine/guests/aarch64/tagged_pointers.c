/* The top byte of an address is ignored, by the processor and where the kernel says so. */
#include "../guest.h"

#define TAGGED(pointer) ((char *)((uintptr_t)(pointer) | 0x5aUL << 56))

static char *page;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_addr, page);
    CHECK_EQUAL(mprotect(TAGGED(page), PAGE, READ_WRITE), 0);
}

int main(void)
{
    page = map_pages(1, PROT_NONE);
    on_signal(SIGSEGV, handler, 0);
    for (int value = 1; value < 4; value++) {
        *(volatile char *)TAGGED(page) = 0;
        write_function(TAGGED(page), value);
        CHECK_EQUAL(mprotect(TAGGED(page), PAGE, READ_EXECUTE), 0);
        CHECK_EQUAL(call_code(page), value);
        CHECK_EQUAL(call_code(TAGGED(page)), value);
    }
}
