/* Both processes return from a handler that forked. */
#include "guest.h"

static volatile pid_t child = -1;

static void handler(int number, siginfo_t *info, void *context)
{
    child = fork();
}

int main(void)
{
    on_signal(SIGUSR1, handler, 0);
    raise(SIGUSR1);
    CHECK(!is_blocked(SIGUSR1));
    if (child == 0)
        return 9;
    CHECK_EQUAL(wait_for(child), 9);
}
