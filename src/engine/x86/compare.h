/* Comparing without the flags, by way of rcx. `jrcxz` would be taken when the values are equal, as
 * they mostly are. `loop` runs straight on then, but only AMD's processors do it quickly. */
#ifndef FINEGRIND_ENGINE_X86_COMPARE_H
#define FINEGRIND_ENGINE_X86_COMPARE_H

#include "engine/x86/cpuid.h"
#include "engine/x86/emit.h"

static inline int32_t compare_rcx_if_equal(void)
{
    return cpuid_has_quick_loop;
}

/* Runs on, with rcx at 0, if rcx is that value. Returns the displacement of the jump that is taken
 * if not. */
static inline uint8_t *compare_emit_jump_unless_equal(struct emitter *e, const uint8_t *target)
{
    if (cpuid_has_quick_loop)
        return x86_jump_unless_rcx_is_one(e, target);
    uint8_t *equal = x86_skip(e, SHORT_IF_RCX_ZERO);
    uint8_t *jump = x86_jump(e, target);
    x86_land(e, equal);
    return jump;
}

/* Where that has run on, takes rcx back from its spill. */
static inline void compare_emit_restoring(struct emitter *e)
{
    x86_load(e, RCX, memory_through(RCX, MEMORY_CPU(spill)));
}

#endif
