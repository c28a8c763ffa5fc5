#include "engine/x86/code_check.h"

#include "engine/x86/flags.h"

#include <sys/param.h>

enum {
    /* Keeps the sums of displacements within 32 bits. */
    FARTHEST_STORE = 1 << 30,
    WIDEST_RANGE = 4096
};

/* The instructions that one check covers. */
struct stretch {
    const struct instruction *first, *end;
    unsigned moved; /* the registers that have changed so far, but by pushes and pops */
    int32_t stack_offset;
    unsigned bases; /* of its stores */
    struct stored_range {
        int32_t first, last; /* from the base's value at the check */
    } ranges[REGISTER_COUNT];
};

static bool add_store(struct stretch *stretch, unsigned base, int64_t offset, unsigned bytes)
{
    if (base >= REGISTER_COUNT || stretch->moved & 1U << base ||
        (uint64_t)offset + FARTHEST_STORE > 2UL * FARTHEST_STORE)
        return false;
    int32_t first = (int32_t)offset + (base == RSP ? stretch->stack_offset : 0);
    int32_t last = first + (int32_t)bytes - 1;
    struct stored_range *range = &stretch->ranges[base];
    bool is_known = stretch->bases & 1U << base;
    /* What lies between two distant stores may well be the code. */
    if (is_known && (int64_t)MAX(range->last, last) - MIN(range->first, first) > WIDEST_RANGE)
        return false;
    range->first = is_known ? MIN(range->first, first) : first;
    range->last = is_known ? MAX(range->last, last) : last;
    stretch->bases |= 1U << base;
    return true;
}

/* Returns false unless the instruction is a push, or stores once at a register plus a constant. */
static bool foresee_store(struct stretch *stretch, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    if (form->stack_step)
        return form->stack_step < 0 &&
               add_store(stretch, RSP, form->stack_step, (unsigned)-form->stack_step);
    bool is_simple = form->use >= USE_WRITE && form->use <= USE_SWAP && !form->implied[0].use &&
                     form->index == NO_REGISTER && form->bit_register == NO_REGISTER &&
                     !form->segment && !form->address_32 && form->bytes < FORM_MOST_BYTES;
    return is_simple &&
           add_store(stretch, form->base, form_displacement(form, instruction->bytes), form->bytes);
}

static void find_stretch(struct stretch *stretch, const struct builder *builder,
                         const struct scan *scan)
{
    /* Only anonymous, private memory has no second address. */
    bool foresees = scan->change == CHANGE_BY_STORES && !code_cache_has_changed(builder->block);
    const struct instruction *at = stretch->first = &scan->instructions[builder->index];
    stretch->moved = stretch->bases = 0;
    stretch->stack_offset = 0;
    for (; at < &scan->instructions[scan->count - 1]; at++) {
        const struct form *form = at->form;
        if (form->writes_memory && !(foresees && foresee_store(stretch, at)))
            break;
        stretch->stack_offset += form->stack_step;
        stretch->moved |= form_unforeseen_changes(form);
    }
    stretch->end = at + 1;
}

/*     lea rax, [base + last]; sub rax, r11
 *     cmp rax, bytes + last - first; jb stale */
static void emit_store_test(struct emitter *e, int base, struct stored_range range, unsigned bytes,
                            const uint8_t *stale)
{
    bool is_in_memory = base == RAX || taken_registers() & 1U << base;
    if (is_in_memory)
        x86_load(e, RAX, base == RAX ? MEMORY_CPU(temporary) : memory_register(base));
    x86_lea(e, RAX, memory_at(is_in_memory ? RAX : base, range.last));
    x86_operate_on(e, OPERATION_SUBTRACT, RAX, R11);
    x86_operate(e, OPERATION_COMPARE, RAX, (int32_t)bytes + range.last - range.first);
    x86_jump_for_good(e, CONDITION_BELOW, stale);
}

/*     mov rax, word; cmp rax, [r11 + n]; jne stale       for all of them */
static void emit_comparisons(struct emitter *e, const uint8_t *code, unsigned bytes,
                             const uint8_t *stale)
{
    unsigned step = bytes >= 8 ? 8 : bytes >= 4 ? 4 : 1;
    for (unsigned done = 0; done < bytes; done += step) {
        unsigned at = MIN(done, bytes - step);
        uint64_t word = (uint64_t)form_number(code, at, step);
        if (step == sizeof word) {
            x86_move_constant_64(e, RAX, word);
            x86_compare_memory(e, RAX, memory_at(R11, (int32_t)at));
        } else {
            x86_compare_constant(e, memory_at(R11, (int32_t)at), step, (uint32_t)word);
        }
        x86_jump_for_good(e, CONDITION_NOT_EQUAL, stale);
    }
}

static void emit_restoring(struct emitter *e, bool needs_flags)
{
    if (needs_flags) {
        x86_load(e, RAX, MEMORY_CPU(spill));
        x86_flags_from_rax(e);
    }
    x86_load(e, RAX, MEMORY_CPU(temporary));
}

/* The flags are always saved, since changed code might read them.
 *     mov gs:[temporary], rax; lahf; seto al; mov gs:[spill], rax
 *     mov r11, pc
 *     ...
 *     mov rax, gs:[spill]; add al, 0x7f; sahf       unless they are dead
 *     mov rax, gs:[temporary] */
unsigned code_check_emit(struct builder *builder, const struct scan *scan, const struct link *stale)
{
    struct stretch stretch;
    find_stretch(&stretch, builder, scan);
    unsigned bytes = (unsigned)(instruction_end(stretch.end - 1) - stretch.first->pc);
    const uint8_t *way_out = code_cache.cold.at;
    emit_restoring(&code_cache.cold, true);
    code_cache_add_link(stale);

    struct emitter *e = builder->e;
    x86_store(e, MEMORY_CPU(temporary), RAX);
    x86_flags_to_rax(e);
    x86_store(e, MEMORY_CPU(spill), RAX);
    x86_move_constant(e, R11, stretch.first->pc);
    for (int base = 0; base < REGISTER_COUNT; base++)
        if (stretch.bases & 1U << base)
            emit_store_test(e, base, stretch.ranges[base], bytes, way_out);
    emit_comparisons(e, stretch.first->bytes, bytes, way_out);
    emit_restoring(e, !flags_die_within(stretch.first, stretch.end));
    builder->held = 0;
    return (unsigned)(stretch.end - scan->instructions);
}
