/* A vfork child runs first, in its parent's memory, with a signal table of its own. */
#include "guest.h"

static volatile int written, delivered;

static void handler(int number, siginfo_t *info, void *context)
{
    delivered++;
}

int main(void)
{
    on_signal(SIGUSR1, handler, 0);
    pid_t child = vfork();
    if (child == 0) {
        signal(SIGUSR1, SIG_IGN);
        usleep(10000);
        written = 5;
        _exit(6);
    }
    CHECK_EQUAL(written, 5);
    CHECK_EQUAL(wait_for(child), 6);
    raise(SIGUSR1);
    CHECK_EQUAL(delivered, 1);
}
