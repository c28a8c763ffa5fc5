/* The encodings of collector/x86/emit.h, and the operands that reach the thread's state. */
#ifndef FINEGRIND_ENGINE_X86_EMIT_H
#define FINEGRIND_ENGINE_X86_EMIT_H

#include "collector/x86/emit.h"
#include "engine/x86/cpu.h"

/* A place in the thread. */
static inline struct memory memory_gs(uint64_t offset)
{
    return (struct memory){
        (int32_t)offset - THREAD_BYTES, NO_REGISTER, NO_REGISTER, 0, PREFIX_GS, false};
}

#define MEMORY_CPU(field) memory_gs(offsetof(struct cpu, field))

/* The same place, by way of a register that holds 0. Zen passes a stored value to its load at once
 * only if one of the two has a register in its address, and else takes 8 cycles. */
static inline struct memory memory_through(int zero, struct memory place)
{
    place.base = (uint8_t)zero;
    return place;
}

static inline struct memory memory_register(int guest_register)
{
    return memory_gs(CPU_REGISTERS + 8UL * (unsigned)guest_register);
}

#endif
