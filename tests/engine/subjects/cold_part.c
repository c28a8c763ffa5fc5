/* GCC moves the call of `rare` to host.cold, which jumps back for the bulk of host's work. */
#include "subject.h"

SPENDER(work);

static __attribute__((cold, noipa)) void rare(void)
{
    work(1000);
}

static inline void check(int failed)
{
    if (failed)
        rare();
}

static __attribute__((noipa)) int host(int failed)
{
    check(failed);
    work(1000000);
    return failed - 1;
}

int main(int count, char **words)
{
    (void)words;
    return host(count) != 0;
}
