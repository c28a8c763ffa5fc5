/* Moves and fills of about 256 rounds and more, which are simulated a line at a time: of each
 * width, up and down, unaligned, overlapping, and with both streams in one set. */
#include "../assembly.h"

.macro string instruction, from, to
    lea \from(%rbx), %esi
    lea \to(%rbx), %edi
    mov count(%rip), %ecx
    rep \instruction
.endm

FUNCTION(main)
    mov $40, %r15d
1:  imul $4093, %r15d, %ebx
    add $buffer + 65536, %ebx
    imul $23, %r15d, %eax
    add $210, %eax
    mov %eax, count(%rip)
    call strings
    std
    call strings
    cld
    dec %r15d
    jnz 1b
    finish
END(main)

FUNCTION(strings)
    string stosb, 0, 0
    string movsb, 0, 32768
    string movsb, 7, 8
    string movsw, 3000, 20001
    string stosl, 0, 9002
    string movsl, 0, 16384
    string stosq, 0, 40000
    string movsq, 5, 32770
    /* As the first of a block. */
    mov count(%rip), %ecx
    jmp 1f
1:  rep movsb
    ret
END(strings)

    .data
count: .long 0
