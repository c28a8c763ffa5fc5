/* Rare forms of branch, call and return. */
#include "../guest.h"

#define RETURNS(name, code)                                                                        \
    long name(void);                                                                               \
    ASSEMBLY(#name ": xor %eax, %eax;" code)

RETURNS(counted_loop, "mov $5, %ecx; 1: add $2, %eax; loop 1b; ret");
RETURNS(loop_while_unequal,
        "mov $9, %ecx; 1: inc %eax; cmp $4, %eax; loopne 1b; mov %ecx, %eax; ret");
RETURNS(narrow_count, "movabs $1 << 32, %rcx; jrcxz 1f; inc %eax; jecxz 1f; inc %eax; 1: ret");
RETURNS(return_popping, "push $7; push $8; call 1f; ret; 1: mov 16(%rsp), %rax; ret $16");
RETURNS(call_through_stack,
        "lea 1f(%rip), %rcx; push %rcx; call *(%rsp); pop %rcx; ret; 1: mov $3, %al; ret");
RETURNS(call_through_slot,
        "lea 1f(%rip), %rcx; mov %rcx, -8(%rsp); call *-8(%rsp); ret; 1: mov $4, %al; ret");
/* Newer assemblers no longer know this prefix by name. */
#define BND ".byte 0xf2;"
RETURNS(prefixed, "endbr64; lea 1f(%rip), %rcx; notrack jmp *%rcx; 1:" BND "call 2f; inc %eax;"
                  "rep ret; 2:" BND "jmp 3f; 3: jz,pt 4f; ud2; 4:" BND "ret");
RETURNS(overlapping, "1: .byte 0xb9, 0xb0, 0x06, 0xc3, 0x90; jmp 1b + 1");
RETURNS(own_address, "call 1f; 1: pop %rax; lea 1b(%rip), %rcx; sub %rcx, %rax; ret");
RETURNS(skipped_return, "call 1f; ud2; mov $9, %al; ret; 1: addq $2, (%rsp); ret");
RETURNS(
    retpoline,
    "lea 3f(%rip), %rcx; call 2f; 1: pause; jmp 1b; 2: mov %rcx, (%rsp); ret; 3: mov $2, %al; ret");
RETURNS(nested_frame, "enter $32, $0; mov %rbp, %rax; sub %rsp, %rax; leave; ret");
RETURNS(long_block, ".rept 5000; inc %eax; .endr; ret");

int main(void)
{
    for (int i = 0; i < 100; i++) {
        CHECK_EQUAL(counted_loop(), 10);
        CHECK_EQUAL(loop_while_unequal(), 5);
        CHECK_EQUAL(narrow_count(), 1);
        CHECK_EQUAL(return_popping(), 7);
        CHECK_EQUAL(call_through_stack(), 3);
        CHECK_EQUAL(call_through_slot(), 4);
        CHECK_EQUAL(prefixed(), 1);
        CHECK_EQUAL(overlapping(), 6);
        CHECK_EQUAL(own_address(), 0);
        CHECK_EQUAL(skipped_return(), 9);
        CHECK_EQUAL(retpoline(), 2);
        CHECK_EQUAL(nested_frame(), 32);
        CHECK_EQUAL(long_block(), 5000);
    }
}
