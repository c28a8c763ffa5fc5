/* Counts do not wrap at 2^32. Callgrind differs only in needing a minute for it. */
#include "../assembly.h"

// expect main: self 3, calls 1, inclusive 4400000005
FUNCTION(main)
    call work
    finish
END(main)

// 1 + 4,400,000 * (998 + 2) + 1
// expect work: self 4400000002, calls 1, inclusive 4400000002
FUNCTION(work)
    mov $4400000, %ecx
1:  .rept 998
    nop
    .endr
    dec %ecx
    jnz 1b
    ret
END(work)
