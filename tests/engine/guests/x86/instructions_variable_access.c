/* Strings in both directions, masked accesses beside a bad page, gathers and table look-ups. */
#include "../guest.h"

int main(void)
{
    require(cpu_has(" avx2 "));
    char text[] = "abcdef..", *to = text + 7, *from = text + 5;
    long count = 6;
    __asm__ volatile("std; rep movsb; cld" : "+D"(to), "+S"(from), "+c"(count)::"memory");
    CHECK(strcmp(text, "ababcdef") == 0);
    to = text, count = -1;
    __asm__ volatile("repne scasb" : "+D"(to), "+c"(count) : "a"('d') : "memory");
    CHECK_EQUAL(count, -7);
    char letter = 4;
    __asm__ volatile("xlat" : "+a"(letter) : "b"(text) : "memory");
    CHECK_EQUAL(letter, 'c');

    char *pages = map_pages(2, READ_WRITE);
    int *last = (int *)(pages + PAGE) - 2, lanes[8];
    static const int mask[8] = {-1, -1}, indices[8] = {1, 0, 2, 3, 4, 5, 6, 7};
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    last[0] = 10, last[1] = 20;
    __asm__ volatile("vmovdqu %2, %%ymm1; vmovdqu %3, %%ymm2; vpmaskmovd (%1), %%ymm1, %%ymm0;"
                     "vpgatherdd %%ymm1, (%1, %%ymm2, 4), %%ymm3; vpsubd %%ymm0, %%ymm3, %%ymm0;"
                     "vmovdqu %%ymm0, %0"
                     : "=m"(lanes)
                     : "r"(last), "m"(mask), "m"(indices)
                     : "xmm0", "xmm1", "xmm2", "xmm3", "memory");
    CHECK_EQUAL(lanes[0], 10);
    CHECK_EQUAL(lanes[1], -10);
}
