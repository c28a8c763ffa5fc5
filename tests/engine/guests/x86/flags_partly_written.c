/* Instructions that write only some flags, or none when their count is 0, keep the others alive
 * across a branch. Each function sets the carry, branches, and returns the carry. */
#include "../guest.h"

#define KEEPS_CARRY(name, instruction)                                                             \
    int name(void);                                                                                \
    ASSEMBLY(#name ": xor %eax, %eax; xor %ecx, %ecx; stc; jc 1f; ud2; 1: " instruction            \
                   "; setc %al; ret")

KEEPS_CARRY(after_increment, "inc %edx");
KEEPS_CARRY(after_empty_shift, "shl %cl, %edx");
KEEPS_CARRY(after_masked_shift, "shr $32, %edx");
KEEPS_CARRY(after_empty_rotate, "rol %cl, %edx");
KEEPS_CARRY(after_empty_double_shift, "shld %cl, %esi, %edx");
KEEPS_CARRY(after_empty_compare, "repe cmpsb");
KEEPS_CARRY(after_not, "not %edx");
KEEPS_CARRY(after_borrow, "sbb %edx, %edx");

int main(void)
{
    for (int i = 0; i < 100; i++) {
        CHECK(after_increment());
        CHECK(after_empty_shift());
        CHECK(after_masked_shift());
        CHECK(after_empty_rotate());
        CHECK(after_empty_double_shift());
        CHECK(after_empty_compare());
        CHECK(after_not());
        CHECK(after_borrow());
    }
}
