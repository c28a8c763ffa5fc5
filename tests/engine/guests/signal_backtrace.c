/* The unwinder finds its way from a handler through the signal frame to main. */
#include "guest.h"

#include <execinfo.h>

static void *return_into_main;
static volatile bool found;

static void handler(int number, siginfo_t *info, void *context)
{
    void *frames[32];
    for (int i = backtrace(frames, 32); i-- > 0;)
        found |= frames[i] == return_into_main;
}

static NOINLINE void interrupted(void)
{
    return_into_main = __builtin_return_address(0);
    raise(SIGUSR1);
}

int main(void)
{
    on_signal(SIGUSR1, handler, 0);
    interrupted();
    CHECK(found);
}
