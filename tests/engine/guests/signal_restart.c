/* With SA_RESTART the handler runs while read waits, sees it rewound, and read then goes on. */
#include "guest.h"

static int ends[2];
static volatile int interruptions;

static void handler(int number, siginfo_t *info, void *context)
{
    bool rewound = memcmp((void *)REGISTER(context, RIP), "\x0f\x05", 2) == 0 &&
                   REGISTER(context, RAX) == SYS_read;
    if (rewound && ++interruptions == 3)
        CHECK_EQUAL(write(ends[1], "x", 1), 1);
}

int main(void)
{
    char byte;
    CHECK_EQUAL(pipe(ends), 0);
    on_signal(SIGALRM, handler, SA_RESTART);
    tick_every(2000);
    CHECK_EQUAL(read(ends[0], &byte, 1), 1);
    CHECK(interruptions >= 3);
}
