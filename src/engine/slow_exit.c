#include "engine/slow_exit.h"

#include "collector/table.h"
#include "collector/tally.h"
#include "engine/x86/exits.h"

static struct table exits, variants;

void slow_exit_forget_exits(void)
{
    table_clear(&exits);
    table_clear(&variants);
}

uint32_t slow_exit_block_variant(uint32_t block, uint32_t context)
{
    uint32_t *slot = table_slot(&variants, block, context);
    if (!*slot) {
        struct recording_block variant = session->blocks[block];
        variant.context = context;
        *slot = code_cache_add_block(&variant);
    }
    return *slot;
}

static void count(struct thread *thread, const struct recording_exit *exit, uint64_t times)
{
    if (session->blocks[exit->block].context == CONTEXT_BARE || !exit->instructions)
        return;
    _Static_assert(RECORDING_BLOCK_LIMIT <= 1 << 21, "a block must fit its part of the key");
    uint32_t *slot = table_slot(&exits, exit->target << 16 | exit->sites,
                                exit->block << 11 | (uint32_t)exit->instructions << 3 | exit->kind);
    if (!*slot)
        *slot = tally_add_exit(exit, false);
    tally_exit(&thread->track, *slot, times, thread->record);
}

void slow_exit_count(struct thread *thread, const struct link *link, uint64_t target)
{
    struct recording_exit exit = exits_describe(link, link->exit_kind == EXIT_RETURN ? 0 : target);
    struct transfer transfer = exits_transfer(link, target);
    bool has_loaded_stack = code_cache.translations[link->block].stack_load < link->instructions;
    if (exit.kind == EXIT_JUMP || exit.kind == EXIT_BRANCH)
        exit.hides_jump = callstack_callee(session->blocks[link->block].context, &transfer) ||
                          (has_loaded_stack && frames_top(&thread->track)->stack_pointer <
                                                   cpu_stack_pointer(&thread->cpu));
    count(thread, &exit, 1);
    if (has_loaded_stack)
        stacks_switch(&thread->track, thread->cpu.old_stack_pointer, thread->cpu.new_stack_pointer,
                      &transfer.site);
}

/* The thread stands before an instruction in the middle of a block. */
static void stop_short(struct thread *thread, uint32_t index, uint8_t instructions)
{
    const struct recording_block *block = &session->blocks[index];
    struct link link = {.block = index, .instructions = instructions};
    for (unsigned i = 0; i < instructions; i++)
        link.guest_bytes += session->lengths[block->first_length + i];
    while (link.sites < block->site_count &&
           session->sites[block->first_site + link.sites].instruction < instructions)
        link.sites++;
    thread->track.context = block->context;
    thread->cpu.pc = block->address + link.guest_bytes;
    slow_exit_count(thread, &link, 0);
}

static void transfer_to(struct thread *thread, const struct link *link, uint64_t target)
{
    struct cpu *cpu = &thread->cpu;
    thread->track.context = session->blocks[link->block].context;
    cpu->pc = target;
    if (link->transfer_kind == TRANSFER_RETURN)
        cpu->registers[RSP] += link->return_bytes;
    slow_exit_count(thread, link, target);
    struct transfer transfer = exits_transfer(link, target);
    transfer.stack_pointer = cpu_stack_pointer(cpu);
    /* Generated code ends frames only at returns and stack loads. The first time must not differ.
     */
    if (transfer.kind != TRANSFER_RETURN &&
        code_cache.translations[link->block].stack_load >= link->instructions)
        transfer.keeps_frames = true;
    if (link->starts_block)
        callstack_transfer(&thread->track, &transfer);
}

void slow_exit_complete(struct thread *thread)
{
    struct interruption interruption = thread->interruption;
    if (interruption.block) {
        thread->interruption.block = 0;
        stop_short(thread, interruption.block, interruption.instructions);
        if (interruption.rounds)
            count(thread,
                  &(struct recording_exit){.block = interruption.block,
                                           .instructions = interruption.instructions + 1,
                                           .kind = EXIT_ROUNDS},
                  interruption.rounds);
    }
    if (thread->cpu.link == LINK_NONE)
        return;
    const struct link *link = &code_cache.links[thread->cpu.link];
    thread->cpu.link = LINK_NONE;
    switch (link->kind) {
    case LINK_GOTO:
    case LINK_CALLEE:
        thread->cpu.pc = link->target;
        thread->track.context = link->context;
        if (link->kind == LINK_CALLEE)
            frames_mark_active(&thread->track);
        break;
    case LINK_TRANSFER:
        transfer_to(thread, link, link->target);
        break;
    case LINK_INDIRECT:
        transfer_to(thread, link, thread->cpu.target);
        break;
    case LINK_EMULATE:
        stop_short(thread, link->block, link->instructions - 1);
        break;
    default:
        stop_short(thread, link->block, link->instructions);
        code_cache_retire(link->block);
    }
}
