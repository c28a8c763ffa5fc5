/* String instructions with a `rep`. One costs an Ir for each round, and one more unless a
 * comparison stops it. */
#ifndef FINEGRIND_ENGINE_X86_REPEAT_H
#define FINEGRIND_ENGINE_X86_REPEAT_H

#include "engine/x86/builder.h"

void repeat_emit_native(struct builder *builder, const struct instruction *instruction);

/* For the simulators it is a loop, which ends the block. This emits one round, and the way out if
 * there is none to do. The caller adds the way to the next. */
void repeat_emit_round(struct builder *builder, const struct instruction *instruction);

#endif
