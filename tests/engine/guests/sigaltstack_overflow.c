/* The main stack overflows near its limit, and the handler runs on the alternate stack. */
#include "guest.h"

static char alternate[64 << 10];
static char *top;
static volatile bool endless = true;

static void handler(int number, siginfo_t *info, void *context)
{
    char *here = __builtin_frame_address(0);
    long used = top - (char *)info->si_addr;
    CHECK(here > alternate && here < alternate + sizeof alternate);
    CHECK(used > (1 << 20) && used <= (2 << 20) + PAGE);
    _exit(0);
}

static NOINLINE int descend(volatile char *above)
{
    volatile char frame[200] = {above[0]};
    return endless ? descend(frame) + frame[1] : 0;
}

int main(void)
{
    top = __builtin_frame_address(0);
    CHECK_EQUAL(setrlimit(RLIMIT_STACK, &(struct rlimit){2 << 20, 2 << 20}), 0);
    use_alternate_stack(alternate, sizeof alternate, 0);
    on_signal(SIGSEGV, handler, SA_ONSTACK);
    return descend(top) | 1;
}
