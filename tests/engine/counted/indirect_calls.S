/* One call site has an arc for each of its targets. */
#include "../assembly.h"

// 1 + 400 * 5 + 2
// expect main: self 2003, calls 1, inclusive 2703
FUNCTION(main)
    mov $400, %ebx
1:  mov %ebx, %eax
    and $3, %eax
    call *table(, %rax, 8)
    dec %ebx
    jnz 1b
    finish
END(main)

// expect one: self 200, calls 200, inclusive 200
FUNCTION(one)
    ret
END(one)

// expect two: self 200, calls 100, inclusive 200
FUNCTION(two)
    endbr64
    ret
END(two)

// A syscall is one instruction.
// expect three: self 300, calls 100, inclusive 300
FUNCTION(three)
    mov $39, %eax
    syscall
    ret
END(three)

    .data
table: .quad one, two, one, three
