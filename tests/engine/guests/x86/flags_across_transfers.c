/* Every arithmetic flag survives each way of changing blocks, both when the code is new and when
 * it is linked. */
#include "../guest.h"

long through_transfers(long flags);
ASSEMBLY("through_transfers: push %rdi; popf\n"
         "  jmp 1f; 1: jo 2f; 2: jnz 3f; 3: call leaf\n"
         "  lea leaf(%rip), %rax; call *%rax; call tail\n"
         "  lea 4f(%rip), %rax; jmp *%rax\n"
         "4: lea 5f(%rip), %rax; push %rax; ret\n"
         "5: mov $39, %eax; syscall\n"
         "  mov $3, %ecx; 6: loop 6b\n"
         "  mov $5, %ecx; lea -32(%rsp), %rdi; rep stosb\n"
         "  push %rbx; mov $0, %eax; cpuid; pop %rbx; rdtsc\n"
         "  pushf; pop %rax; cld; ret\n"
         "tail: jmp leaf\n"
         ".type leaf, @function; leaf: ret; .size leaf, 1");

int main(void)
{
    long all = ARITHMETIC_FLAGS | DIRECTION_FLAG;
    for (long flags = all; flags >= 0; flags--)
        if ((flags & ~all) == 0)
            CHECK_EQUAL(through_transfers(flags) & all, flags);
}
