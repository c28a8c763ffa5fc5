/* What an instruction gives the simulators: its sites, and the code that logs their addresses.
 * A base register is logged once for as long as it keeps its value, or moves by pushes and pops.
 * All of these do nothing unless the block is simulated. */
#ifndef FINEGRIND_ENGINE_X86_SITES_H
#define FINEGRIND_ENGINE_X86_SITES_H

#include "collector/simulation.h"
#include "engine/x86/builder.h"

/* Call before the instruction is emitted. */
void sites_add_accesses(struct builder *builder, const struct instruction *instruction);

#endif
