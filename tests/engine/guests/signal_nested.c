/* Handlers nest, unless sa_mask or the signal's own blocking puts the second one off. */
#include "guest.h"

static char order[16];
static volatile int length, depth;

static void inner(int number, siginfo_t *info, void *context)
{
    order[length++] = 'i';
}

static void outer(int number, siginfo_t *info, void *context)
{
    order[length++] = '(';
    raise(SIGUSR2);
    order[length++] = ')';
}

static void recursive(int number, siginfo_t *info, void *context)
{
    int mine = ++depth;
    if (mine < 100)
        raise(number);
    CHECK_EQUAL(depth, 100);
}

int main(void)
{
    on_signal(SIGUSR1, outer, 0);
    on_signal(SIGUSR2, inner, 0);
    raise(SIGUSR1);
    struct sigaction masking = {
        .sa_sigaction = outer, .sa_mask = set_of(SIGUSR2), .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &masking, NULL);
    raise(SIGUSR1);
    CHECK(strcmp(order, "(i)()i") == 0);
    on_signal(SIGUSR1, recursive, SA_NODEFER);
    raise(SIGUSR1);
    CHECK_EQUAL(depth, 100);
}
