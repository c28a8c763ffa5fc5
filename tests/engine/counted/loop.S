/* A loop of calls, and a branch taken every other time. */
#include "../assembly.h"

// 1 + 1000 * 3 + 2
// expect main: self 3003, calls 1, inclusive 6503
FUNCTION(main)
    mov $1000, %ebx
1:  call odd_or_even
    dec %ebx
    jnz 1b
    finish
END(main)

// 500 * 3 + 500 * 4
// expect odd_or_even: self 3500, calls 1000, inclusive 3500
FUNCTION(odd_or_even)
    test $1, %bl
    jz 1f
    nop
1:  ret
END(odd_or_even)
