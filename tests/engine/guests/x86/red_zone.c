/* Nothing but the program writes below its stack pointer. */
#include "../guest.h"

long sum_below_stack(void);
ASSEMBLY("sum_below_stack: mov $-512, %rdx\n"
         "1: movq $1, (%rsp, %rdx, 8); inc %rdx; jnz 1b\n"
         "  lea 2f(%rip), %rax; jmp *%rax\n"
         "2: mov $39, %eax; syscall\n"
         "  xor %eax, %eax; mov $-512, %rdx\n"
         "3: add (%rsp, %rdx, 8), %rax; inc %rdx; jnz 3b; ret");

int main(void)
{
    for (int i = 0; i < 100; i++)
        CHECK_EQUAL(sum_below_stack(), 512);
}
