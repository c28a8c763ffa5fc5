/* A vector or x87 operand is one access, however wide. */
#include "../assembly.h"

FUNCTION(main)
    mov $buffer, %ebx
    mov rounds(%rip), %r15d
1:  movdqu (%rbx), %xmm0
    movups %xmm0, 100(%rbx)
    vmovdqu 200(%rbx), %ymm1
    vmovdqu %ymm1, 300(%rbx)
    vpaddd 400(%rbx), %ymm1, %ymm2
    addsd 500(%rbx), %xmm3
    movhps 600(%rbx), %xmm4
    vpbroadcastb 700(%rbx), %ymm5
    vinserti128 $1, 800(%rbx), %ymm5, %ymm6
    pextrw $1, %xmm0, 900(%rbx)
    vpmovzxbd 1000(%rbx), %ymm7
    fldt 1100(%rbx)
    fstpt 1200(%rbx)
    fldl 1300(%rbx)
    fistpl 1400(%rbx)
    stmxcsr 1500(%rbx)
    add $236, %ebx
    dec %r15d
    jnz 1b
    finish
END(main)

/* In memory, because Valgrind does not count a branch on a constant. */
    .data
rounds: .long 2000
