/* The whole of SVE's registers outlives new code, which a translator stops for, and handlers. */
#include "probe.h"

void probe(void), spoil(void);
long holds_state(void);
ASSEMBLY(".arch armv8-a+sve\n"
         "probe: ptrue p0.b; ret\n"
         "spoil: pfalse p3.b; dup z16.d, 0; setffr; ret\n"
         "holds_state: mov x15, 3; index z16.d, x15, 1; ptrue p3.d; ptrue p2.b, vl3; wrffr p2.b\n"
         "  mov x9, x30; adr x1, elsewhere; blr x1; brk 0; b 1f; 1: mov x30, x9\n"
         "  lastb x17, p3, z16.d; cntd x16; sub x0, x17, x16\n"
         "  rdffr p1.b; cntp x18, p1, p1.b; sub x18, x18, 3; add x0, x0, x18; ret\n"
         "elsewhere: ret");

static void handler(int number, siginfo_t *info, void *context)
{
    spoil();
    PC(context) += 4;
}

int main(void)
{
    require(runs(probe));
    on_signal(SIGTRAP, handler, 0);
    for (int round = 0; round < 3; round++)
        CHECK_EQUAL(holds_state(), 2);
}
