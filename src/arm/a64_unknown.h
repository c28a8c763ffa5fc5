/* The A64 instructions whose effects the decoder does not know. They are named here because the
 * disassemblers of older distributions reject just these. */
#ifndef FINEGRIND_ARM_A64_UNKNOWN_H
#define FINEGRIND_ARM_A64_UNKNOWN_H

#include <stdbool.h>
#include <stdint.h>

struct a64_unknown {
    const char *feature;
    /* Together, the mnemonic. They are empty for the newest, and for those of SME that cannot run
     * before an `smstart`. */
    const char *stem, *ending;
};

/* Returns false if the word is none of them. */
bool a64_is_unknown(uint32_t word, struct a64_unknown *name);

#endif
