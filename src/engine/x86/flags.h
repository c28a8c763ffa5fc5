/* Whether generated code may change the arithmetic flags. That is proved from the program's code
 * and never from the ABI, since assembly passes flags through calls and returns. A signal handler
 * may see other values in flags that are dead. */
#ifndef FINEGRIND_ENGINE_X86_FLAGS_H
#define FINEGRIND_ENGINE_X86_FLAGS_H

#include "engine/x86/builder.h"

/* Whether the code at `pc` overwrites them all before it reads any. `return_address` is where its
 * function returns to, or 0 if that is unknown. Only an object's unchanged code is trusted. */
bool flags_are_dead(uint64_t pc, uint64_t return_address);

/* The same for instructions that are known to run one after another. */
bool flags_die_within(const struct instruction *first, const struct instruction *end);

/* How to get the flags back after changing them, at the end of some instructions. */
struct flags_recipe {
    enum {
        RECIPE_NONE,
        RECIPE_ZERO,       /* they are those of `xor` of a register with itself */
        RECIPE_ADD_TO_RSP, /* of adding `addend` to rsp, which was `distance` lower before that */
        RECIPE_REPEAT,     /* of a comparison of registers that have not changed since */
    } kind;
    int32_t addend, distance;
    const struct instruction *comparison;
};

struct flags_recipe flags_find_recipe(const struct instruction *first,
                                      const struct instruction *end);

/* Clobbers r11. */
void flags_emit_recipe(struct emitter *e, const struct flags_recipe *recipe);

#endif
