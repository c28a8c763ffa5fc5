/* AVX-512 runs where the CPU has it, with its registers kept across a signal. */
#include "../guest.h"

int lanes[16] = {[15] = 21};
void double_last_lane(void);
ASSEMBLY("double_last_lane: vmovdqu32 lanes(%rip), %zmm31; mov $0x8000, %eax; kmovw %eax, %k3\n"
         "  ud2; vpaddd lanes(%rip), %zmm31, %zmm31{%k3}; vmovdqu32 %zmm31, lanes(%rip); ret");

static void handler(int number, siginfo_t *info, void *context)
{
    __asm__ volatile("vpxord %zmm31, %zmm31, %zmm31; kxorw %k3, %k3, %k3");
    REGISTER(context, RIP) += 2;
}

int main(void)
{
    require(cpu_has(" avx512f "));
    on_signal(SIGILL, handler, 0);
    double_last_lane();
    CHECK_EQUAL(lanes[15], 42);
}
