/* What translating a block takes on any processor: its description in the session, its marks, its
 * sites, and the links that leave after the current instruction. */
#ifndef FINEGRIND_ENGINE_BUILDER_H
#define FINEGRIND_ENGINE_BUILDER_H

#include "collector/cycles.h"
#include "collector/simulation.h"
#include "engine/exits.h"

/* An address, as a logged word and a constant. */
struct location {
    uint8_t word;
    int32_t offset;
};

struct builder {
    struct emitter *e;
    uint32_t block;
    uint8_t index;        /* of the instruction being translated */
    uint16_t guest_bytes; /* up to its end */
    uint8_t held;         /* see arch_emit_hold */
    bool simulates;

    uint8_t log_words;
    uint32_t logged_mask;
    struct location logged[32]; /* the present value of each register in the mask */
};

/* `end` is the address after the last instruction. */
void builder_start(struct builder *builder, struct origin origin, uint32_t object,
                   unsigned instructions, uint64_t end, uint8_t stack_load);

/* Its code begins at the end of the hot code. */
void builder_begin_instruction(struct builder *builder, unsigned index, uint8_t length);

static inline struct mark *builder_mark(const struct builder *builder)
{
    return &code_cache.marks[session->blocks[builder->block].first_length + builder->index];
}

static inline int64_t builder_offset(const struct builder *builder, uint64_t address)
{
    return (int64_t)(address - session->blocks[builder->block].address);
}

/* These two do nothing unless the run has such sites. An event is a SITE_CONDITIONAL with its
 * outcome, a SITE_INDIRECT, a SITE_BUS or a SITE_SYSCALL. */
void builder_add_fetch(const struct builder *builder, uint64_t pc, uint8_t length);
void builder_add_event(const struct builder *builder, enum recording_site_kind kind, uint64_t pc,
                       enum site_outcome outcome);

/* Likewise for the model of a core: an operation, then its accesses. See collector/cycles.h. */
void builder_add_operation(const struct builder *builder, int32_t operation);
void builder_add_timed_access(const struct builder *builder, bool writes, struct location at,
                              unsigned bytes);

struct link builder_link_after(const struct builder *builder, enum link_kind kind,
                               enum recording_exit_kind exit_kind);
struct link builder_link_to(const struct builder *builder, enum recording_exit_kind exit_kind,
                            uint64_t target);
struct link builder_indirect_link(const struct builder *builder, bool is_call,
                                  unsigned stub_instructions);

/* After the last instruction. */
struct successor builder_emit_fall_through(const struct builder *builder, bool starts_block);

/* Whether a PLT stub at the target can run as a part of the instruction. */
bool builder_may_inline_stub(const struct builder *builder, uint64_t target);

/* Whether a call only leads to the next instruction, to learn its address. */
bool builder_only_reads_pc(uint64_t next, uint64_t target);

/* Whether code can be emitted now for the target that is in the link's slot. */
bool builder_foresee(const struct link *link, uint64_t slot, uint64_t *target, uint32_t *callee);

#endif
