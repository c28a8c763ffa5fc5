/* Describes a block's fetches, accesses and branches to the simulation, and emits the code that
 * logs the addresses. A base register is logged once, for as long as it changes only by constants.
 */
#ifndef FINEGRIND_ENGINE_AARCH64_SITES_H
#define FINEGRIND_ENGINE_AARCH64_SITES_H

#include "engine/aarch64/rewrite.h"
#include "engine/builder.h"

/* For the model of a core; before the instruction's accesses and branch. */
void sites_add_work(const struct builder *builder, uint32_t word);

/* Before the instruction itself. */
void sites_add_accesses(struct builder *builder, struct rewriter *rewriter, uint32_t word,
                        uint64_t pc);

/* The predictors index by the address, whose two lowest bits say nothing here. */
static inline void sites_add_branch(const struct builder *builder, enum recording_site_kind kind,
                                    uint64_t pc, enum site_outcome outcome)
{
    builder_add_event(builder, kind, pc / A64_BYTES, outcome);
}

#endif
