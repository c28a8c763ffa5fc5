/* Copies guest instructions into the cache, changing only what must differ there: operands
 * relative to rip or GS, the registers that the engine has taken, and the mask of `xsave`. */
#ifndef FINEGRIND_ENGINE_X86_REWRITE_H
#define FINEGRIND_ENGINE_X86_REWRITE_H

#include "engine/x86/builder.h"

/* Emits an instruction that does not branch, and completes its mark. */
void rewrite_instruction(struct builder *builder, const struct instruction *instruction);

/* Likewise for one of the xsave or xrstor family, as on a processor that has only these parts of
 * the state. The mask's upper half stays: Linux enables no part there. */
void rewrite_state_move(struct builder *builder, const struct instruction *instruction,
                        int8_t parts);

/* Returns the real register that holds a guest register's value, loading r11 if need be. */
int rewrite_register(struct builder *builder, int guest_register);

/* Puts the address of the memory operand in r11, its segment's base included. Cannot fault. */
void rewrite_address(struct builder *builder, const struct instruction *instruction);

/* Puts the target of an indirect jump or call in r11. */
void rewrite_target(struct builder *builder, const struct instruction *instruction);

#endif
