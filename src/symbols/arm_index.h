/* .ARM.exidx, the unwind table of 32-bit ARM, which libdw does not read. */
#ifndef FINEGRIND_SYMBOLS_ARM_INDEX_H
#define FINEGRIND_SYMBOLS_ARM_INDEX_H

#include "symbols/object.h"

enum {
    ARM_REGISTERS = 16,
    ARM_STACK_POINTER = 13,
    ARM_LINK_REGISTER = 14,
    ARM_PC = 15
};

/* A function's frame between its prologue and epilogue. Offsets are from the base register. */
struct arm_frame {
    unsigned base;
    int32_t caller_stack;
    uint32_t saved; /* a bit for each register */
    int32_t saved_at[ARM_REGISTERS];
};

size_t arm_index_count(const struct object *object);
uint32_t arm_index_function_start(const struct object *object, size_t entry);

/* Fails for code that is marked as impossible to unwind, as C is by default. */
bool arm_index_frame(const struct object *object, uint64_t address, struct arm_frame *frame);

#endif
