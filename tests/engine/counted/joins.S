/* A block that was first reached by a jump is then entered in every other way: by other jumps, by a
 * return, through a register, after a system call, and after its translation was discarded. */
#include "../assembly.h"

// 1 + 10 * 5 + 2
// expect main: self 53, calls 1, inclusive 473
FUNCTION(main)
    mov $10, %ebx
1:  call ways
    call diamond
    call discards
    dec %ebx
    jnz 1b
    finish
END(main)

// 10 * (2 + (4 + 1) + (5 + 2) + (5 + 3) + (2 + 1))
// expect ways: self 250, calls 10, inclusive 260
FUNCTION(ways)
    mov $4, %r12d
    jmp shared
by_return:
    call leaf
shared:
    dec %r12d
    jz 1f
    cmp $2, %r12d
    ja by_return
    je by_register
    mov $39, %eax
    syscall
    jmp shared
by_register:
    mov $shared, %eax
    jmp *%rax
1:  ret
END(ways)

// expect leaf: self 10, calls 10, inclusive 10
FUNCTION(leaf)
    ret
END(leaf)

// Odd rounds take 5 instructions, and even ones 7.
// expect diamond: self 60, calls 10, inclusive 60
FUNCTION(diamond)
    test $1, %bl
    jnz 1f
    nop
    nop
    jmp 2f
1:  nop
2:  nop
    ret
END(diamond)

// 10 * (1 + 2 + 4 + 1 + 2)
// expect discards: self 100, calls 10, inclusive 100
FUNCTION(discards)
    jmp 1f
    ud2
1:  movq $1b, request_words + 8(%rip)
    movq $1, request_words + 16(%rip)
    request 0x1002
    jmp 2f
    ud2
2:  nop
    ret
END(discards)
