/* Translates a block, instruction by instruction. */
#include "engine/aarch64/branches.h"
#include "engine/aarch64/counting.h"
#include "engine/aarch64/exclusive.h"
#include "engine/aarch64/model.h"
#include "engine/aarch64/scan.h"
#include "engine/aarch64/sites.h"
#include "engine/linux/guest_memory.h"

#include <string.h>

static const struct successor nowhere;

struct translator {
    struct builder builder;
    struct rewriter rewriter;
    const struct instruction *unit; /* the exclusive one that is being translated, or NULL */
};

/* Returns the branch on real registers. */
static uint32_t prepare_condition(struct translator *translator, const struct instruction *branch)
{
    sites_add_branch(&translator->builder, SITE_CONDITIONAL, branch->pc, TAKEN_IF_BRANCHED);
    return rewrite_condition(&translator->rewriter, *branch->words);
}

static void emit_side_exit(struct translator *translator, const struct instruction *branch)
{
    uint32_t condition = prepare_condition(translator, branch);
    struct link link = builder_link_to(&translator->builder, EXIT_BRANCH, branch->branch.target);
    if (!translator->unit) {
        branches_emit_link(condition, &link);
        return;
    }
    struct link *added = code_cache_add_link(&link);
    branches_emit_far(condition, code_cache.cold.at);
    exclusive_emit_way_out(COLD, &translator->rewriter.loan, *translator->unit->words);
    code_cache_attach(added, arch_emit_jump(COLD, code_cache_at(added->stub)));
}

/* A backward branch is likely to be taken, so that way is the one that runs straight on. */
static struct successor emit_loop(struct translator *translator, const struct instruction *branch)
{
    uint32_t condition = prepare_condition(translator, branch);
    struct link falls = builder_link_to(&translator->builder, EXIT_PLAIN, branch->pc + A64_BYTES);
    struct link taken = builder_link_to(&translator->builder, EXIT_BRANCH, branch->branch.target);
    branches_emit_link(a64_opposite(condition), &falls);
    return exits_emit_direct(&taken);
}

static bool authenticates(uint32_t branch)
{
    return field(branch, 11, 1);
}

/* Puts the target of an indirect branch in x17, with its signature checked and taken off. */
static void emit_target(struct rewriter *rewriter, uint32_t word)
{
    bool returns_signed = authenticates(word) && field(word, 22, 1);
    unsigned number = returns_signed ? A64_LINK : a64_register(word, A64_N);
    unsigned real = rewrite_register(rewriter, number, SECOND_SCRATCH);
    if (real != SECOND_SCRATCH)
        emit(HOT, a64_move(SECOND_SCRATCH, real));
    if (!authenticates(word))
        return;
    unsigned modifier = rewrite_register(rewriter, a64_register(word, A64_D), SCRATCH);
    if (!returns_signed && !field(word, 24, 1))
        emit_constant(HOT, modifier = SCRATCH, 0);
    emit(HOT, a64_authenticate(SECOND_SCRATCH, modifier, field(word, 10, 1)));
}

/* `jump` holds the operand: it is the instruction itself, or the end of the stub that it leads to.
 * The stub's `slot` is likely to stay as it is, so the code for that target follows at once. */
static struct successor emit_indirect(struct translator *translator, bool is_call,
                                      const struct instruction *jump, unsigned stub_instructions,
                                      uint64_t slot)
{
    sites_add_branch(&translator->builder, SITE_INDIRECT, jump->pc, TAKEN_NEVER);
    struct link link = builder_indirect_link(&translator->builder, is_call, stub_instructions);
    emit_target(&translator->rewriter, *jump->words);
    uint64_t target = 0;
    uint32_t callee = 0;
    if (!slot || !builder_foresee(&link, slot, &target, &callee)) {
        exits_emit_link(&link);
        return nowhere;
    }
    emit_mismatch(HOT, SCRATCH, SECOND_SCRATCH, target);
    branches_emit_link(a64_unless_zero(SCRATCH), &link);
    return exits_emit_transfer(&link, target, callee);
}

static struct successor emit_direct(struct translator *translator,
                                    const struct instruction *instruction)
{
    struct builder *builder = &translator->builder;
    uint64_t target = instruction->branch.target, slot = 0;
    bool is_call = instruction->branch.kind == BRANCH_CALL;
    struct scan stub;
    if (builder_may_inline_stub(builder, target) && scan_stub(&stub, target, &slot)) {
        const struct instruction *jump = &stub.instructions[stub.count - 1];
        for (const struct instruction *part = stub.instructions; part <= jump; part++) {
            builder_add_fetch(builder, part->pc, A64_BYTES);
            sites_add_work(builder, *part->words);
            sites_add_accesses(builder, &translator->rewriter, *part->words, part->pc);
            if (part < jump)
                rewrite_instruction(&translator->rewriter, *part->words, part->pc);
        }
        return emit_indirect(translator, is_call, jump, stub.count, slot);
    }
    struct link link = builder_link_to(builder, is_call ? EXIT_PLAIN : EXIT_JUMP, target);
    if (is_call && builder_only_reads_pc(instruction->pc + A64_BYTES, target))
        emit_constant(HOT, A64_LINK, target);
    else if (is_call)
        link.transfer_kind = TRANSFER_CALL;
    return exits_emit_direct(&link);
}

static void emit_return(struct translator *translator, uint32_t word)
{
    struct link link = builder_link_after(&translator->builder, LINK_RETURN, EXIT_RETURN);
    link.transfer_kind = TRANSFER_RETURN;
    if (authenticates(word) || a64_register(word, A64_N) != A64_LINK) {
        emit_target(&translator->rewriter, word);
        emit(HOT, STORE_TO_CPU(SECOND_SCRATCH, THREAD, target));
        link.target = RETURNS_TO_TARGET;
    }
    if (link.after_stack_load)
        exits_emit_link(&link);
    else
        counting_emit_return(&link);
}

static void emit_emulated(struct builder *builder, const struct instruction *instruction)
{
    uint32_t word = instruction->words[instruction->length / A64_BYTES - 1];
    if (decode_branch(SET_A64, 0, word, 0).kind == BRANCH_SYSCALL)
        builder_add_event(builder, SITE_SYSCALL, instruction->pc, TAKEN_NEVER);
    struct link link = builder_link_after(builder, LINK_EMULATE, EXIT_PLAIN);
    link.target = word;
    exits_emit_link(&link);
}

static void emit_plain(struct translator *translator, const struct instruction *instruction)
{
    struct builder *builder = &translator->builder;
    struct rewriter *rewriter = &translator->rewriter;
    const uint8_t *start = code_cache.hot.at;
    uint32_t word = *instruction->words;
    sites_add_accesses(builder, rewriter, word, instruction->pc);
    if (builder->index == code_cache.translations[builder->block].stack_load) {
        emit_add(HOT, SCRATCH, A64_SP, 0);
        emit(HOT, STORE_TO_CPU(SCRATCH, THREAD, old_stack_pointer));
        rewrite_forget(rewriter);
    }
    a64_keeps_sve |= a64_group(word) == A64_SVE && model_host_has_sve();
    if (instruction->unit_length) {
        branches_reserve(instruction->unit_length - 2U);
        exclusive_begin_unit(rewriter, instruction->words, instruction->unit_length);
        translator->unit = instruction;
    }
    if (translator->unit || !exclusive_emit_alone(rewriter, word, start))
        rewrite_instruction(rewriter, word, instruction->pc);
    if (translator->unit && instruction == translator->unit + translator->unit->unit_length - 1) {
        rewrite_end_loan(rewriter);
        translator->unit = NULL;
    }
}

/* Returns false if the instruction has ended the block, and set the successor. */
static bool emit_instruction(struct translator *translator, const struct instruction *instruction,
                             struct successor *successor)
{
    const struct branch *branch = &instruction->branch;
    /* A store-exclusive may come back to its start, with other values in the scratch registers. */
    if (!translator->unit && a64_exclusive_use(*instruction->words))
        rewrite_forget(&translator->rewriter);
    *successor = nowhere;
    builder_add_fetch(&translator->builder, instruction->pc, instruction->length);
    sites_add_work(&translator->builder, *instruction->words);
    if (instruction->is_emulated)
        emit_emulated(&translator->builder, instruction);
    else if (branch->kind == BRANCH_NONE)
        emit_plain(translator, instruction);
    else if (instruction->loops)
        *successor = emit_loop(translator, instruction);
    else if (branch->conditional)
        emit_side_exit(translator, instruction);
    else if (branch->kind == BRANCH_RETURN)
        emit_return(translator, *instruction->words);
    else if (branch->indirect)
        *successor = emit_indirect(translator, branch->kind == BRANCH_CALL, instruction, 0, 0);
    else
        *successor = emit_direct(translator, instruction);
    return !instruction->is_emulated && !instruction->loops &&
           (branch->kind == BRANCH_NONE || branch->conditional);
}

/* Compares the guest's code with what was translated. Only an `isb` obliges the processor to see a
 * change, and the block ends there. */
static void emit_code_check(const struct builder *builder, const struct scan *scan, uint64_t pc)
{
    struct link link = exits_link(builder->block, 0, 0);
    link.kind = LINK_STALE;
    const uint8_t *stale = branches_add_step(code_cache_at(code_cache_add_link(&link)->stub));
    size_t bytes = code_cache.translations[builder->block].guest_bytes;
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        enum a64_size size = bytes - done < sizeof(uint64_t) ? A64_SIZE_32 : A64_SIZE_64;
        uint64_t expected = 0;
        memcpy(&expected, (const char *)scan->words + done, (size_t)1 << size);
        emit_constant(HOT, SCRATCH, pc + done);
        emit(HOT, a64_load(size, SCRATCH, SCRATCH, 0));
        emit_constant(HOT, SECOND_SCRATCH, expected);
        emit(HOT, a64_xor(SCRATCH, SCRATCH, SECOND_SCRATCH));
        emit_branch(HOT, a64_unless_zero(SCRATCH), stale);
    }
}

uint32_t arch_translate(struct origin origin, uint8_t held, struct successor *successor)
{
    (void)held;
    struct scan scan;
    scan_block(&scan, origin.pc, origin.function);
    if (!scan.count)
        return 0;
    const struct instruction *last = &scan.instructions[scan.count - 1];
    uint64_t end = last->pc + last->length;
    struct translator translator = {.rewriter = {.e = HOT}};
    struct builder *builder = &translator.builder;
    builder_start(builder, origin, scan.object, scan.count, end, scan.stack_load);
    bool falls_through = true;
    for (unsigned i = 0; i < scan.count; i++) {
        builder_begin_instruction(builder, i, scan.instructions[i].length);
        if (!i && scan.is_shared)
            emit_code_check(builder, &scan, origin.pc);
        falls_through = emit_instruction(&translator, &scan.instructions[i], successor);
    }
    if (falls_through)
        *successor = builder_emit_fall_through(builder, scan.starts_block);
    /* Retiring the block will need room for a jump. */
    struct translation *translation = &code_cache.translations[builder->block];
    if (code_cache.hot.at == translation->entry)
        emit(HOT, A64_NOP);
    translation->body_bytes = (uint16_t)(code_cache.hot.at - translation->entry);
    return builder->block;
}
