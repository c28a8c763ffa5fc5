/* Pseudo-random accesses, branches and calls, over more code and data than the caches hold. */
#include "../assembly.h"

FUNCTION(main)
    mov $1, %r12d
    mov $20000, %r15d
1:  call next_random
    and $0xffff7, %eax
    mov buffer(%rax), %rcx
    call next_random
    and $0x7fff, %eax
    mov %rcx, buffer(%rax)
    test $0x10, %al
    jz 2f
    addw $1, buffer + 63(%rax)
2:  test $7, %r15b
    jnz 3f
    mov %eax, %ecx
    and $3, %ecx
    jrcxz 3f
4:  loop 4b
3:  call next_random
    and $511, %eax
    imul $93, %eax, %eax
    add $stubs, %eax
    call dispatch
    dec %r15d
    jnz 1b
    finish
END(main)

FUNCTION(next_random)
    movabs $6364136223846793005, %rax
    imul %rax, %r12
    inc %r12
    mov %r12, %rax
    shr $33, %rax
    ret
END(next_random)

/* 512 stubs of 93 bytes, whose instructions straddle lines in every way. */
FUNCTION(dispatch)
    mov $done, %edx
    test $3, %r15b
    jz 1f
    mov first_stub(%rip), %eax
1:  jmp *%rax
done:
    ret
stubs:
    .rept 512
    .rept 8
    movabs $1 << 40, %rsi
    .endr
    test $0x1000000, %r12d
    jz 1f
    nop
    nop
1:  jmp *%rdx
    .endr
END(dispatch)

/* In memory, because Valgrind does not count a jump to a constant as indirect. */
    .data
first_stub: .long stubs
