/* What the files that emit a block's parts share. The builder's `held` is the taken register of
 * which r11 is a copy, or 0. */
#ifndef FINEGRIND_ENGINE_X86_BUILDER_H
#define FINEGRIND_ENGINE_X86_BUILDER_H

#include "engine/builder.h"
#include "engine/x86/emit.h"
#include "engine/x86/form.h"

/* Beside the general registers, the bases of FS and GS can be logged. */
enum {
    LOGGED_FS = REGISTER_COUNT,
    LOGGED_GS
};

/* Those of the guest's that live in memory, a bit for each; see cpu.h. */
static inline unsigned taken_registers(void)
{
    return (settings.site_counters ? 1U << R9 : 0) | 1U << R10 | 1U << R11;
}

struct instruction {
    const struct form *form;
    const uint8_t *bytes;
    uint64_t pc;
};

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->pc + instruction->form->length;
}

/* The link that leaves before the current instruction. */
static inline struct link builder_link_before(const struct builder *builder,
                                              const struct instruction *instruction)
{
    struct link link = builder_link_after(builder, LINK_STALE, EXIT_PLAIN);
    link.instructions--;
    link.guest_bytes -= instruction->form->length;
    return link;
}

/* Of a direct branch. */
static inline uint64_t instruction_target(const struct instruction *instruction)
{
    return instruction_end(instruction) +
           (uint64_t)form_immediate(instruction->form, instruction->bytes);
}

/* Of a memory operand without registers. */
static inline uint64_t instruction_fixed_address(const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    uint64_t address = (uint64_t)form_displacement(form, instruction->bytes) +
                       (form->base == RIP ? instruction_end(instruction) : 0);
    return form->address_32 ? (uint32_t)address : address;
}

#endif
