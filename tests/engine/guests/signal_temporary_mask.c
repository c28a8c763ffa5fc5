/* Calls that wait under a mask of their own deliver under it, then put the old mask back. */
#include "guest.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static volatile int delivered;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK(is_blocked(SIGUSR2) && !is_blocked(SIGHUP));
    CHECK(sigismember(&((ucontext_t *)context)->uc_sigmask, SIGHUP));
    delivered++;
}

int main(void)
{
    sigset_t mask = set_of(SIGUSR2);
    struct epoll_event event;
    on_signal(SIGUSR1, handler, SA_RESTART);
    change_mask(SIG_BLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGHUP);
    raise(SIGUSR1);
    CHECK_FAILS(sigsuspend(&mask), EINTR);
    raise(SIGUSR1);
    CHECK_FAILS(ppoll(NULL, 0, NULL, &mask), EINTR);
    raise(SIGUSR1);
    CHECK_FAILS(pselect(0, NULL, NULL, NULL, NULL, &mask), EINTR);
    raise(SIGUSR1);
    CHECK_FAILS(epoll_pwait(epoll_create1(0), &event, 1, -1, &mask), EINTR);
    CHECK_EQUAL(delivered, 4);
    CHECK(is_blocked(SIGUSR1) && is_blocked(SIGHUP) && !is_blocked(SIGUSR2));
}
