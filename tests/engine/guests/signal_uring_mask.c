/* io_uring_enter waits under a temporary mask, given in either of two ways. */
#include "guest.h"

#include "parts/uring.h"

static volatile int seen;

static void note(int number, siginfo_t *info, void *context)
{
    seen++;
}

int main(void)
{
    struct ring ring;
    require(ring_open(&ring));
    sigset_t none;
    sigemptyset(&none);
    on_signal(SIGUSR1, note, 0);
    change_mask(SIG_BLOCK, SIGUSR1);

    raise(SIGUSR1);
    CHECK_FAILS(
        syscall(SYS_io_uring_enter, ring.descriptor, 0, 1, IORING_ENTER_GETEVENTS, &none, 8),
        EINTR);
    CHECK(seen == 1 && is_blocked(SIGUSR1));

    /* Having submitted something, it reports that and not the signal. */
    raise(SIGUSR1);
    ring_add(&ring, IORING_OP_NOP);
    struct io_uring_getevents_arg extended = {.sigmask = (uint64_t)&none, .sigmask_sz = 8};
    CHECK_EQUAL(syscall(SYS_io_uring_enter, ring.descriptor, 1, 2,
                        IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &extended, sizeof extended),
                1);
    CHECK(seen == 2 && is_blocked(SIGUSR1));
}
