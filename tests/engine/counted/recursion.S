/* Activations below a function's first are named f'2. */
#include "../assembly.h"

// expect main: self 6, calls 1, inclusive 37
FUNCTION(main)
    mov $4, %edi
    call countdown
    mov $4, %edi
    call ping
    finish
END(main)

// Four activations of 4, 4, 4 and 3. The second costs 11; the call from it, 7 with all below.
// Callgrind differs: it gives countdown'2 21, since it counts the last activation once more.
// expect countdown: self 4, calls 1, inclusive 15
// expect countdown'2: self 11, calls 3, inclusive 18
FUNCTION(countdown)
    dec %edi
    jz 1f
    call countdown
1:  ret
END(countdown)

// ping 4, pong 4, ping'2 4, pong'2 4
// expect ping: self 4, calls 1, inclusive 16
// expect ping'2: self 4, calls 1, inclusive 8
FUNCTION(ping)
    dec %edi
    nop
    call pong
    ret
END(ping)

// expect pong: self 4, calls 1, inclusive 12
// expect pong'2: self 4, calls 1, inclusive 4
FUNCTION(pong)
    dec %edi
    jnz 1f
    nop
    ret
1:  call ping
    ret
END(pong)
