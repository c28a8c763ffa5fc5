/* With SA_RESTART the handler runs while read waits, sees it rewound, and read then goes on. */
#include "guest.h"

static int ends[2];
static volatile int interruptions;

static void handler(int number, siginfo_t *info, void *context)
{
    const char call[] = BY_PROCESSOR("\x0f\x05", "\x01\0\0\xd4");
    bool rewound = memcmp((void *)PC(context), call, sizeof call - 1) == 0 &&
                   BY_PROCESSOR(REGISTER(context, RAX) == SYS_read,
                                MACHINE(context).regs[0] == (unsigned)ends[0]);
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
