/* Code that the program can change without a system call compares its bytes before it runs.
 *
 * The processor sees a store to the very next instruction, so a check can only vouch for the code
 * up to a store. But where the store's address is known by then, the check also tests that it lies
 * elsewhere, and reaches on. If that fails, the block is retired like one that has changed, and its
 * later versions check after every store. */
#ifndef FINEGRIND_ENGINE_X86_CODE_CHECK_H
#define FINEGRIND_ENGINE_X86_CODE_CHECK_H

#include "engine/x86/scan.h"

/* For the builder's instruction and some that follow. Leaves by `stale` unless they are as they
 * were translated. Returns the index after the last. */
unsigned code_check_emit(struct builder *builder, const struct scan *scan,
                         const struct link *stale);

#endif
