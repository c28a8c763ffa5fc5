/* Frames end when the stack pointer passes them, as in longjmp. */
#include "../assembly.h"

// 2 + 5 * (1 + 3) + 2
// expect main: self 24, calls 1, inclusive 54
FUNCTION(main)
    mov $5, %ebx
    mov %rsp, %rbp
1:  call outer
    ud2
landing:
    call leaf
    dec %ebx
    jnz 1b
    finish
END(main)

// expect outer: self 10, calls 5, inclusive 25
FUNCTION(outer)
    push %rax
    call inner
    ud2
END(outer)

// expect inner: self 15, calls 5, inclusive 15
FUNCTION(inner)
    mov $landing, %eax
    mov %rbp, %rsp
    jmp *%rax
END(inner)

// expect leaf: self 5, calls 5, inclusive 5
FUNCTION(leaf)
    ret
END(leaf)
