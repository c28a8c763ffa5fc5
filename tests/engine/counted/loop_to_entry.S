/* A loop that begins at a function's first byte is a loop. Callgrind differs: it sees recursion. */
#include "../assembly.h"

// expect main: self 4, calls 1, inclusive 205
FUNCTION(main)
    mov $100, %ecx
    call spin
    finish
END(main)

// expect spin: self 201, calls 1, inclusive 201
FUNCTION(spin)
    dec %ecx
    jnz spin
    ret
END(spin)
