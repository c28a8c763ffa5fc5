/* rep costs its count plus one, or only the rounds made when a comparison stops it. */
#include "../assembly.h"

// expect main: self 8, calls 1, inclusive 200143
FUNCTION(main)
    call fill
    call fill_nothing
    call copy_backward
    call compare_to_the_end
    call compare_until_different
    call scan_until_found
    finish
END(main)

// 3 + 200001 + 1
// expect fill: self 200005, calls 1, inclusive 200005
FUNCTION(fill)
    mov $buffer, %edi
    mov $200000, %ecx
    mov $7, %al
    rep stosb
    ret
END(fill)

// expect fill_nothing: self 3, calls 1, inclusive 3
FUNCTION(fill_nothing)
    xor %ecx, %ecx
    rep stosq
    ret
END(fill_nothing)

// 4 + 11 + 2
// expect copy_backward: self 17, calls 1, inclusive 17
FUNCTION(copy_backward)
    mov $buffer + 800, %esi
    mov $buffer + 1600, %edi
    mov $10, %ecx
    std
    rep movsq
    cld
    ret
END(copy_backward)

// 3 + 51 + 1
// expect compare_to_the_end: self 55, calls 1, inclusive 55
FUNCTION(compare_to_the_end)
    mov $buffer, %esi
    mov $buffer + 100, %edi
    mov $50, %ecx
    repe cmpsb
    ret
END(compare_to_the_end)

// The 21st byte is the first past the filled part: 3 + 21 + 1
// expect compare_until_different: self 25, calls 1, inclusive 25
FUNCTION(compare_until_different)
    mov $buffer, %esi
    mov $buffer + 199980, %edi
    mov $50, %ecx
    repe cmpsb
    ret
END(compare_until_different)

// The comparison stops it in the very last round: 3 + 26 + 1
// expect scan_until_found: self 30, calls 1, inclusive 30
FUNCTION(scan_until_found)
    mov $buffer + 199975, %edi
    mov $26, %ecx
    xor %eax, %eax
    repne scasb
    ret
END(scan_until_found)
