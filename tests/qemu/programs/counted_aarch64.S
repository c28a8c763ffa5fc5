/* No libc. Each function's comment gives its Ir, Dr and Dw for one call. */
#define FUNCTION(name) .type name, %function; name:
#define END(name) .size name, . - name

    .data
    .balign 64
buffer: .fill 256, 1, 1

    .text
    .globl _start
FUNCTION(_start)                /* 3 + 10 * 6 + 3 */
    adrp x19, buffer
    add x19, x19, :lo12:buffer
    mov x20, 10
1:  bl pairs
    bl vectors
    bl choose
    bl straight
    subs x20, x20, 1
    b.ne 1b
    mov x0, 0
    mov x8, 93
    svc 0
END(_start)

FUNCTION(pairs)                 /* 7, 5, 5 */
    ldp x0, x1, [x19]
    stp x0, x1, [x19, 16]
    ldp w0, w1, [x19]
    stp w0, w1, [x19, 32]
    ldrb w0, [x19]
    str x0, [x19, 40]
    ret
END(pairs)

FUNCTION(vectors)               /* 7, 5, 5 */
    ldr q0, [x19]
    str q0, [x19, 64]
    ldp q0, q1, [x19]
    stp q0, q1, [x19, 64]
    ld1 {v0.16b, v1.16b}, [x19]
    st1 {v0.16b, v1.16b}, [x19]
    ret
END(vectors)

FUNCTION(choose)                /* odd rounds: 1 and a tail call; even rounds: 3, 0, 1 */
    tbnz x20, 0, odd
    str x20, [x19]
    ret
END(choose)

FUNCTION(odd)                   /* 3, 1, 1 */
    ldr x0, [x19]
    str x0, [x19, 8]
    ret
END(odd)

FUNCTION(straight)              /* 601, 300, 300: longer than any one block */
    .rept 300
    ldr x0, [x19]
    str x0, [x19, 8]
    .endr
    ret
END(straight)
