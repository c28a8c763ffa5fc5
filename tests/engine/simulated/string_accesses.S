/* String instructions access memory and branch in every round. Counts come from memory, because
 * Valgrind drops a branch on a constant. */
#include "../assembly.h"

FUNCTION(main)
    mov $200, %r15d
1:  imul $1021, %r15d, %ebx
    add $buffer, %ebx
    mov %r15d, %eax
    and $31, %eax
    mov %eax, count(%rip)
    call strings
    dec %r15d
    jnz 1b
    finish
END(main)

FUNCTION(strings)
    mov %ebx, %edi
    mov count(%rip), %ecx
    rep stosq
    mov %ebx, %esi
    add $5000, %edi
    mov count(%rip), %ecx
    rep movsl
    mov %ebx, %esi
    lea 8(%rbx), %edi
    mov count(%rip), %ecx
    repe cmpsb
    lea -300(%rbx), %edi
    mov count(%rip), %ecx
    repne scasb
    mov count(%rip), %ecx
    std
    rep movsw
    cld
    movsq
    stosb
    lodsl
    scasw
    ret
END(strings)

    .data
count: .long 0
