/* Signals arrive anywhere in a loop of calls, returns and indirect jumps. Each finds the registers
 * as the program has them at an instruction of its own, and leaves them so. */
#include "../guest.h"

volatile int signals;
long churn(void);
extern char churn_loop[], churn_end[];
ASSEMBLY(".type churn, @function; churn: stp x29, x30, [sp, -16]!; adrp x1, signals\n"
         "  .irp n, 14, 15, 16, 17, 18; mov x\\n, \\n; .endr; mov x0, 0; dup v16.2d, x18\n"
         "churn_loop: cmp x14, x15; bl leaf; b.ge 2f; adr x2, leaf; blr x2; adr x2, 1f; br x2\n"
         "1: madd x3, x14, x15, x18; sub x3, x3, 14 * 15 + 18; orr x0, x0, x3\n"
         "  mov x3, v16.d[1]; eor x3, x3, x18; orr x0, x0, x3\n"
         "  ldr w3, [x1, :lo12:signals]; cmp w3, 300; b.lt churn_loop; b 3f\n"
         "2: mov x0, 1; 3: ldp x29, x30, [sp], 16; ret; .size churn, . - churn\n"
         ".type leaf, @function; leaf: tbz x17, 0, leaf; b tail; .size leaf, . - leaf\n"
         ".type tail, @function; tail: ret; .size tail, . - tail; churn_end:");

static void handler(int number, siginfo_t *info, void *context)
{
    __asm__ volatile("movi v16.2d, 0; mov x18, 0; mov x15, 0" ::: "v16", "x15", "x18");
    if (PC(context) < (long)churn_loop || PC(context) >= (long)churn_end)
        return;
    for (int i = 14; i <= 18; i++)
        CHECK_EQUAL(MACHINE(context).regs[i], i);
    long link = (long)MACHINE(context).regs[30];
    CHECK(!signals || signals >= 300 || (link > (long)churn_loop && link < (long)churn_end));
    signals++;
}

int main(void)
{
    on_signal(SIGALRM, handler, 0);
    tick_every(1000);
    CHECK_EQUAL(churn(), 0);
}
