/* A file can say which level of x86-64 it needs, and glibc refuses one that is beyond the modelled
 * processor, in words that do not lead to the cure. */
#ifndef FINEGRIND_ENGINE_LINUX_ISA_LEVEL_H
#define FINEGRIND_ENGINE_LINUX_ISA_LEVEL_H

#include <stdint.h>

/* Warns of that for the file whose start has just been mapped at `address`. */
void isa_level_check(uint64_t address);

#endif
