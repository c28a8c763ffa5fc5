/* A handler pushes the interrupted pc and redirects the thread, as Go's preemption does. */
#include "guest.h"

volatile int preemptions;
void spin(void), preempt(void);
extern char spin_end[];
#ifdef __x86_64__
ASSEMBLY("spin: cmpl $200, preemptions(%rip); jl spin\n"
         "spin_end: ret\n"
         "preempt: pushf; incl preemptions(%rip); popf; ret");
#else
ASSEMBLY("spin: adrp x0, preemptions; 1: ldr w1, [x0, :lo12:preemptions]; cmp w1, 200; b.lt 1b\n"
         "spin_end: ret\n"
         "preempt: adrp x2, preemptions; ldr w3, [x2, :lo12:preemptions]; add w3, w3, 1\n"
         "  str w3, [x2, :lo12:preemptions]; mov x2, x30; ldr x30, [sp], 16; br x2");
#endif

static void handler(int number, siginfo_t *info, void *context)
{
    long pc = PC(context);
    if (pc < (long)spin || pc >= (long)spin_end)
        return;
#ifdef __x86_64__
    *(long *)(SP(context) -= 8) = pc;
#else
    *(long *)(SP(context) -= 16) = MACHINE(context).regs[30];
    MACHINE(context).regs[30] = pc;
#endif
    PC(context) = (long)preempt;
}

int main(void)
{
    timer_t timer;
    use_alternate_stack(map_pages(16, READ_WRITE), 16 * PAGE, 0);
    on_signal(SIGURG, handler, SA_ONSTACK);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGURG}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 200000}, {0, 200000}}, NULL);
    spin();
    CHECK(preemptions >= 200);
}
