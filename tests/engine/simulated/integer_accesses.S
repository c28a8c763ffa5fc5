/* Reads, writes and modifies by integer instructions, one to a line, at a stride that makes them
 * miss and straddle lines. */
#include "../assembly.h"

FUNCTION(main)
    mov $buffer, %ebx
    mov $3000, %r15d
1:  call modifies
    call atomics
    call stack_operations
    call no_access
    add $188, %ebx
    dec %r15d
    jnz 1b
    finish
END(main)

FUNCTION(modifies)
    add %r15, (%rbx)
    adc %r15d, 100(%rbx)
    incw 200(%rbx)
    negb 300(%rbx)
    shlq $3, 400(%rbx)
    btsl $5, 500(%rbx)
    xadd %rax, 600(%rbx)
    cmpxchg %rcx, 700(%rbx)
    cmovz 800(%rbx), %rdx
    setz 900(%rbx)
    movzbl 1000(%rbx), %esi
    movbe %rsi, 1100(%rbx)
    imul 1200(%rbx), %rdx
    cmp %rdx, 1300(%rbx)
    ret
END(modifies)

/* Aligned, because a locked access across two lines may trap. */
FUNCTION(atomics)
    mov %rbx, %rbp
    and $-16, %rbp
    mov %rbx, %r14
    lock add %r15, 2048(%rbp)
    lock incl 2112(%rbp)
    lock orb $1, 2176(%rbp)
    lock xadd %rax, 2240(%rbp)
    lock btsl $3, 2304(%rbp)
    xchg %rax, 2368(%rbp)
    lock cmpxchg %rcx, 2432(%rbp)
    lock cmpxchg16b 2496(%rbp)
    cmpxchg8b 2560(%rbp)
    ret
END(atomics)

FUNCTION(stack_operations)
    push %rbp
    mov %rsp, %rbp
    push 3000(%rbx)
    pop 3100(%rbx)
    pushf
    popf
    push $5
    call *target(%rip)
    leave
    ret
END(stack_operations)

FUNCTION(no_access)
    prefetcht0 4000(%rbx)
    prefetchnta 4100(%rbx)
    nopl 4200(%rbx)
    lea 4300(%rbx), %rax
    mfence
    lfence
    sfence
    ret
END(no_access)

    .data
target: .quad no_access
