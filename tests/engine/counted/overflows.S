/* A call whose push faults is not counted until it is made again. Callgrind differs: it loses the
 * block of an instruction that faults. */
#include "../assembly.h"

.macro system_call number, first, second, third
    mov $\number, %eax
    mov $\first, %edi
    mov $\second, %esi
    mov $\third, %edx
    syscall
.endm

    .data
other_stack: .quad buffer + (1 << 16), 0, 1 << 16
action: .quad handler, 0x0c000000, restorer, 0 /* on the other stack, with a restorer */

    .text
// 5 + 1 + 5 + 1 + 10 * (5 + 1 + 1 + 1 + 2) + 2
// expect main: self 114, calls 1, inclusive 124
FUNCTION(main)
    system_call 131, other_stack, 0, 0
    mov $8, %r10d
    system_call 13, 11, action, 0
    mov $10, %ebx
1:  system_call 10, buffer, 4096, 0
    sub $(stack_top - 8 - buffer - 4096), %rsp
    call leaf
    add $(stack_top - 8 - buffer - 4096), %rsp
    dec %ebx
    jnz 1b
    finish
END(main)

// expect leaf: self 10, calls 10, inclusive 10
FUNCTION(leaf)
    ret
END(leaf)

// These two are roots, so no call holds their cost.
// expect handler: self 60, calls 0, inclusive 0
FUNCTION(handler)
    system_call 10, buffer, 4096, 3
    ret
END(handler)

// expect restorer: self 20, calls 0, inclusive 0
FUNCTION(restorer)
    mov $15, %eax
    syscall
END(restorer)
