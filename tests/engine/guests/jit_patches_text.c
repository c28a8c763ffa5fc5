/* The program patches a function of its own file. */
#include "guest.h"

int patched(void);
ASSEMBLY(BY_PROCESSOR("patched: mov $1, %eax; ret", "patched: mov w0, 1; nop; ret"));

int main(void)
{
    char *page = (char *)((uintptr_t)patched & -PAGE);
    CHECK_EQUAL(patched(), 1);
    CHECK_EQUAL(mprotect(page, (char *)patched + FUNCTION_BYTES - page, READ_WRITE_EXECUTE), 0);
    for (int i = 2; i < 10; i++) {
        write_function((char *)patched, i);
        CHECK_EQUAL(patched(), i);
    }
}
