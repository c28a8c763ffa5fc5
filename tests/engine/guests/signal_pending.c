/* Blocked signals stay pending, merge, and all arrive before the unblocking call returns. */
#include "guest.h"

static volatile int delivered;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK(is_blocked(number));
    delivered++;
}

int main(void)
{
    static const int numbers[] = {SIGHUP, SIGUSR1, SIGSEGV, SIGBUS, SIGURG, SIGPROF};
    sigset_t all, pending;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    CHECK(!is_blocked(SIGKILL));
    for (int i = 0; i < 6; i++) {
        on_signal(numbers[i], handler, 0);
        raise(numbers[i]);
        raise(numbers[i]);
        sigpending(&pending);
        CHECK(is_blocked(numbers[i]) && sigismember(&pending, numbers[i]));
    }
    CHECK_EQUAL(delivered, 0);
    signal(SIGHUP, SIG_IGN);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    CHECK_EQUAL(delivered, 5);
}
