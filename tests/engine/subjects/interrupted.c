/* Does fixed work under a storm of signals or faults, and prints how often its handler ran. */
#include "subject.h"

SPENDER(work);
SPENDER(in_handler);

/* Five instructions, of which the third faults once. */
void touch(char *page);
ASSEMBLY(".type touch, @function; touch: nop; nop; " BY_PROCESSOR(
    "movb $1, (%rdi)", "strb w0, [x0]") "; nop; ret; .size touch, . - touch");

static char *page;
static volatile int handled;

static void handler(int number, siginfo_t *info, void *context)
{
    in_handler(10);
    mprotect(page, PAGE, READ_WRITE);
    handled++;
}

int main(void)
{
    page = map_pages(1, READ_WRITE);
    on_signal(SIGSEGV, handler, 0);
    on_signal(SIGALRM, handler, 0);
    for (int i = 0; i < 100; i++) {
        mprotect(page, PAGE, PROT_NONE);
        touch(page);
    }
    tick_every(200);
    for (int i = 0; i < 1000000; i++)
        work(10);
    change_mask(SIG_BLOCK, SIGALRM);
    printf("%d\n", handled);
}
