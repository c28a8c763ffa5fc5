/* Translates one block, at the end of the hot code. */
#ifndef FINEGRIND_ENGINE_X86_BLOCK_H
#define FINEGRIND_ENGINE_X86_BLOCK_H

#include "engine/x86/exits.h"
#include "engine/x86/scan.h"

/* Returns the published block. If `successor` exists, the caller must emit it next. */
uint32_t block_translate(struct track *track, const struct scan *scan, uint32_t context,
                         struct successor *successor);

#endif
