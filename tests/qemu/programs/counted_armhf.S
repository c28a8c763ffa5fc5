/* No libc. Each function's comment gives its Ir, Dr and Dw for one call. An instruction whose
 * condition fails counts in Ir, and makes no access. */
#define FUNCTION(name) .balign 4; .type name, %function; name:
#define END(name) .size name, . - name

    .syntax unified
    .fpu neon
    .data
    .balign 64
buffer: .fill 256, 1, 1

    .text
    .arm
    .globl _start
FUNCTION(_start)                /* 3 + 10 * 8 + 3 */
    movw r4, :lower16:buffer
    movt r4, :upper16:buffer
    mov r5, #10
1:  bl pairs
    bl vectors
    blx choose
    tst r5, #1
    blne early
    blx straight
    subs r5, r5, #1
    bne 1b
    mov r0, #0
    mov r7, #1
    svc 0
END(_start)

FUNCTION(pairs)                 /* 4, 5, 5 */
    push {r4, r5, lr}
    ldrd r0, r1, [r4]
    strd r0, r1, [r4, #16]
    pop {r4, r5, pc}
END(pairs)

FUNCTION(vectors)               /* 5, 3, 3 */
    vldr d0, [r4]
    vstr d0, [r4, #64]
    vld1.8 {d0, d1}, [r4]
    vst1.8 {d0, d1}, [r4]
    bx lr
END(vectors)

FUNCTION(early)                 /* rounds 9 and 7: 3, 0, 1; rounds 5, 3 and 1: 4, 0, 0 */
    cmp r5, #5
    strgt r5, [r4]
    bxgt lr
    mov pc, lr
END(early)

    .thumb
FUNCTION(choose)                /* odd rounds: 5 and a tail call; even rounds: 4, 0, 1 */
    tst r5, #1
    itt eq
    streq r5, [r4]
    bxeq lr
    b.w odd
END(choose)

FUNCTION(odd)                   /* 3, 1, 1 */
    ldr r0, [r4]
    str r0, [r4, #8]
    bx lr
END(odd)

FUNCTION(straight)              /* 601, 300, 300: longer than any one block */
    .rept 300
    ldr.w r0, [r4]
    str.w r0, [r4, #8]
    .endr
    bx lr
END(straight)
