/* Rip-relative operands with immediates after them, implicit registers and VEX fields. */
#include "../guest.h"

#define RETURNS(name, code)                                                                        \
    long name(void);                                                                               \
    ASSEMBLY(#name ": movq $6, slot(%rip);" code "; ret")

_Alignas(32) long slot[4];

RETURNS(with_immediate, "imul $1000, slot(%rip), %rax");
RETURNS(high_byte, "xor %eax, %eax; mov slot(%rip), %ah");
RETURNS(multiply, "mov $7, %eax; mulq slot(%rip); add %rdx, %rax");
RETURNS(shift_by_count, "mov $2, %ecx; shlq %cl, slot(%rip); mov slot(%rip), %rax");
RETURNS(push_and_pop, "push slot(%rip); pop slot + 8(%rip); mov slot + 8(%rip), %rax");
RETURNS(exchange_pair, "push %rbx; mov $6, %eax; mov slot + 8(%rip), %rdx; mov $9, %ebx; mov $1, "
                       "%ecx; lock cmpxchg16b slot(%rip); pop %rbx; mov slot(%rip), %rax");
RETURNS(three_operands, "mov $2, %esi; andn slot(%rip), %rsi, %rax");
RETURNS(wide_multiply, "mov $5, %edx; mulx slot(%rip), %rax, %rcx; add %rcx, %rax");
RETURNS(broadcast,
        "vpbroadcastq slot(%rip), %ymm9; vextracti128 $1, %ymm9, %xmm0; vmovq %xmm0, %rax");
RETURNS(indirect,
        "lea 1f(%rip), %rax; mov %rax, slot(%rip); call *slot(%rip); ret; 1: mov $3, %eax");
RETURNS(narrow_address, "lea slot(%eip), %rax");

int main(void)
{
    require(cpu_has(" avx2 ") && cpu_has(" bmi2 "));
    CHECK_EQUAL(with_immediate(), 6000);
    CHECK_EQUAL(high_byte(), 0x600);
    CHECK_EQUAL(multiply(), 42);
    CHECK_EQUAL(shift_by_count(), 24);
    CHECK_EQUAL(push_and_pop(), 6);
    CHECK_EQUAL(exchange_pair(), 9);
    CHECK_EQUAL(three_operands(), 4);
    CHECK_EQUAL(wide_multiply(), 30);
    CHECK_EQUAL(broadcast(), 6);
    CHECK_EQUAL(indirect(), 3);
    CHECK_EQUAL(narrow_address(), (uint32_t)(uintptr_t)slot);
}
