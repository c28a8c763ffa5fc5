/* Does some work, then ends in the way that its argument names. */
#include "subject.h"

SPENDER(work);

/* Three instructions run before the one that faults. */
void crash(void);
ASSEMBLY(".type crash, @function; crash: nop; nop; " BY_PROCESSOR(
    "nop; movl $0, 0", "mov x0, 0; str w0, [x0]") "; nop; nop; nop; nop; ret; .size "
                                                  "crash, . - crash");

static volatile bool forever = true;

static NOINLINE int overflow(volatile char *above)
{
    volatile char frame[1000] = {above[0]};
    return forever ? overflow(frame) + frame[1] : 0;
}

static NOINLINE void end(const char *way)
{
    if (strcmp(way, "exit") == 0)
        exit(7);
    if (strcmp(way, "_exit") == 0)
        _exit(8);
    if (strcmp(way, "thread_exit") == 0)
        syscall(SYS_exit, 9);
    if (strcmp(way, "abort") == 0)
        abort();
    if (strcmp(way, "crash") == 0)
        crash();
    if (strcmp(way, "illegal") == 0)
        __builtin_trap();
    if (strcmp(way, "overflow") == 0)
        overflow((char *)way);
    if (strcmp(way, "kill") == 0)
        kill(getpid(), SIGKILL);
    CHECK_EQUAL(write(1, "ready\n", 6), 6);
    while (forever)
        if (strcmp(way, "sleep") == 0)
            pause();
}

int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    work(1000000);
    if (argc > 1)
        end(argv[1]);
    return 0;
}
