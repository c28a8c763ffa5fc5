#include "engine/x86/block.h"

#include "engine/linux/guest_memory.h"
#include "engine/x86/cpuid.h"
#include "engine/x86/rewrite.h"
#include "engine/x86/sites.h"

static const struct successor nowhere;

/* The link that leaves after the current instruction. */
static struct link link_after(const struct builder *builder, const struct instruction *instruction,
                              enum link_kind kind, enum recording_exit_kind exit_kind)
{
    const struct recording_block *block = &session->blocks[builder->block];
    return (struct link){.kind = (uint8_t)kind,
                         .exit_kind = exit_kind,
                         .transfer_kind = TRANSFER_JUMP,
                         .block = builder->block,
                         .sites = block->site_count,
                         .guest_bytes = (uint16_t)(instruction_end(instruction) - block->address),
                         .instructions = builder->index + 1,
                         .log_words = builder->log_words,
                         .starts_block = true};
}

static struct link link_to(const struct builder *builder, const struct instruction *instruction,
                           enum recording_exit_kind exit_kind, uint64_t target)
{
    struct link link = link_after(builder, instruction, LINK_TRANSFER, exit_kind);
    link.target = target;
    return link;
}

static struct successor emit_transfer(struct track *track, const struct link *link)
{
    uint32_t function = 0;
    if (exits_can_compile(link, link->target, &function))
        return exits_emit_transfer(track, link, link->target, function);
    exits_emit_link(link);
    return nowhere;
}

static void emit_branch_to_link(struct emitter *e, unsigned condition, const struct link *link)
{
    struct link *added = code_cache_add_link(link);
    code_cache_attach(added, x86_jump_if(e, condition, code_cache_at(added->stub)));
}

/* A backward branch is likely to be taken, so that way is the one that runs straight on. */
static struct successor emit_loop(struct track *track, struct builder *builder,
                                  const struct instruction *instruction, uint64_t target)
{
    struct link falls = link_to(builder, instruction, EXIT_PLAIN, instruction_end(instruction));
    struct link taken = link_to(builder, instruction, EXIT_BRANCH, target);
    emit_branch_to_link(builder->e, instruction->form->condition ^ 1U, &falls);
    return emit_transfer(track, &taken);
}

/* The instruction is copied with its target changed to a jump that lies just behind it. */
static void emit_short_branch(struct builder *builder, const struct instruction *instruction)
{
    struct emitter *e = builder->e;
    emit_copy(e, instruction->bytes, instruction->form->length);
    uint8_t *taken = e->at;
    uint8_t *falls = x86_skip(e, SHORT_ALWAYS);
    x86_land(e, taken);
    struct link link = link_to(builder, instruction, EXIT_BRANCH, instruction_target(instruction));
    exits_emit_link(&link);
    x86_land(e, falls);
}

static uint8_t *skip_if_count_is_zero(struct emitter *e, const struct form *form)
{
    if (form->address_32)
        emit_8(e, PREFIX_ADDRESS_32);
    return x86_skip(e, SHORT_IF_RCX_ZERO);
}

/* A `rep` costs one Ir for each round, and one more unless a comparison stops it.
 *     mov r11, rcx
 *     rep ...
 *     not r11; lea r11, [r11 + rcx]; not r11      the rounds
 *     jcc on; lea r11, [r11 - 1]; on:             if it compares */
static void emit_native_repeat(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    if (!session->contexts[session->blocks[builder->block].context].collecting) {
        emit_copy(e, instruction->bytes, form->length);
        return;
    }
    struct mark *mark = builder_mark(builder);
    uint8_t *no_rounds = skip_if_count_is_zero(e, form);
    if (form->address_32)
        x86_move_32(e, R11, RCX);
    else
        x86_move(e, R11, RCX);
    mark->state = MARK_REPEAT;
    mark->repeat_offset =
        (uint16_t)(e->at - code_cache.translations[builder->block].entry - mark->offset);
    emit_copy(e, instruction->bytes, form->length);
    x86_not(e, R11);
    x86_lea(e, R11, memory_indexed(R11, RCX, 0, 0));
    x86_not(e, R11);
    if (form->compares) {
        uint8_t *ran_out = x86_skip(e, SHORT_IF | form->condition);
        x86_lea(e, R11, memory_at(R11, -1));
        x86_land(e, ran_out);
    }
    exits_emit_rounds(builder->block, builder->index);
    x86_land(e, no_rounds);
    builder->r11_holds = NO_REGISTER;
}

/* For the simulators a `rep` is a loop of single rounds, each a block's execution. */
static struct successor emit_simulated_repeat(struct track *track, struct builder *builder,
                                              const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    bool inverted = form->compares && !settings.cachegrind;
    sites_add_event(builder, SITE_CONDITIONAL, instruction->pc,
                    inverted ? TAKEN_IF_BRANCHED : TAKEN_UNLESS_BRANCHED);
    uint8_t *finished = skip_if_count_is_zero(e, form);
    uint8_t *round = x86_skip(e, SHORT_ALWAYS);
    x86_land(e, finished);
    struct link out = link_to(builder, instruction, EXIT_BRANCH, instruction_end(instruction));
    exits_emit_link(&out);
    x86_land(e, round);

    sites_add_accesses(builder, instruction);
    for (unsigned i = 0; i < form->length; i++)
        if (i >= form->prefix_bytes || (instruction->bytes[i] | 1) != PREFIX_REP)
            emit_8(e, instruction->bytes[i]);
    if (form->address_32)
        x86_lea_32(e, RCX, memory_at(RCX, -1));
    else
        x86_lea(e, RCX, memory_at(RCX, -1));
    if (form->compares) {
        sites_add_event(builder, SITE_CONDITIONAL, instruction->pc, TAKEN_IF_BRANCHED);
        return emit_loop(track, builder, instruction, instruction->pc);
    }
    struct link again = link_to(builder, instruction, EXIT_PLAIN, instruction->pc);
    again.starts_block = false;
    return emit_transfer(track, &again);
}

static void spill_rcx(struct builder *builder)
{
    x86_store(builder->e, MEMORY_CPU(spill), RCX);
    builder_mark(builder)->state = RCX + 1;
}

static void push_return_address(struct emitter *e, uint64_t address, int scratch)
{
    if (address <= INT32_MAX) {
        x86_push_constant(e, (int32_t)address);
    } else {
        x86_move_constant(e, scratch, address);
        x86_push(e, scratch);
    }
}

/* `jump` holds the operand: it is the instruction itself, or the end of the stub that it leads to.
 * A slot's present value is likely to stay, so the code for that target follows at once. */
static struct successor emit_indirect(struct track *track, struct builder *builder,
                                      const struct instruction *instruction,
                                      const struct instruction *jump, unsigned stub_instructions)
{
    uint8_t kind = instruction->form->kind;
    bool is_call = kind == FORM_CALL || kind == FORM_CALL_INDIRECT;
    sites_add_event(builder, SITE_INDIRECT, jump->pc, TAKEN_NEVER);
    spill_rcx(builder);
    rewrite_target(builder, jump);
    if (is_call)
        push_return_address(builder->e, instruction_end(instruction), RCX);
    struct link link =
        link_after(builder, instruction, LINK_INDIRECT, is_call ? EXIT_PLAIN : EXIT_JUMP);
    link.transfer_kind = is_call ? TRANSFER_CALL : TRANSFER_JUMP;
    link.stub_instructions = (uint8_t)stub_instructions;

    uint64_t target = 0;
    uint32_t function = 0;
    if (jump->form->base != RIP || jump->form->segment ||
        !guest_read(&target, instruction_fixed_address(jump), sizeof target) ||
        !collector_object_at(target) || !exits_can_compile(&link, target, &function)) {
        exits_emit_link(&link);
        return nowhere;
    }
    uint8_t *miss = exits_emit_target_check(&link, target);
    struct link *added = code_cache_add_link(&link);
    x86_retarget(miss, code_cache_at(added->stub));
    code_cache_attach(added, miss);
    return exits_emit_transfer(track, &link, target, function);
}

/* A call of the next instruction, which pops the address. */
static bool only_reads_pc(const struct instruction *call)
{
    uint64_t next = instruction_end(call);
    if (instruction_target(call) != next)
        return false;
    const struct recording_symbol *symbol = contexts_locate(next).symbol;
    return !symbol || symbol->start != next;
}

static struct successor emit_direct(struct track *track, struct builder *builder,
                                    const struct instruction *instruction)
{
    const struct recording_block *block = &session->blocks[builder->block];
    uint64_t target = instruction_target(instruction);
    struct scan stub;
    if (contexts_section(block->object, target) == SECTION_SKIPPED &&
        contexts_has_calls(block->context) && scan_stub(&stub, target)) {
        for (unsigned i = 0; i < stub.count; i++)
            sites_add_fetch(builder, stub.instructions[i].pc, stub.instructions[i].form->length);
        sites_add_accesses(builder, &stub.instructions[stub.count - 1]);
        return emit_indirect(track, builder, instruction, &stub.instructions[stub.count - 1],
                             stub.count);
    }
    bool is_call = instruction->form->kind == FORM_CALL;
    struct link link = link_to(builder, instruction, is_call ? EXIT_PLAIN : EXIT_JUMP, target);
    if (is_call)
        push_return_address(builder->e, instruction_end(instruction), R11);
    if (is_call && !only_reads_pc(instruction))
        link.transfer_kind = TRANSFER_CALL;
    return emit_transfer(track, &link);
}

static void emit_return(struct builder *builder, const struct instruction *instruction)
{
    spill_rcx(builder);
    x86_load(builder->e, R11, memory_at(RSP, 0));
    struct link link = link_after(builder, instruction, LINK_INDIRECT, EXIT_RETURN);
    link.transfer_kind = TRANSFER_RETURN;
    link.return_bytes =
        sizeof(uint64_t) + (uint16_t)form_immediate(instruction->form, instruction->bytes);
    if (code_cache.translations[builder->block].stack_load == NO_STACK_LOAD)
        exits_emit_return(&link);
    else
        exits_emit_link(&link);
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
    if (builder->index >= stack_load && instruction->form->loads_stack_pointer)
        x86_store(builder->e, MEMORY_CPU(new_stack_pointer), RSP);
}

/* Returns false if the instruction has ended the block, and set the successor. */
static bool emit_instruction(struct track *track, struct builder *builder,
                             const struct instruction *instruction, struct successor *successor)
{
    const struct form *form = instruction->form;
    *successor = nowhere;
    sites_add_fetch(builder, instruction->pc, form->length);
    if (form->kind != FORM_REPEAT)
        sites_add_accesses(builder, instruction);
    switch (form->kind) {
    case FORM_PLAIN:
    case FORM_TRAP:
        emit_plain(builder, instruction);
        return true;
    case FORM_BRANCH: {
        uint64_t target = instruction_target(instruction);
        sites_add_event(builder, SITE_CONDITIONAL, instruction->pc, TAKEN_IF_BRANCHED);
        if (target <= instruction->pc) {
            *successor = emit_loop(track, builder, instruction, target);
            return false;
        }
        struct link link = link_to(builder, instruction, EXIT_BRANCH, target);
        emit_branch_to_link(builder->e, form->condition, &link);
        return true;
    }
    case FORM_LOOP:
        sites_add_event(builder, SITE_CONDITIONAL, instruction->pc, TAKEN_IF_BRANCHED);
        emit_short_branch(builder, instruction);
        return true;
    case FORM_REPEAT:
        if (builder->simulates)
            *successor = emit_simulated_repeat(track, builder, instruction);
        else
            emit_native_repeat(builder, instruction);
        return !builder->simulates;
    case FORM_JUMP:
    case FORM_CALL:
        *successor = emit_direct(track, builder, instruction);
        return false;
    case FORM_JUMP_INDIRECT:
    case FORM_CALL_INDIRECT:
        *successor = emit_indirect(track, builder, instruction, instruction, 0);
        return false;
    case FORM_RETURN:
        emit_return(builder, instruction);
        return false;
    default: {
        if (form->kind == FORM_SYSCALL)
            sites_add_event(builder, SITE_SYSCALL, instruction->pc, TAKEN_NEVER);
        struct link link = link_after(builder, instruction, LINK_EMULATE, EXIT_PLAIN);
        link.form = form;
        exits_emit_link(&link);
        return false;
    }
    }
}

/* Compares the guest's code with what was translated, up to the first instruction that could
 * change it again, and returns the index after that one.
 *     mov gs:[temporary], rax; lahf; seto al
 *     mov r11, pc
 *     cmp dword [r11 + n], bytes; jne stale       for all of them
 *     add al, 0x7f; sahf; mov rax, gs:[temporary] */
static unsigned emit_code_check(struct builder *builder, const struct scan *scan)
{
    const struct instruction *first = &scan->instructions[builder->index];
    const struct instruction *last = first;
    while (last < &scan->instructions[scan->count - 1] && !last->form->writes_memory)
        last++;
    struct link link = link_after(builder, first, LINK_STALE, EXIT_PLAIN);
    link.instructions--;
    link.guest_bytes -= first->form->length;
    const uint8_t *stale = code_cache.cold.at;
    x86_flags_from_rax(&code_cache.cold);
    x86_load(&code_cache.cold, RAX, MEMORY_CPU(temporary));
    code_cache_add_link(&link);

    struct emitter *e = builder->e;
    x86_store(e, MEMORY_CPU(temporary), RAX);
    x86_flags_to_rax(e);
    x86_move_constant(e, R11, first->pc);
    unsigned length = (unsigned)(instruction_end(last) - first->pc);
    unsigned step = length < 4 ? 1 : 4;
    for (unsigned done = 0; done < length; done += step) {
        unsigned at = done + step <= length ? done : length - step;
        x86_compare_constant(e, memory_at(R11, (int32_t)at), step,
                             (uint32_t)form_number(first->bytes, at, step));
        x86_jump_if(e, CONDITION_NOT_EQUAL, stale);
    }
    x86_flags_from_rax(e);
    x86_load(e, RAX, MEMORY_CPU(temporary));
    builder->r11_holds = NO_REGISTER;
    return (unsigned)(last - scan->instructions) + 1;
}

static uint32_t describe_block(const struct scan *scan, uint32_t context)
{
    uint32_t first_length = session->count.lengths;
    for (unsigned i = 0; i < scan->count; i++)
        session->lengths[first_length + i] = scan->instructions[i].form->length;
    session->count.lengths += scan->count + 1;
    return code_cache_add_block(
        &(struct recording_block){.address = scan->instructions[0].pc,
                                  .context = context,
                                  .object = scan->object,
                                  .first_length = first_length,
                                  .first_site = session->count.sites,
                                  .instruction_count = (uint8_t)scan->count});
}

uint32_t block_translate(struct track *track, const struct scan *scan, uint32_t context,
                         struct successor *successor)
{
    struct emitter *e = &code_cache.hot;
    struct builder builder = {.e = e,
                              .block = describe_block(scan, context),
                              .r11_holds = NO_REGISTER,
                              .simulates = settings.site_counters && context != CONTEXT_BARE,
                              .log_words = 1};
    struct translation *translation = &code_cache.translations[builder.block];
    struct mark *marks = builder_mark(&builder);
    const struct instruction *last = &scan->instructions[scan->count - 1];
    translation->guest_bytes = (uint16_t)(instruction_end(last) - scan->instructions[0].pc);
    translation->stack_load = scan->stack_load;
    code_cache_publish(builder.block);

    bool falls_through = true;
    unsigned checked = scan->may_change ? 0 : scan->count;
    for (unsigned i = 0; i < scan->count; i++) {
        builder.index = (uint8_t)i;
        marks[i] = (struct mark){.offset = (uint16_t)(e->at - translation->entry)};
        if (i == checked)
            checked = emit_code_check(&builder, scan);
        falls_through = emit_instruction(track, &builder, &scan->instructions[i], successor);
    }
    /* Only a trap is reported after its instruction. */
    marks[scan->count] = (struct mark){.offset = last->form->kind == FORM_TRAP
                                                     ? (uint16_t)(e->at - translation->entry)
                                                     : UINT16_MAX};
    if (falls_through) {
        struct link link = link_to(&builder, last, EXIT_PLAIN, instruction_end(last));
        link.starts_block = scan->starts_block;
        *successor = emit_transfer(track, &link);
    }
    /* Retiring the block will need room for a jump. */
    while (e->at - translation->entry < JUMP_BYTES)
        x86_nop(e);
    translation->body_bytes = (uint16_t)(e->at - translation->entry);
    return builder.block;
}
