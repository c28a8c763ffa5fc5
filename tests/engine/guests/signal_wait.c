/* Blocked signals can be taken with sigwaitinfo or from a signalfd. */
#include "guest.h"

#include <sys/signalfd.h>

int main(void)
{
    sigset_t set = set_of(SIGTERM);
    siginfo_t info;
    change_mask(SIG_BLOCK, SIGTERM);
    kill(getpid(), SIGTERM);
    CHECK_EQUAL(sigwaitinfo(&set, &info), SIGTERM);
    CHECK_FAILS(sigtimedwait(&set, &info, &(struct timespec){0, 1000}), EAGAIN);

    struct signalfd_siginfo record;
    kill(getpid(), SIGTERM);
    CHECK_EQUAL(read(signalfd(-1, &set, 0), &record, sizeof record), sizeof record);
    CHECK_EQUAL(record.ssi_signo, SIGTERM);
}
