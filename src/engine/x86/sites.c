#include "engine/x86/sites.h"

#include "engine/x86/rewrite.h"

enum {
    BIT_SLOT_OFFSET = -288,
    X87_BYTES = 160,
    XMM_BYTES = 16,
    XMM_COUNT = 16
};
enum {
    MXCSR_OFFSET = 24,
    XSAVE_HEADER_OFFSET = 512,
    YMM_OFFSET = 576
};

static struct memory next_word(struct builder *builder)
{
    return memory_at(R9, 8 * builder->log_words++);
}

static struct location log_register(struct builder *builder, int real_register)
{
    struct location location = {builder->log_words, 0};
    x86_store(builder->e, next_word(builder), real_register);
    return location;
}

static struct location locate_base(struct builder *builder, int base, int32_t displacement)
{
    if (!(builder->logged_mask & 1U << base)) {
        if (base >= LOGGED_FS) {
            x86_load(builder->e, R11,
                     base == LOGGED_FS ? MEMORY_CPU(fs_base) : MEMORY_CPU(gs_base));
            builder->held = 0;
        }
        int real_register = base >= LOGGED_FS ? R11 : rewrite_register(builder, base);
        builder->logged[base] = log_register(builder, real_register);
        builder->logged_mask |= 1U << base;
    }
    return (struct location){builder->logged[base].word,
                             builder->logged[base].offset + displacement};
}

/* Leaves room for the offsets of pieces and pushes. */
static bool is_small(int64_t offset)
{
    return fits_32(offset - 4096) && fits_32(offset + 4096);
}

static struct memory vector_byte(unsigned offset)
{
    return memory_gs(offsetof(struct cpu, vector) + offset);
}

/* Shifts change the flags, so the bit's number is multiplied by 32 and read back a byte higher. */
static struct location locate_bit(struct builder *builder, const struct instruction *instruction)
{
    struct emitter *e = builder->e;
    int number = rewrite_register(builder, instruction->form->bit_register);
    x86_store(e, vector_byte(0), number);
    x86_load_signed_32(e, R11, vector_byte(0));
    x86_lea(e, R11, memory_indexed(NO_REGISTER, R11, 3, 0));
    x86_lea(e, R11, memory_indexed(NO_REGISTER, R11, 2, 0));
    x86_store(e, vector_byte(0), R11);
    builder->held = 0;
    rewrite_address(builder, instruction);
    x86_store(e, MEMORY_CPU(temporary), RCX);
    x86_load_signed_32(e, RCX, vector_byte(1));
    x86_lea(e, R11, memory_indexed(R11, RCX, 0, 0));
    x86_load(e, RCX, MEMORY_CPU(temporary));
    return log_register(builder, R11);
}

static struct location locate_operand(struct builder *builder,
                                      const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    int64_t displacement = form_displacement(form, instruction->bytes);
    if (form->bit_register != NO_REGISTER)
        return locate_bit(builder, instruction);
    if (form->index == NO_REGISTER && !form->address_32 && is_small(displacement)) {
        int64_t from_block = builder_offset(builder, instruction_fixed_address(instruction));
        if (!form->segment && form->base < REGISTER_COUNT)
            return locate_base(builder, form->base, (int32_t)displacement);
        if (!form->segment && is_small(from_block))
            return (struct location){0, (int32_t)from_block};
        if (form->segment && form->base == NO_REGISTER)
            return locate_base(builder, form->segment == PREFIX_FS ? LOGGED_FS : LOGGED_GS,
                               (int32_t)displacement);
    }
    rewrite_address(builder, instruction);
    return log_register(builder, R11);
}

static void add_access(const struct builder *builder, enum operand_use use, struct location at,
                       int32_t offset, unsigned bytes)
{
    bool is_read = use == USE_READ || (use == USE_MODIFY && settings.cachegrind);
    at.offset += offset;
    builder_add_timed_access(builder, use != USE_READ && use != USE_NONE, at, bytes);
    if (settings.cache_sim && use != USE_NONE)
        simulation_add_site((struct recording_site){
            is_read ? SITE_READ : SITE_WRITE, builder->index, (uint8_t)bytes, at.word, at.offset});
}

static void add_vector_registers(const struct builder *builder, enum operand_use use,
                                 struct location at, int32_t offset)
{
    for (int i = 0; i < XMM_COUNT; i++)
        add_access(builder, use, at, offset + i * XMM_BYTES, XMM_BYTES);
}

/* The dynamic linker, the one common user of xsave, leaves out the x87 state. It is told by its
 * operand, which is on the stack. */
static void add_saved_state(const struct builder *builder, const struct form *form,
                            struct location at)
{
    bool extended = form->use == USE_XSAVE || form->use == USE_XRSTOR;
    enum operand_use use = form->use == USE_FXSAVE || form->use == USE_XSAVE ? USE_WRITE : USE_READ;
    for (int i = 0; form->use == USE_XRSTOR && i < 3; i++)
        add_access(builder, USE_READ, at, XSAVE_HEADER_OFFSET + 8 * i, 8);
    if (!extended || form->base != RSP)
        add_access(builder, use, at, 0, X87_BYTES);
    add_access(builder, use, at, MXCSR_OFFSET, 8);
    add_vector_registers(builder, use, at, X87_BYTES);
    if (extended)
        add_vector_registers(builder, use, at, YMM_OFFSET);
    if (form->use == USE_XSAVE)
        add_access(builder, USE_MODIFY, at, XSAVE_HEADER_OFFSET, 1);
}

/* Skips what follows, with rcx at 0, unless the sign of this element of the stored mask is set. */
static uint8_t *skip_if_disabled(struct emitter *e, const struct form *form, unsigned element)
{
    x86_load_signed_byte(
        e, RCX, memory_gs(offsetof(struct cpu, vector_mask) + (element + 1UL) * form->bytes - 1));
    x86_move_ch_to_ecx(e);
    return x86_skip(e, SHORT_IF_RCX_ZERO);
}

/* Logs the address of each enabled element, and 0 for the others. */
static void add_masked(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    bool reads = form->use == USE_MASKED_READ;
    rewrite_address(builder, instruction);
    x86_store_vector(e, MEMORY_CPU(vector_mask), form->mask, form->vector_bytes);
    x86_store(e, MEMORY_CPU(temporary), RCX);
    for (unsigned i = 0; i < form->elements; i++) {
        uint8_t *disabled = skip_if_disabled(e, form, i);
        x86_lea(e, RCX, memory_at(R11, (int32_t)(i * form->bytes)));
        x86_land(e, disabled);
        add_access(builder, reads ? USE_READ : USE_WRITE, log_register(builder, RCX), 0,
                   form->bytes);
        simulation_add_site(
            (struct recording_site){.kind = reads ? SITE_READ_DISABLED : SITE_WRITE_DISABLED,
                                    .instruction = builder->index});
    }
    x86_load(e, RCX, MEMORY_CPU(temporary));
}

/* Valgrind reads a disabled element from the top of the stack. */
static void add_gathered(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    rewrite_address(builder, instruction);
    x86_store_vector(e, MEMORY_CPU(vector), form->vector, form->vector_bytes);
    if (form->has_vector_mask)
        x86_store_vector(e, MEMORY_CPU(vector_mask), form->mask, 32);
    x86_store(e, MEMORY_CPU(temporary), RCX);
    for (unsigned i = 0; i < form->elements; i++) {
        struct location element = log_register(builder, RSP);
        uint8_t *disabled = form->has_vector_mask ? skip_if_disabled(e, form, i) : NULL;
        if (form->index_bytes == 4)
            x86_load_signed_32(e, RCX, vector_byte(4 * i));
        else
            x86_load(e, RCX, vector_byte(8 * i));
        x86_lea(e, RCX, memory_indexed(R11, RCX, form->scale_shift, 0));
        x86_store(e, memory_at(R9, 8 * element.word), RCX);
        if (disabled)
            x86_land(e, disabled);
        add_access(builder, form->use == USE_GATHER ? USE_READ : USE_WRITE, element, 0,
                   form->bytes);
    }
    x86_load(e, RCX, MEMORY_CPU(temporary));
}

static void add_bit_slot(struct builder *builder, const struct form *form)
{
    struct location slot = locate_base(builder, RSP, BIT_SLOT_OFFSET);
    add_access(builder, USE_WRITE, slot, 0, form->bytes);
    if (form->use == USE_BIT_CHANGE)
        add_access(builder, USE_MODIFY, slot, 0, 1);
    add_access(builder, USE_READ, slot, 0, form->use == USE_BIT_CHANGE ? form->bytes : 1);
}

static void add_operand(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    switch (form->use) {
    case USE_NONE:
        if (form->prefetches)
            add_access(builder, USE_NONE, locate_operand(builder, instruction), 0, 1);
        return;
    case USE_BIT_TEST:
    case USE_BIT_CHANGE:
        add_bit_slot(builder, form);
        return;
    case USE_MASKED_READ:
    case USE_MASKED_WRITE:
        add_masked(builder, instruction);
        return;
    case USE_GATHER:
    case USE_SCATTER:
        add_gathered(builder, instruction);
        return;
    default:
        break;
    }
    struct location at = locate_operand(builder, instruction);
    if (form->use >= USE_FXSAVE) {
        add_saved_state(builder, form, at);
    } else if (form->use == USE_ELEMENTS) {
        for (int i = 0; i < form->elements; i++)
            add_access(builder, USE_READ, at, i * (form->vector_bytes / form->elements),
                       form->bytes);
    } else if (form->use == USE_AND || form->use == USE_OR) {
        bool absorbs = form_immediate(form, instruction->bytes) == (form->use == USE_AND ? 0 : -1);
        add_access(builder, absorbs ? USE_WRITE : USE_MODIFY, at, 0, form->bytes);
    } else {
        if (form->use == USE_LOCKED)
            add_access(builder, USE_READ, at, 0, form->bytes);
        add_access(builder, form->use > USE_MODIFY ? USE_MODIFY : form->use, at, 0, form->bytes);
    }
}

static void add_implied(struct builder *builder, const struct form *form, bool reads)
{
    for (int i = 0; i < 2; i++) {
        const struct implied_access *access = &form->implied[i];
        if (access->use && (access->use == USE_READ) == reads)
            add_access(builder, access->use, locate_base(builder, access->base, access->offset), 0,
                       access->bytes);
    }
}

void sites_add_accesses(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    if (!builder->simulates)
        return;
    builder_add_operation(builder, form->operation);
    if (settings.cache_sim || settings.cycles) {
        add_implied(builder, form, true);
        add_operand(builder, instruction);
        add_implied(builder, form, false);
    }
    if (form->use == USE_LOCKED || form->use == USE_SWAP)
        builder_add_event(builder, SITE_BUS, instruction->pc, TAKEN_NEVER);
    if (form->use == USE_LOCKED)
        builder_add_event(builder, SITE_CONDITIONAL, instruction->pc, TAKEN_NEVER);
    builder->logged[RSP].offset += form->stack_step;
    builder->logged_mask &= ~form_unforeseen_changes(form);
}
