/* A handler pushes the interrupted pc and redirects the thread, as Go's preemption does. */
#include "guest.h"

volatile int preemptions;
void spin(void), preempt(void);
extern char spin_end[];
ASSEMBLY("spin: cmpl $200, preemptions(%rip); jl spin\n"
         "spin_end: ret\n"
         "preempt: pushf; incl preemptions(%rip); popf; ret");

static void handler(int number, siginfo_t *info, void *context)
{
    long pc = REGISTER(context, RIP);
    if (pc < (long)spin || pc >= (long)spin_end)
        return;
    REGISTER(context, RSP) -= 8;
    *(long *)REGISTER(context, RSP) = pc;
    REGISTER(context, RIP) = (long)preempt;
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
