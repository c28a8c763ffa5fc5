/* Branches whose form misleads, or that use the link or a register which a translator may take. */
#include "../guest.h"

#define FUNCTION(name, text)                                                                       \
    long name(void);                                                                               \
    ASSEMBLY(".type " #name ", @function;" #name ": " text "; .size " #name ", . - " #name)

FUNCTION(seven, "mov x0, 7; ret");
FUNCTION(returns_by_other, "mov x15, x30; mov x30, 0; mov x0, 7; ret x15");
FUNCTION(returns_by_jump, "mov x0, 7; br x30");
FUNCTION(calls_without_frame, "mov x18, x30; bl seven; bl seven; ret x18");
FUNCTION(calls_through_link, "mov x9, x30; adr x30, seven; blr x30; ret x9");
FUNCTION(calls_through_stolen,
         "mov x9, x30; adr x16, seven; blr x16; adr x17, seven; blr x17; sub x0, x17, x16; "
         "add x0, x0, 7; ret x9");
FUNCTION(jumps_by_return, "adr x14, seven; ret x14");
FUNCTION(reads_pc, "mov x9, x30; bl 1f; 1: adr x0, 1b; sub x0, x30, x0; add x0, x0, 7; ret x9");
FUNCTION(keeps_link,
         "mov x9, x30; bl seven; 1: adr x1, 1b; sub x1, x1, x30; add x0, x0, x1; ret x9");
FUNCTION(skips, "add x30, x30, 4; ret");
FUNCTION(is_skipped, "mov x9, x30; mov x0, 7; bl skips; mov x0, 0; ret x9");
FUNCTION(always, "mov x0, 7; cmp x0, 0; b.al 1f; mov x0, 0; 1: b.nv 2f; mov x0, 0; 2: ret");
FUNCTION(tests_zero, "mov x0, 0; cbnz xzr, 1f; tbnz wzr, 3, 1f; cbz wzr, 2f; 1: ret; 2: b seven");
FUNCTION(many_tests, "mov x17, 1 << 40; .rept 3000; tbnz x17, 39, 1f; .endr; tbnz x17, 40, seven; "
                     "1: mov x0, 0; ret");
FUNCTION(keeps_flags, "mov x9, x30; mov x0, 1; cmp x0, 2; adr x1, seven; blr x1; "
                      "csel x0, x0, xzr, lt; ret x9");

int main(void)
{
    long (*const functions[])(void) = {returns_by_other,
                                       returns_by_jump,
                                       calls_without_frame,
                                       calls_through_link,
                                       calls_through_stolen,
                                       jumps_by_return,
                                       reads_pc,
                                       keeps_link,
                                       is_skipped,
                                       always,
                                       tests_zero,
                                       many_tests,
                                       keeps_flags};
    for (int round = 0; round < 5; round++)
        for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
            CHECK_EQUAL(functions[i]() + 100 * i, 7 + 100 * i);
}
