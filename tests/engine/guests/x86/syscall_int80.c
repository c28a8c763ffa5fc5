/* int $0x80 uses the 32-bit table, where 20 is getpid and 1 is exit. */
#include "../guest.h"

int main(void)
{
    long result = 20;
    __asm__ volatile("int $0x80" : "+a"(result)::"r8", "r9", "r10", "r11");
    CHECK_EQUAL(result, getpid());
    __asm__ volatile("int $0x80" ::"a"(1), "b"(0));
    return 1;
}
