/* The decoder for each family of machines. */
#ifndef FINEGRIND_SYMBOLS_DISASSEMBLY_PRIVATE_H
#define FINEGRIND_SYMBOLS_DISASSEMBLY_PRIVATE_H

#include "symbols/disassembly.h"

struct decoder {
    /* Returns the state for the other two, or NULL. */
    void *(*open)(const struct object *object, enum assembly_syntax syntax, struct error *error);
    void (*close)(void *state);
    /* Sets the size, text, kind and target of the instruction, whose address is set. On failure
     * sets only the size: how many bytes to show as data. */
    bool (*decode)(void *state, const uint8_t *code, size_t size, struct instruction *instruction);
};

extern const struct decoder x86_decoder, arm_decoder;

#endif
