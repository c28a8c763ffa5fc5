/* A system call changes x0 and nothing else. */
#include "../guest.h"

long changed_registers(void);
ASSEMBLY(
    "changed_registers: .irp n, 1,2,3,4,5,6,7,9,10,11,12,13,14,15,16,17,18; mov x\\n, \\n; .endr\n"
    "  mov x8, 172; fmov d7, x8; cmp x1, x2; svc 0; cset x0, ge\n"
    "  .irp n, 1,2,3,4,5,6,7,9,10,11,12,13,14,15,16,17,18; cmp x\\n, \\n; cinc x0, x0, ne; .endr\n"
    "  fmov x1, d7; cmp x1, x8; cinc x0, x0, ne; ret");

int main(void)
{
    CHECK_EQUAL(changed_registers(), 0);
    CHECK_EQUAL(changed_registers(), 0);
}
