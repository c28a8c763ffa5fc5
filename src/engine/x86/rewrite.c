#include "engine/x86/rewrite.h"

enum {
    PREFIX_DS = 0x3e
};

static bool is_taken(int guest_register)
{
    return taken_registers() >> guest_register & 1;
}

int rewrite_register(struct builder *builder, int guest_register)
{
    if (!is_taken(guest_register))
        return guest_register;
    if (builder->held != guest_register)
        x86_load(builder->e, R11, memory_register(guest_register));
    builder->held = (uint8_t)guest_register;
    return R11;
}

/* Adds a word of the thread's state to r11. */
static void add_to_r11(struct emitter *e, struct memory addend, bool address_32)
{
    struct memory sum = memory_indexed(R11, RCX, 0, 0);
    sum.address_32 = address_32;
    x86_store(e, MEMORY_CPU(temporary), RCX);
    x86_load(e, RCX, addend);
    x86_lea(e, R11, sum);
    x86_load(e, RCX, MEMORY_CPU(temporary));
}

/* The memory operand in real registers, without its segment. May use r11. */
static struct memory real_operand(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    if (form->base >= REGISTER_COUNT && form->index == NO_REGISTER) {
        x86_move_constant(builder->e, R11, instruction_fixed_address(instruction));
        builder->held = 0;
        return memory_at(R11, 0);
    }
    bool needs_both = is_taken(form->base) && is_taken(form->index) && form->base != form->index;
    struct memory operand = {
        .displacement = (int32_t)form_displacement(form, instruction->bytes),
        .base = needs_both ? NO_REGISTER : (uint8_t)rewrite_register(builder, form->base),
        .index = (uint8_t)rewrite_register(builder, form->index),
        .scale_shift = form->scale_shift,
        .address_32 = form->address_32,
    };
    if (!needs_both)
        return operand;
    x86_lea(builder->e, R11, operand);
    add_to_r11(builder->e, memory_register(form->base), form->address_32);
    builder->held = 0;
    return memory_at(R11, 0);
}

void rewrite_address(struct builder *builder, const struct instruction *instruction)
{
    uint8_t segment = instruction->form->segment;
    x86_lea(builder->e, R11, real_operand(builder, instruction));
    if (segment)
        add_to_r11(builder->e, segment == PREFIX_FS ? MEMORY_CPU(fs_base) : MEMORY_CPU(gs_base),
                   false);
    builder->held = 0;
}

/* The memory operand with its segment, in real registers. May use r11. */
static struct memory whole_operand(struct builder *builder, const struct instruction *instruction)
{
    if (instruction->form->segment == PREFIX_GS) {
        rewrite_address(builder, instruction);
        return memory_at(R11, 0);
    }
    struct memory operand = real_operand(builder, instruction);
    operand.segment = instruction->form->segment;
    return operand;
}

void rewrite_target(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    if (!form->has_memory) {
        if (rewrite_register(builder, form->operand_register) != R11)
            x86_move(builder->e, R11, form->operand_register);
    } else if (form->base == RIP && !form->segment) {
        x86_load_absolute(builder->e, R11, instruction_fixed_address(instruction));
    } else {
        x86_load(builder->e, R11, whole_operand(builder, instruction));
    }
    builder->held = 0;
}

/* Emits the instruction with another memory operand, which uses only the first 8 registers. */
static void emit_with_operand(struct emitter *e, const struct form *form, uint8_t *bytes,
                              struct memory operand)
{
    for (unsigned i = 0; i < form->prefix_bytes; i++)
        if (bytes[i] == PREFIX_FS || bytes[i] == PREFIX_GS || bytes[i] == PREFIX_ADDRESS_32)
            bytes[i] = form->segment == PREFIX_FS ? PREFIX_FS : PREFIX_DS;
    bytes[form->extension_at] =
        (uint8_t)((bytes[form->extension_at] & ~form->extension_mask) | form->extension_plain);
    unsigned rest = form->displacement_bytes
                        ? form->displacement_at + form->displacement_bytes
                        : form->modrm_at + 1U + ((bytes[form->modrm_at] & 7) == RSP);
    emit_copy(e, bytes, form->modrm_at);
    emit_address(e, bytes[form->modrm_at] >> 3, operand);
    emit_copy(e, bytes + rest, form->length - rest);
}

static bool is_near(const struct emitter *e, const struct instruction *instruction)
{
    return !instruction->form->address_32 && x86_reaches(e, instruction_fixed_address(instruction));
}

static bool is_low(const struct instruction *instruction)
{
    return fits_32((int64_t)instruction_fixed_address(instruction)) &&
           instruction->form->length < LONGEST_INSTRUCTION;
}

/* Where the operand cannot be spelt in the cache, puts its address in a register that the
 * instruction does not use, and returns that. */
static int borrow_for_operand(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    bool is_far = form->base == RIP && !is_near(builder->e, instruction) && !is_low(instruction);
    if (!is_far && form->segment != PREFIX_GS)
        return NO_REGISTER;
    int borrowed = 31 - __builtin_clz(0xffU & ~(form->uses | 1U << RSP | 1U << RBP));
    x86_store(builder->e, MEMORY_CPU(spill), borrowed);
    if (form->segment == PREFIX_GS) {
        rewrite_address(builder, instruction);
        x86_move(builder->e, borrowed, R11);
    } else {
        x86_move_constant(builder->e, borrowed, instruction_fixed_address(instruction));
    }
    builder_mark(builder)->state |= (uint8_t)(borrowed + 1);
    return borrowed;
}

static void emit_relocated(struct emitter *e, const struct instruction *instruction, uint8_t *bytes,
                           int borrowed)
{
    const struct form *form = instruction->form;
    if (borrowed != NO_REGISTER) {
        emit_with_operand(e, form, bytes, memory_at(borrowed, 0));
        return;
    }
    uint64_t address = instruction_fixed_address(instruction);
    if (form->base == RIP && is_low(instruction)) {
        emit_with_operand(e, form, bytes, memory_at(NO_REGISTER, (int32_t)address));
        return;
    }
    if (form->base == RIP) {
        uint32_t displacement = (uint32_t)(address - (uint64_t)e->at - form->length);
        memcpy(bytes + form->displacement_at, &displacement, sizeof displacement);
    }
    emit_copy(e, bytes, form->length);
}

static struct memory own_value(int taken)
{
    return taken == R9 ? MEMORY_CPU(own_r9) : MEMORY_CPU(own_r10);
}

/* Readies the taken registers that the instruction uses. r11 serves for the highest, and the others
 * are themselves for the while. */
static void load_taken(struct builder *builder, const struct form *form, uint8_t *bytes)
{
    int in_r11 = 31 - __builtin_clz(form->uses & taken_registers());
    for (int other = R9; other < in_r11; other++) {
        if (!(form->uses & taken_registers() & 1U << other))
            continue;
        x86_store(builder->e, own_value(other), other);
        if (builder->held == other)
            x86_move(builder->e, other, R11);
        else
            x86_load(builder->e, other, memory_register(other));
        builder_mark(builder)->state |= other == R9 ? MARK_R9_SAVED : MARK_R10_SAVED;
    }
    if (form->needs & 1U << in_r11)
        rewrite_register(builder, in_r11);
    builder->held = (uint8_t)in_r11;
    for (unsigned i = 0; in_r11 != R11 && i < form->key_bytes; i++)
        bytes[i] ^= form->renaming[i] & (in_r11 == R9 ? RENAMES_R9 : RENAMES_R10);
}

static void store_taken(struct builder *builder, const struct form *form)
{
    if (form->changes & 1U << builder->held)
        x86_store(builder->e, memory_register(builder->held), R11);
    for (int other = R9; other < builder->held; other++) {
        if (!(form->uses & taken_registers() & 1U << other))
            continue;
        if (form->changes & 1U << other)
            x86_store(builder->e, memory_register(other), other);
        x86_load(builder->e, other, own_value(other));
    }
}

void rewrite_instruction(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    bool uses_taken = form->uses & taken_registers();
    if (!uses_taken && form->base != RIP && form->segment != PREFIX_GS) {
        emit_copy(e, instruction->bytes, form->length);
        return;
    }
    if (!uses_taken && form->base == RIP && form->is_lea_64) {
        x86_move_constant(e, form->operand_register, instruction_fixed_address(instruction));
        return;
    }
    uint8_t bytes[32];
    __builtin_memcpy(bytes, instruction->bytes, sizeof bytes);
    int borrowed = borrow_for_operand(builder, instruction);
    if (uses_taken)
        load_taken(builder, form, bytes);
    emit_relocated(e, instruction, bytes, borrowed);
    if (uses_taken)
        store_taken(builder, form);
    if (borrowed != NO_REGISTER)
        x86_load(e, borrowed, MEMORY_CPU(spill));
}

/*     lea r11, operand
 *     mov gs:[spill], rax; mov gs:[temporary], rax
 *     lahf; seto al; and gs:[temporary], parts; add al, 0x7f; sahf
 *     mov rax, gs:[temporary]; xsave [r11]; mov rax, gs:[spill] */
void rewrite_state_move(struct builder *builder, const struct instruction *instruction,
                        int8_t parts)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    struct memory operand = whole_operand(builder, instruction);
    struct memory area = memory_at(R11, 0);
    area.segment = operand.segment;
    operand.segment = 0;
    x86_lea(e, R11, operand);
    builder->held = 0;
    x86_store(e, MEMORY_CPU(spill), RAX);
    builder_mark(builder)->state |= RAX + 1;
    x86_store(e, MEMORY_CPU(temporary), RAX);
    x86_flags_to_rax(e);
    x86_and_constant(e, MEMORY_CPU(temporary), parts);
    x86_flags_from_rax(e);
    x86_load(e, RAX, MEMORY_CPU(temporary));
    const uint8_t *modrm = &instruction->bytes[form->modrm_at];
    emit_operation(e, form->is_wide, 0x100U | modrm[-1], *modrm >> 3 & 7, area);
    x86_load(e, RAX, MEMORY_CPU(spill));
}
