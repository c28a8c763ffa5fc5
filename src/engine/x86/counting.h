/* The code that counts in the tree and moves through it. With arch.h's functions for jumps and
 * calls, a call and its return are:
 *
 *     caller:   mov gs:[esp + skew], r10               the shadow
 *               movsxd r11, [r10 + link]
 *               cmp dword [r10 + r11 + tag], callee; jne repair
 *               inc qword [r10 + counter]
 *               lea r10, [r10 + r11]
 *               lea r11, [return address]
 *               call callee
 *     callee:   mov [rsp], r11                         the program's stack holds its own address
 *               ...
 *               mov r11, [r10 + minus_return]; add r11, [rsp]; jne engine
 *               inc qword [r10 + counter]
 *               lea r11, [rsp + 8]; lea rsp, [r10 + landing]; ret
 *     landing:  mov rsp, r11
 *               mov r11, gs:[esp + skew]
 *               cmp dword [r11 + tag], caller; jne repair
 *               mov r10, r11
 *
 * The processor thus sees paired calls and returns. Where the flags are live, longer forms leave
 * them alone. */
#ifndef FINEGRIND_ENGINE_X86_COUNTING_H
#define FINEGRIND_ENGINE_X86_COUNTING_H

#include "engine/exits.h"
#include "engine/x86/flags.h"

/* Faults where the push of a call would, while all is as before the instruction. It is for a call
 * whose code lies outside its block. The usual one faults itself, and its count is taken back. */
void counting_emit_probe(void);

/* Of a `ret`, whose instruction may fault. It may pop whole words of arguments too, as V8's do. */
void counting_emit_return(const struct link *link, const struct flags_recipe *recipe,
                          uint16_t popped_bytes);

/* Counts the rounds in r11, and ends their record if there is a log. */
void counting_emit_rounds(uint32_t exit);

/* Checks that the node has room for that exit, before the rounds begin. */
void counting_emit_room_check(const struct link *stop, uint32_t exit);

#endif
