/* A signal that arrives just before a blocking call is handled first. Only the handler can end
 * each read, so one that is put off until after the call hangs the program. */
#include "guest.h"

static int ends[2];

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(write(ends[1], "x", 1), 1);
}

int main(void)
{
    CHECK_EQUAL(pipe(ends), 0);
    on_signal(SIGALRM, handler, SA_RESTART);
    for (int i = 0; i < 2000; i++) {
        char byte;
        ualarm(1 + i % 20, 0);
        CHECK_EQUAL(read(ends[0], &byte, 1), 1);
    }
}
