/* Signals that arrive during library calls, syscalls and first translations change no result. */
#include "guest.h"

static volatile int ticks;

static void handler(int number, siginfo_t *info, void *context)
{
    volatile double clobber = 1.0 / (ticks + 3);
    ticks += clobber > 0;
}

int main(void)
{
    pid_t self = getpid();
    on_signal(SIGALRM, handler, SA_RESTART);
    tick_every(100);
    for (long i = 0; ticks < 1000; i++) {
        char text[64];
        snprintf(text, sizeof text, "%.2f", (double)i / 4);
        CHECK(strtod(text, NULL) * 4 == (double)i);
        CHECK_EQUAL(getpid(), self);
    }
}
