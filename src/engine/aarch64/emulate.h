/* The instructions that the engine does itself, or refuses. The `target` of their link is their
 * last word. */
#ifndef FINEGRIND_ENGINE_AARCH64_EMULATE_H
#define FINEGRIND_ENGINE_AARCH64_EMULATE_H

#include <stdbool.h>
#include <stdint.h>

bool emulate_is_needed(uint32_t word);

#endif
