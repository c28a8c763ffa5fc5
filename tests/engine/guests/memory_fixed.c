/* Addresses that runtimes ask for are free, code runs there, and huge reservations succeed. */
#include "guest.h"

int main(void)
{
    static const uintptr_t addresses[] = {
        0x10000,     0x400000,     0x10000000,     0x58000000,     0x7fff8000,    0x100000000,
        0x800000000, 0xc000000000, 0x100000000000, 0x200000000000, 0x600000000000};
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    for (int i = 0; i < (int)(sizeof addresses / sizeof *addresses); i++) {
        char *code =
            mmap((void *)addresses[i], 1 << 20, READ_WRITE_EXECUTE, flags | MAP_FIXED, -1, 0);
        CHECK_EQUAL(code, addresses[i]);
        write_function(code, i);
        CHECK_EQUAL(call_code(code), i);
    }
    CHECK_FAILS(mmap((void *)0x400000, PAGE, PROT_READ, flags | MAP_FIXED_NOREPLACE, -1, 0),
                EEXIST);
#ifdef MAP_32BIT
    CHECK((uintptr_t)mmap(NULL, PAGE, PROT_READ, flags | MAP_32BIT, -1, 0) < 1UL << 31);
#endif
    CHECK(mmap(NULL, 1UL << 42, PROT_NONE, flags, -1, 0) != MAP_FAILED);
}
