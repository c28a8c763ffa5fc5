/* The state of one block's translation, shared by the files that emit its parts. */
#ifndef FINEGRIND_ENGINE_X86_BUILDER_H
#define FINEGRIND_ENGINE_X86_BUILDER_H

#include "engine/code_cache.h"
#include "engine/x86/emit.h"
#include "engine/x86/form.h"

/* Beside the general registers, the bases of FS and GS can be logged. */
enum {
    LOGGED_FS = REGISTER_COUNT,
    LOGGED_GS,
    LOGGED_COUNT
};

struct instruction {
    const struct form *form;
    const uint8_t *bytes;
    uint64_t pc;
};

struct builder {
    struct emitter *e;
    uint32_t block;
    uint8_t index;     /* of the instruction being translated */
    uint8_t r11_holds; /* R10 or R11 if it is a copy of that guest register; else NO_REGISTER */
    bool simulates;

    uint8_t log_words;
    uint32_t logged_mask;
    struct {
        uint8_t word;
        int32_t change; /* of the register since it was logged */
    } logged[LOGGED_COUNT];
};

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->pc + instruction->form->length;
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

static inline struct mark *builder_mark(const struct builder *builder)
{
    return &code_cache.marks[session->blocks[builder->block].first_length + builder->index];
}

#endif
