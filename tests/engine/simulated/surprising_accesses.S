/* Where Valgrind's convention is not what the instruction set would suggest. */
#include "../assembly.h"

FUNCTION(main)
    mov $buffer, %ebx
    mov rounds(%rip), %r15d
1:  andl $0, (%rbx)
    orq $-1, 100(%rbx)
    bt %r15, %rax
    bts %r15, %rax
    bt %r15, 200(%rbx)
    cvtps2pd 400(%rbx), %xmm0
    vcvtps2pd 500(%rbx), %ymm1
    vmovddup 600(%rbx), %ymm2
    clflush 700(%rbx)
    add $332, %ebx
    dec %r15d
    jnz 1b
    finish
END(main)

/* In memory, because Valgrind does not count a branch on a constant. */
    .data
rounds: .long 1000
