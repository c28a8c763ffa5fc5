/* The code by which a block is left: counting, and the shadow stack's calls and returns.
 *
 * Calls and returns are real `call` and `ret` instructions, run on the shadow stack, so the CPU
 * still predicts returns while the program's stack holds only its own addresses. */
#ifndef FINEGRIND_ENGINE_X86_EXITS_H
#define FINEGRIND_ENGINE_X86_EXITS_H

#include "collector/callstack.h"
#include "engine/code_cache.h"

/* Where the code just emitted runs on to. */
struct successor {
    uint64_t pc;
    uint32_t context;
    bool exists;
};

/* The transfer that leaves by a link, without its stack pointer. */
struct transfer exits_transfer(const struct link *link, uint64_t target);

/* The session's description of the same. */
struct recording_exit exits_describe(const struct link *link, uint64_t target);

/* Emits a jump to a new link's stub. */
void exits_emit_link(const struct link *link);

/* Whether the engine need not see this transfer; if so, sets the function it enters, or 0. */
bool exits_can_compile(const struct link *link, uint64_t target, uint32_t *function);

/* Emits a jump or call that exits_can_compile allows. A call's return address has been pushed.
 * The track must be in the block's context. */
struct successor exits_emit_transfer(struct track *track, const struct link *link, uint64_t target,
                                     uint32_t function);

/* With the target in r11 and rcx spilled: runs on if the target is this one, with rcx restored.
 * Returns the displacement of the jump that is taken otherwise, for the caller to aim. */
uint8_t *exits_emit_target_check(const struct link *link, uint64_t target);

/* Puts the code for one more target of a LINK_INDIRECT before the others. `miss` is the jump that
 * exits_emit_target_check returned. */
void exits_add_target(struct link *link, uint64_t target, const uint8_t *code, uint8_t *miss);

/* With the target in r11 and rcx spilled. */
void exits_emit_return(const struct link *link);

/* What a callee does to complete its frame. */
void exits_emit_prologue(uint32_t context);

/* Counts the rounds in r11 for the block's instruction of this index. */
void exits_emit_rounds(uint32_t block, uint8_t index);

#endif
