/* Signed pointers and branch targets work, in every form of branch and load that takes them. */
#include "probe.h"

long signs_link(void), returns_signed(void), calls_signed(void), loads_signed(long *),
    signs_hidden(void);
void probe(void);
ASSEMBLY(".arch armv8.5-a\n"
         "probe: pacga x0, x0, x0; ret\n"
         "seven: bti jc; mov x0, 7; ret\n"
         "signs_link: paciasp; stp x29, x30, [sp, -16]!; bl seven; ldp x29, x30, [sp], 16\n"
         "  autiasp; ret\n"
         "returns_signed: pacibsp; stp x29, x30, [sp, -16]!; bl seven; ldp x29, x30, [sp], 16\n"
         "  retab\n"
         "calls_signed: mov x9, x30; adr x17, seven; mov x16, 5; pacia x17, x16; blraa x17, x16\n"
         "  adr x1, seven; pacizb x1; blrabz x1; mov x30, x9\n"
         "  adr x16, seven; pacib x16, sp; brab x16, sp\n"
         "loads_signed: sub x15, x0, 8; pacdza x15; ldraa x0, [x15, 8]!; ret\n"
         "signs_hidden: adr x17, seven; mov x16, 9; pacia1716; mov x1, x17; autia x1, x16\n"
         "  autia1716; sub x0, x17, x1; add x0, x0, 7; ret");

int main(void)
{
    CHECK_EQUAL(signs_link(), 7);
    require(runs(probe));
    char *guarded = map_pages(1, READ_WRITE);
    *(uint32_t *)guarded = 0xd503245f; /* bti c */
    write_function(guarded + 4, 7);
    if (mprotect(guarded, PAGE, READ_EXECUTE | PROT_BTI))
        mprotect(guarded, PAGE, READ_EXECUTE);
    for (int round = 0; round < 5; round++) {
        CHECK_EQUAL(signs_link(), 7);
        CHECK_EQUAL(returns_signed(), 7);
        CHECK_EQUAL(calls_signed(), 7);
        CHECK_EQUAL(loads_signed(&(long){7}), 7);
        CHECK_EQUAL(signs_hidden(), 7);
        CHECK_EQUAL(call_code(guarded), 7);
    }
}
