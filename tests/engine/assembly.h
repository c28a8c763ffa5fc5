/* The frame of the assembly programs: no C library, and a stack at a fixed address so that cache
 * misses do not depend on the environment. */
/* clang-format off */

#define FUNCTION(name) .type name, @function; name:
#define END(name) .size name, . - name

/* A call to Valgrind or its stand-in, with the result in rdx: three instructions of set-up, and the
 * marker sequence, which counts as one. */
.macro request code
    movq $\code, request_words(%rip)
    lea request_words(%rip), %rax
    xor %edx, %edx
    rol $3, %rdi; rol $13, %rdi; rol $61, %rdi; rol $51, %rdi
    xchg %rbx, %rbx
.endm

    .section .note.GNU-stack, "", @progbits

    .data
request_words: .fill 6, 8, 0

    .bss
    .balign 4096
buffer: .skip 1 << 20
    .skip 1 << 16
stack_top:

/* Four instructions. */
    .text
    .globl _start
FUNCTION(_start)
    mov $stack_top, %esp
    call main
    mov $60, %eax
    syscall
END(_start)

/* Ends main in two instructions, with exit status 0. */
.macro finish
    xor %edi, %edi
    ret
.endm
