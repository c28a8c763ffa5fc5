/* SIGPROF is the program's own, and samples the program's addresses. */
#include "guest.h"

volatile int samples;
void spin(void);
extern char spin_end[];
ASSEMBLY(BY_PROCESSOR(
    "spin: cmpl $3, samples(%rip); jl spin",
    "spin: adrp x0, samples; ldr w0, [x0, :lo12:samples]; cmp w0, 3; b.lt spin") "; spin_end: ret");

static void handler(int number, siginfo_t *info, void *context)
{
    long pc = PC(context);
    samples += pc >= (long)spin && pc < (long)spin_end;
}

int main(void)
{
    on_signal(SIGPROF, handler, 0);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    spin();
    CHECK(samples >= 3);
}
