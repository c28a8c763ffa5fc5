/* SA_RESETHAND restores the default action, and ignored signals do nothing. */
#include "guest.h"

static volatile int delivered;

static void handler(int number, siginfo_t *info, void *context)
{
    delivered++;
}

int main(void)
{
    on_signal(SIGWINCH, handler, SA_RESETHAND);
    raise(SIGWINCH);
    raise(SIGWINCH);
    CHECK_EQUAL(delivered, 1);
    CHECK_EQUAL(signal(SIGWINCH, SIG_DFL), SIG_DFL);

    int ends[2];
    CHECK_EQUAL(pipe(ends), 0);
    close(ends[0]);
    signal(SIGPIPE, SIG_IGN);
    CHECK_FAILS(write(ends[1], "x", 1), EPIPE);
    signal(SIGSEGV, SIG_IGN);
    raise(SIGSEGV);
}
