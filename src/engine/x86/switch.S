/* The fixed routines between generated code, the engine's C code and the kernel. See cpu.h. */
#include "engine/x86/cpu.h"

#include <sys/syscall.h>

#define CPU(offset) gs:[(offset) - THREAD_BYTES]
#define REGISTER(n) CPU(CPU_REGISTERS + 8 * (n))
#define FUTEX_WAKE 1
#define FLAGS_UNFIT_FOR_C 0x40500 /* alignment check, direction and trap */
#define FLAG_OVERFLOW_IN_BYTE 8

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

.macro routine name
    .type \name, @function
    label \name
.endm

    .intel_syntax noprefix
    .text

/* From a call whose callee has no translation: complete it. The link is already stored. */
routine x86_enter_callee
    mov [rsp], r11
    jmp save

/* The target is in r11, rcx is spilled, and the link is already stored. */
routine x86_enter_indirect
    mov CPU(CPU_TARGET), r11
    mov rcx, CPU(CPU_SPILL)
    jmp save

/* The link is in r11. Most visits make a node or run a hook. They save only the registers that C
 * may change, and spare the slow popfq. */
routine x86_enter_direct
    mov CPU(CPU_LINK), r11d
save:
    mov REGISTER(0), rax
    mov REGISTER(1), rcx
    mov REGISTER(2), rdx
    mov REGISTER(4), rsp
    mov REGISTER(6), rsi
    mov REGISTER(7), rdi
    mov REGISTER(8), r8
    mov CPU(CPU_OWN_R9), r9
    mov CPU(CPU_OWN_R10), r10
    mov rsp, CPU(CPU_ENGINE_STACK)
    pushfq
    pop rax
    mov CPU(CPU_FLAGS), rax
    test eax, FLAGS_UNFIT_FOR_C
    jnz 1f
    mov rdi, CPU(CPU_SELF)
    call dispatch_quickly
    test al, al
    jz 2f
    mov eax, CPU(CPU_FLAGS)
    xchg al, ah
    and al, FLAG_OVERFLOW_IN_BYTE
    add al, 0x7f
    sahf
    jmp x86_restore
1:  push 0
    popfq
2:  mov REGISTER(3), rbx
    mov REGISTER(5), rbp
    mov REGISTER(12), r12
    mov REGISTER(13), r13
    mov REGISTER(14), r14
    mov REGISTER(15), r15

routine x86_dispatch
    mov rsp, CPU(CPU_ENGINE_STACK)
    mov rdi, CPU(CPU_SELF)
    call dispatch
    mov rbx, REGISTER(3)
    mov rbp, REGISTER(5)
    mov r12, REGISTER(12)
    mov r13, REGISTER(13)
    mov r14, REGISTER(14)
    mov r15, REGISTER(15)
    push qword ptr CPU(CPU_FLAGS)
    popfq
label x86_restore
    mov rax, REGISTER(0)
    mov rdx, REGISTER(2)
    mov rsi, REGISTER(6)
    mov rdi, REGISTER(7)
    mov r8, REGISTER(8)
    mov r9, CPU(CPU_OWN_R9)
    mov r10, CPU(CPU_OWN_R10)
    mov r11, CPU(CPU_OWN_R11)

/* A signal before this point is seen in `attention`. One after it steps on into the code cache. */
label x86_resume_begin
    mov rsp, REGISTER(4)
    mov ecx, CPU(CPU_ATTENTION)
    jrcxz 1f
    mov rcx, REGISTER(1)
    jmp save
1:  mov rcx, REGISTER(1)
    jmp qword ptr CPU(CPU_RESUME)
label x86_resume_end

/* A signal that finds the pc between the next two labels, both included, moves it to the third:
 * either the kernel has not been entered, or it has rewound the call for a restart. */
routine arch_guarded_syscall
    mov rax, rdi
    mov r11, rsi
    mov rdi, [r11]
    mov rsi, [r11 + 8]
    mov rdx, [r11 + 16]
    mov r10, [r11 + 24]
    mov r8, [r11 + 32]
    mov r9, [r11 + 40]
label x86_syscall_begin
    cmp dword ptr CPU(CPU_PENDING_SIGNALS), 0
    jne x86_syscall_abandon
label x86_syscall_instruction
    syscall
    ret
label x86_syscall_abandon
    mov rax, SYSCALL_NOT_MADE
    ret

routine arch_clone
    mov r9, rsi
    mov rsi, [r9 + CPU_ENGINE_STACK]
    mov r10, rcx
    mov eax, SYS_clone
    syscall
    test rax, rax
    jz 1f
    ret
1:  mov rbx, r9
    mov rdi, rbx
    call arch_adopt
    mov rdi, rbx
    call thread_begin
    jmp x86_dispatch

label x86_access_begin
routine arch_copy
    mov rcx, rdx
    rep movsb
    xor eax, eax
    ret

.macro vector_routine name, instruction
routine \name
    mov eax, esi
    mov rdx, rsi
    shr rdx, 32
    mov ecx, 1
    \instruction [rdi]
    xor eax, eax
    ret
.endm

vector_routine x86_save_vectors, xsave64
vector_routine x86_restore_vectors, xrstor64
vector_routine x86_restore_legacy_vectors, fxrstor64

label x86_access_failed
    mov rax, rcx
    ret

routine arch_unlock_and_exit
    mov ebx, esi
    xor eax, eax
    xchg eax, [rdi]
    mov esi, FUTEX_WAKE
    mov edx, 1
    mov eax, SYS_futex
    syscall
    mov edi, ebx
    mov eax, SYS_exit
    syscall

routine arch_signal_return
    mov eax, SYS_rt_sigreturn
    syscall

    .section .note.GNU-stack, "", @progbits
