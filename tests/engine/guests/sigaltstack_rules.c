/* A stack in use cannot be changed, unless SS_AUTODISARM has set it aside for the handler. */
#include "guest.h"

enum {
    AUTODISARM = INT_MIN
};
static char alternate[64 << 10];

static int stack_flags(void)
{
    stack_t stack;
    CHECK_EQUAL(sigaltstack(NULL, &stack), 0);
    return stack.ss_flags;
}

static void nested(int number, siginfo_t *info, void *context)
{
    CHECK((char *)context > alternate && (long)context < SP(context));
}

static void in_use(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(stack_flags(), SS_ONSTACK);
    CHECK_EQUAL(((ucontext_t *)context)->uc_stack.ss_sp, alternate);
    CHECK_FAILS(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), EPERM);
    raise(SIGUSR2);
}

static void disarmed(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(stack_flags(), SS_DISABLE);
}

int main(void)
{
    CHECK_EQUAL(stack_flags(), SS_DISABLE);
    CHECK_FAILS(sigaltstack(&(stack_t){alternate, 0, 100}, NULL), ENOMEM);
    CHECK_FAILS(sigaltstack(&(stack_t){alternate, 64, sizeof alternate}, NULL), EINVAL);
    use_alternate_stack(alternate, sizeof alternate, 0);
    on_signal(SIGUSR1, in_use, SA_ONSTACK);
    on_signal(SIGUSR2, nested, SA_ONSTACK);
    raise(SIGUSR1);
    CHECK_EQUAL(stack_flags(), 0);

    use_alternate_stack(alternate, sizeof alternate, AUTODISARM);
    on_signal(SIGUSR1, disarmed, SA_ONSTACK);
    raise(SIGUSR1);
    CHECK_EQUAL(stack_flags(), AUTODISARM);
}
