/* Cost goes to the function on top of the call stack, whichever symbol holds the address. */
#include "../assembly.h"

// expect main: self 6, calls 1, inclusive 74
FUNCTION(main)
    call intruder
    call host
    call switcher
    call returner
    finish
END(main)

// expect host: self 4, calls 1, inclusive 4
FUNCTION(host)
    nop
middle:
    nop
    nop
    ret
END(host)

// Its jump, and three instructions of host's
// expect intruder: self 4, calls 1, inclusive 4
FUNCTION(intruder)
    jmp middle
END(intruder)

// 1 + 9 * 4 for the loop, 3 * (3 + 2 + 1) for the cases, 1
// expect switcher: self 56, calls 1, inclusive 56
FUNCTION(switcher)
    mov $9, %ecx
1:  movzbl cases - 1(%rcx), %eax
    jmp *table(, %rax, 8)
2:  nop
3:  nop
4:  nop
    dec %ecx
    jnz 1b
    ret
END(switcher)

    .data
cases: .byte 0, 1, 2, 0, 1, 2, 0, 1, 2
table: .quad 2b, 3b, 4b
    .text

// A ret that does not return to the caller is a call.
// expect returner: self 2, calls 1, inclusive 4
FUNCTION(returner)
    push $pushed
    ret
END(returner)

// expect pushed: self 2, calls 1, inclusive 2
FUNCTION(pushed)
    nop
    ret
END(pushed)
