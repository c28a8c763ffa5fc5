/* Wherever a timer lands, the handler sees a pc of the program's, with the registers, flags and
 * stack pointer that belong to it, and the program goes on with them and its red zone intact. */
#include "../guest.h"

volatile int ticks_left = 1000;
long loop_rsp;
long spin(void);
extern char loop_start[], leaf_start[], loop_end[];
ASSEMBLY("spin: mov %rsp, loop_rsp(%rip); movq $77, -64(%rsp)\n"
         "  mov $1, %eax; mov $2, %edx; mov $3, %esi; mov $4, %edi; mov $5, %r8d; mov $6, %r9d\n"
         "  mov $7, %r10d; lea leaf_start(%rip), %r11; stc\n"
         "loop_start: call leaf_start; call *%r11\n"
         "  mov ticks_left(%rip), %ecx; jrcxz 1f; jc loop_start; ud2\n"
         "1: jmp loop_end\n"
         "leaf_start: nop; ret\n"
         "loop_end: mov -64(%rsp), %rax; ret");

static void handler(int number, siginfo_t *info, void *context)
{
    char *pc = (char *)REGISTER(context, RIP);
    static bool started;
    bool inside = pc >= loop_start && pc < loop_end;
    started |= inside;
    if (!started || ticks_left == 0)
        return;
    CHECK(inside);
    CHECK_EQUAL(REGISTER(context, RSP), loop_rsp - (pc >= leaf_start ? 8 : 0));
    CHECK_EQUAL(REGISTER(context, RAX), 1);
    CHECK_EQUAL(REGISTER(context, RDX), 2);
    CHECK_EQUAL(REGISTER(context, RSI), 3);
    CHECK_EQUAL(REGISTER(context, RDI), 4);
    CHECK_EQUAL(REGISTER(context, R8), 5);
    CHECK_EQUAL(REGISTER(context, R9), 6);
    CHECK_EQUAL(REGISTER(context, R10), 7);
    CHECK_EQUAL(REGISTER(context, R11), leaf_start);
    CHECK_EQUAL(REGISTER(context, EFL) & 1, 1);
    ticks_left--;
}

int main(void)
{
    on_signal(SIGALRM, handler, 0);
    tick_every(100);
    CHECK_EQUAL(spin(), 77);
}
