/* iretq and a far return within the same segment, which runtimes use to load a whole context. */
#include "../guest.h"

long interrupt_return(void), far_return(void);
ASSEMBLY("interrupt_return: mov %rsp, %rdx; mov %ss, %eax; push %rax; push %rdx; pushf\n"
         "  mov %cs, %eax; push %rax; lea 1f(%rip), %rax; push %rax; iretq\n"
         "far_return: mov %cs, %eax; push %rax; lea 1f(%rip), %rax; push %rax; lretq\n"
         "1: mov $1, %eax; ret");

int main(void)
{
    CHECK_EQUAL(interrupt_return(), 1);
    CHECK_EQUAL(far_return(), 1);
}
