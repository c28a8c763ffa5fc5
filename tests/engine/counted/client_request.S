/* RUNNING_ON_VALGRIND answers 1, and an unknown request leaves the default. */
#include "../assembly.h"

// 4 + 2, twice, and 2
// expect main: self 14, calls 1, inclusive 14
FUNCTION(main)
    request 0x1001
    cmp $1, %rdx
    jne 1f
    request 0x7a7a0000
    test %rdx, %rdx
    jnz 1f
    finish
1:  ud2
END(main)
