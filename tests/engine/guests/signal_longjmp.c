/* Handlers that never return leave nothing behind, on either stack. */
#include "guest.h"

static sigjmp_buf escape;

static void handler(int number, siginfo_t *info, void *context)
{
    siglongjmp(escape, 1);
}

int main(void)
{
    static volatile int escapes;
    use_alternate_stack(map_pages(16, READ_WRITE), 16 * PAGE, 0);
    on_signal(SIGUSR1, handler, 0);
    on_signal(SIGUSR2, handler, SA_ONSTACK);
    if (sigsetjmp(escape, 1))
        escapes++;
    if (escapes < 5000)
        raise(escapes % 2 ? SIGUSR1 : SIGUSR2);
    CHECK_EQUAL(escapes, 5000);
    CHECK(!is_blocked(SIGUSR1));
}
