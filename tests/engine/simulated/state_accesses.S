/* Saving and restoring the floating-point state, in the pieces that Valgrind uses. */
#include "../assembly.h"

FUNCTION(main)
    mov $buffer, %ebx
    mov rounds(%rip), %r15d
1:  fxsave (%rbx)
    fxrstor (%rbx)
    xor %edx, %edx
    mov $7, %eax
    xsave 1024(%rbx)
    xrstor 1024(%rbx)
    mov $6, %eax
    xsave 2048(%rbx)
    xrstor 2048(%rbx)
    fnstenv 3072(%rbx)
    add $4160, %ebx
    dec %r15d
    jnz 1b
    finish
END(main)

/* In memory, because Valgrind does not count a branch on a constant. */
    .data
rounds: .long 100
