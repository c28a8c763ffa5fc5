/* Tail calls in stripped code that has no unwind tables either, as is usual for 32-bit C programs.
 * Nothing there says where a function starts, so the jump itself must show that it leaves one.
 * All here needs the session's lock. */
#ifndef FINEGRIND_QEMU_NAMELESS_H
#define FINEGRIND_QEMU_NAMELESS_H

#include "qemu/blocks.h"

/* A call instruction has led to this address. */
void nameless_note_call(uint64_t target);

/* Whether the block's jump to `target` is such a tail call. */
bool nameless_is_tail_call(const struct block *block, uint64_t target);

#endif
