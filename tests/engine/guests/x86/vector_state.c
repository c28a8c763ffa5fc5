/* Vector and x87 registers and their control words survive new code and syscalls. */
#include "../guest.h"

void carry_state(const char *in, char *out);
ASSEMBLY("carry_state: .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
         "  vmovdqu \\n * 32(%rdi), %ymm\\n; .endr\n"
         "  ldmxcsr 512(%rdi); fldcw 516(%rdi); fildq 520(%rdi)\n"
         "  .rept 200; lea 1f(%rip), %rax; jmp *%rax; 1: nop; .endr\n"
         "  mov $12, %eax; xor %edi, %edi; syscall\n"
         "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
         "  vmovdqu %ymm\\n, \\n * 32(%rsi); .endr\n"
         "  stmxcsr 512(%rsi); fnstcw 516(%rsi); fistpq 520(%rsi); ret");

int main(void)
{
    static char in[528], out[528];
    require(cpu_has(" avx "));
    for (int i = 0; i < 528; i++)
        in[i] = (char)(i * 7 + i / 256);
    /* MXCSR rounds to zero with the precision exception unmasked; x87 rounds down. */
    memcpy(in + 512, "\x80\x6f\0\0\x7f\x07\0\0", 8);
    carry_state(in, out);
    CHECK(memcmp(in, out, sizeof in) == 0);
}
