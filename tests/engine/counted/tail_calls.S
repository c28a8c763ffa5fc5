/* A jump to a function's first byte is a call, whether direct, conditional or indirect. One ret
 * ends the whole chain. */
#include "../assembly.h"

// 1 + 10 * 3 + 2
// expect main: self 33, calls 1, inclusive 98
FUNCTION(main)
    mov $10, %ebx
1:  call direct
    dec %ebx
    jnz 1b
    finish
END(main)

// expect last: self 10, calls 5, inclusive 10
FUNCTION(last)
    nop
    ret
END(last)

// expect indirect: self 10, calls 5, inclusive 20
FUNCTION(indirect)
    mov target(%rip), %rax
    jmp *%rax
END(indirect)

// 5 * 2 + 5 * 3
// expect conditional: self 25, calls 10, inclusive 45
FUNCTION(conditional)
    test $1, %bl
    jnz indirect
    ret
END(conditional)

// expect direct: self 20, calls 10, inclusive 65
FUNCTION(direct)
    nop
    jmp conditional
END(direct)

    .data
target: .quad last
