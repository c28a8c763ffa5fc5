/* Translates a block, instruction by instruction. */
#include "engine/linux/regions.h"
#include "engine/x86/code_check.h"
#include "engine/x86/counting.h"
#include "engine/x86/cpuid.h"
#include "engine/x86/repeat.h"
#include "engine/x86/rewrite.h"
#include "engine/x86/scan.h"
#include "engine/x86/sites.h"
#include "protocol/memory.h"

static const struct successor nowhere;

/* No later code of the block can fault for the guest. Retiring it will need room for a jump, and a
 * program that steps itself must find some code for an implied one. */
static void end_body(const struct builder *builder)
{
    struct translation *translation = &code_cache.translations[builder->block];
    if (translation->body_bytes)
        return;
    ptrdiff_t bytes = builder->e->at - translation->entry;
    if (bytes < JUMP_BYTES || bytes == builder_mark(builder)->offset)
        x86_nop(builder->e, bytes < JUMP_BYTES ? (unsigned)(JUMP_BYTES - bytes) : 1);
    translation->body_bytes = (uint16_t)(builder->e->at - translation->entry);
}

static void emit_branch_to_link(struct emitter *e, unsigned condition, const struct link *link)
{
    struct link *added = code_cache_add_link(link);
    code_cache_attach(added, x86_jump_if(e, condition, code_cache_at(added->stub)));
}

/* A backward branch is likely to be taken, so that way is the one that runs straight on. */
static struct successor emit_loop(struct builder *builder, const struct instruction *instruction,
                                  uint64_t target)
{
    struct link falls = builder_link_to(builder, EXIT_PLAIN, instruction_end(instruction));
    struct link taken = builder_link_to(builder, EXIT_BRANCH, target);
    emit_branch_to_link(builder->e, instruction->form->condition ^ 1U, &falls);
    return exits_emit_direct(&taken);
}

/* The instruction is copied with its target changed to a jump that lies just behind it. */
static void emit_short_branch(struct builder *builder, const struct instruction *instruction)
{
    struct emitter *e = builder->e;
    emit_copy(e, instruction->bytes, instruction->form->length);
    uint8_t *taken = e->at;
    uint8_t *falls = x86_skip(e, SHORT_ALWAYS);
    x86_land(e, taken);
    struct link link = builder_link_to(builder, EXIT_BRANCH, instruction_target(instruction));
    exits_emit_link(&link);
    x86_land(e, falls);
}

static struct successor emit_simulated_repeat(struct builder *builder,
                                              const struct instruction *instruction)
{
    repeat_emit_round(builder, instruction);
    if (instruction->form->compares) {
        builder_add_event(builder, SITE_CONDITIONAL, instruction->pc, TAKEN_IF_BRANCHED);
        return emit_loop(builder, instruction, instruction->pc);
    }
    struct link again = builder_link_to(builder, EXIT_PLAIN, instruction->pc);
    again.starts_block = false;
    return exits_emit_direct(&again);
}

static void spill_rcx(struct builder *builder)
{
    x86_store(builder->e, MEMORY_CPU(spill), RCX);
    builder_mark(builder)->state = RCX + 1;
}

static void emit_probe(struct builder *builder)
{
    counting_emit_probe();
    end_body(builder);
}

/* A record in the log could not be taken back. A block that has been retired before may have a slot
 * that keeps changing. */
static bool needs_probe(const struct builder *builder)
{
    return !builder->index || settings.site_counters || code_cache_has_changed(builder->block) ||
           function_notes[session->blocks[builder->block].function].is_bare;
}

static void emit_indirect_operand(struct builder *builder, const struct instruction *jump)
{
    spill_rcx(builder);
    rewrite_target(builder, jump);
}

/* A slot of a PLT, or one that the program cannot write, is compared at the cost of the flags.
 *     mov r11, target; cmp r11, [slot]; jne elsewhere */
static bool emit_slot_check(struct builder *builder, const struct instruction *instruction,
                            const struct instruction *jump, struct link *link, uint64_t target)
{
    struct emitter *e = builder->e;
    uint64_t slot = instruction_fixed_address(jump);
    bool is_steady = link->stub_instructions ||
                     (regions_protection(slot) == PROT_READ && flags_are_dead(target, 0));
    if (!is_steady || !(fits_32((int64_t)slot) || x86_reaches(e, slot)))
        return false;
    x86_move_constant(e, R11, target);
    if (fits_32((int64_t)slot))
        x86_compare_memory(e, R11, memory_at(NO_REGISTER, (int32_t)slot));
    else
        x86_compare_relative(e, R11, slot);
    link->may_fault = link->transfer_kind == TRANSFER_CALL && !needs_probe(builder);
    if (link->transfer_kind == TRANSFER_CALL && !link->may_fault)
        emit_probe(builder);
    struct emitter *cold = &code_cache.cold;
    x86_jump_for_good(e, CONDITION_NOT_EQUAL, cold->at);
    if (link->may_fault) {
        struct link stale = builder_link_before(builder, instruction);
        code_cache_add_link(&stale);
        return true;
    }
    x86_store(cold, MEMORY_CPU(spill), RCX);
    x86_load_absolute(cold, R11, slot);
    exits_emit_cold_link(link);
    return true;
}

/* `jump` holds the operand: it is the instruction itself, or the end of the stub that it leads to.
 * A slot's present value is likely to stay, so the code for that target follows at once. */
static struct successor emit_indirect(struct builder *builder,
                                      const struct instruction *instruction,
                                      const struct instruction *jump, unsigned stub_instructions)
{
    uint8_t kind = instruction->form->kind;
    bool is_call = kind == FORM_CALL || kind == FORM_CALL_INDIRECT;
    builder_add_event(builder, SITE_INDIRECT, jump->pc, TAKEN_NEVER);
    struct link link = builder_indirect_link(builder, is_call, stub_instructions);

    uint64_t target = 0;
    uint32_t callee = 0;
    bool is_foreseen = jump->form->base == RIP && !jump->form->segment &&
                       builder_foresee(&link, instruction_fixed_address(jump), &target, &callee);
    if (is_foreseen && emit_slot_check(builder, instruction, jump, &link, target))
        return exits_emit_transfer(&link, target, callee);
    emit_indirect_operand(builder, jump);
    if (is_call)
        emit_probe(builder);
    if (!is_foreseen) {
        exits_emit_link(&link);
        return nowhere;
    }
    uint8_t *miss = arch_emit_target_check(target);
    struct link *added = code_cache_add_link(&link);
    x86_retarget(miss, code_cache_at(added->stub));
    code_cache_attach(added, miss);
    return exits_emit_transfer(&link, target, callee);
}

static struct successor emit_direct(struct builder *builder, const struct instruction *instruction)
{
    uint64_t target = instruction_target(instruction);
    struct scan stub;
    if (builder_may_inline_stub(builder, target) && scan_stub(&stub, target)) {
        for (unsigned i = 0; i < stub.count; i++)
            builder_add_fetch(builder, stub.instructions[i].pc, stub.instructions[i].form->length);
        sites_add_accesses(builder, &stub.instructions[stub.count - 1]);
        return emit_indirect(builder, instruction, &stub.instructions[stub.count - 1], stub.count);
    }
    bool is_call = instruction->form->kind == FORM_CALL;
    struct link link = builder_link_to(builder, is_call ? EXIT_PLAIN : EXIT_JUMP, target);
    uint64_t next = instruction_end(instruction);
    if (is_call && (builder_only_reads_pc(next, target) || scan_takes_return_address(target))) {
        x86_move_constant(builder->e, R11, next);
        x86_push(builder->e, R11);
        link.held = 0;
    } else if (is_call) {
        uint32_t callee = 0;
        link.transfer_kind = TRANSFER_CALL;
        link.may_fault = !needs_probe(builder) && exits_can_compile(&link, target, &callee);
        if (link.may_fault)
            return exits_emit_transfer(&link, target, callee);
        emit_probe(builder);
    }
    return exits_emit_direct(&link);
}

static void emit_return(struct builder *builder, const struct instruction *instruction)
{
    struct link link = builder_link_after(builder, LINK_RETURN, EXIT_RETURN);
    link.transfer_kind = TRANSFER_RETURN;
    uint16_t popped_bytes = (uint16_t)form_immediate(instruction->form, instruction->bytes);
    link.target = popped_bytes;
    if (popped_bytes % sizeof(uint64_t)) {
        x86_load(builder->e, R11, memory_at(RSP, 0));
        exits_emit_link(&link);
        return;
    }
    function_notes[session->blocks[builder->block].function].may_pop_arguments |=
        popped_bytes || link.after_stack_load ||
        (builder->index && instruction[-1].form->stack_step < 0);
    struct flags_recipe recipe = flags_find_recipe(instruction - builder->index, instruction);
    counting_emit_return(&link, &recipe, popped_bytes);
}

static void emit_plain(struct builder *builder, const struct instruction *instruction)
{
    uint8_t stack_load = code_cache.translations[builder->block].stack_load;
    if (builder->index == stack_load)
        x86_store(builder->e, MEMORY_CPU(old_stack_pointer), RSP);
    /* The program sizes its save areas for the processor that it sees, and the real one would write
     * past them for AVX-512. */
    uint8_t use = instruction->form->use;
    if ((use == USE_XSAVE || use == USE_XRSTOR) && !settings.host_cpu)
        rewrite_state_move(builder, instruction, HASWELL_XCR0);
    else
        rewrite_instruction(builder, instruction);
}

/* Returns false if the instruction has ended the block, and set the successor. */
static bool emit_instruction(struct builder *builder, const struct instruction *instruction,
                             struct successor *successor)
{
    const struct form *form = instruction->form;
    *successor = nowhere;
    builder_add_fetch(builder, instruction->pc, form->length);
    if (form->kind != FORM_REPEAT)
        sites_add_accesses(builder, instruction);
    switch (form->kind) {
    case FORM_PLAIN:
    case FORM_TRAP:
        emit_plain(builder, instruction);
        return true;
    case FORM_BRANCH: {
        uint64_t target = instruction_target(instruction);
        builder_add_event(builder, SITE_CONDITIONAL, instruction->pc, TAKEN_IF_BRANCHED);
        if (target <= instruction->pc) {
            *successor = emit_loop(builder, instruction, target);
            return false;
        }
        struct link link = builder_link_to(builder, EXIT_BRANCH, target);
        emit_branch_to_link(builder->e, form->condition, &link);
        return true;
    }
    case FORM_LOOP:
        builder_add_event(builder, SITE_CONDITIONAL, instruction->pc, TAKEN_IF_BRANCHED);
        emit_short_branch(builder, instruction);
        return true;
    case FORM_REPEAT:
        if (builder->simulates)
            *successor = emit_simulated_repeat(builder, instruction);
        else
            repeat_emit_native(builder, instruction);
        return !builder->simulates;
    case FORM_JUMP:
    case FORM_CALL:
        *successor = emit_direct(builder, instruction);
        return false;
    case FORM_JUMP_INDIRECT:
    case FORM_CALL_INDIRECT:
        *successor = emit_indirect(builder, instruction, instruction, 0);
        return false;
    case FORM_RETURN:
        emit_return(builder, instruction);
        return false;
    default: {
        if (form->kind == FORM_SYSCALL)
            builder_add_event(builder, SITE_SYSCALL, instruction->pc, TAKEN_NEVER);
        struct link link = builder_link_after(builder, LINK_EMULATE, EXIT_PLAIN);
        link.target = form->kind;
        exits_emit_link(&link);
        return false;
    }
    }
}

/* Whether the first taken register that the block needs is this one. */
static bool gains_by(const struct scan *scan, uint8_t held)
{
    for (unsigned i = 0; held && i < scan->count; i++)
        if (scan->instructions[i].form->uses & taken_registers())
            return scan->instructions[i].form->needs & 1U << held;
    return false;
}

static uint32_t translate_scanned(const struct scan *scan, struct origin origin, uint8_t held,
                                  struct successor *successor)
{
    const struct instruction *last = &scan->instructions[scan->count - 1];
    struct builder builder;
    builder_start(&builder, origin, scan->object, scan->count, instruction_end(last),
                  scan->stack_load);
    /* A hook at the block's start uses r11. */
    if (!recording_follows_heap(&settings) && gains_by(scan, held))
        builder.held = code_cache.translations[builder.block].held = held;
    bool falls_through = true;
    unsigned checked = scan->change ? 0 : scan->count;
    for (unsigned i = 0; i < scan->count; i++) {
        builder_begin_instruction(&builder, i, scan->instructions[i].form->length);
        if (i == checked) {
            struct link stale = builder_link_before(&builder, &scan->instructions[i]);
            checked = code_check_emit(&builder, scan, &stale);
        }
        falls_through = emit_instruction(&builder, &scan->instructions[i], successor);
    }
    /* Only a trap is reported after its instruction, and that place must be the block's own. */
    if (last->form->kind == FORM_TRAP) {
        builder_mark(&builder)[1].offset =
            (uint16_t)(builder.e->at - code_cache.translations[builder.block].entry);
        x86_nop(builder.e, 1);
    }
    if (falls_through)
        *successor = builder_emit_fall_through(&builder, scan->starts_block);
    end_body(&builder);
    return builder.block;
}

uint32_t arch_translate(struct origin origin, uint8_t held, struct successor *successor)
{
    struct scan scan;
    scan_block(&scan, origin.pc, origin.function);
    return scan.count ? translate_scanned(&scan, origin, held, successor) : 0;
}
