/* A handler runs before kill returns, and learns who sent the signal. */
#include "guest.h"

static siginfo_t seen;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(number, SIGUSR1);
    seen = *info;
}

int main(void)
{
    on_signal(SIGUSR1, handler, 0);
    CHECK_EQUAL(kill(getpid(), SIGUSR1), 0);
    CHECK_EQUAL(seen.si_code, SI_USER);
    CHECK_EQUAL(seen.si_pid, getpid());
    raise(SIGUSR1);
    CHECK_EQUAL(seen.si_code, SI_TKILL);
}
