/* An aborted transaction goes on at xbegin's relative target. */
#include "../guest.h"

int main(void)
{
    require(cpu_has(" rtm "));
    int aborted = 0;
    __asm__ volatile("xbegin 1f; xabort $1; jmp 2f; 1: inc %0; 2:" : "+r"(aborted)::"rax");
    CHECK_EQUAL(aborted, 1);
}
