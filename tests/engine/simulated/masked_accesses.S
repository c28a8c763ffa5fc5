/* Masked moves access each enabled element; gathers read every element, a disabled one at rsp. */
#include "../assembly.h"

FUNCTION(main)
    mov $buffer, %ebx
    mov rounds(%rip), %r15d
1:  vmovdqu mask(%rip), %ymm1
    vmovdqu indices(%rip), %ymm2
    vpmaskmovd (%rbx), %ymm1, %ymm0
    vmaskmovps %ymm0, %ymm1, 200(%rbx)
    lea 400(%rbx), %rdi
    maskmovdqu %xmm1, %xmm0
    vpgatherdd %ymm1, 600(%rbx, %ymm2, 4), %ymm3
    add $332, %ebx
    dec %r15d
    jnz 1b
    finish
END(main)

    .data
mask: .long -1, 0, -1, -1, 0, 0, 0, -1
indices: .long 0, 100, 200, 300, 400, 500, 600, -100

/* In memory, because Valgrind does not count a branch on a constant. */
    .data
rounds: .long 1000
