#include "engine/slow_exit.h"

#include "collector/life.h"
#include "collector/returns.h"
#include "collector/shadow.h"
#include "collector/tally.h"
#include "collector/tree.h"
#include "engine/exits.h"
#include "engine/heap_hooks.h"
#include "engine/linux/address_space.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/regions.h"

static struct table exits;

void slow_exit_forget_exits(void)
{
    table_clear(&exits);
}

void slow_exit_keep(void)
{
    table_keep(&exits);
}

static void count(struct thread *thread, const struct recording_exit *exit, uint64_t times)
{
    if (function_notes[exit->function].is_bare || (!exit->instructions && !exit->follows))
        return;
    _Static_assert(RECORDING_BLOCK_LIMIT <= 1 << 21, "a block must fit its part of the key");
    /* A slot for each target would make the nodes of longjmp as large as the program. */
    bool needs_target =
        settings.branch_sim || settings.cycles || (settings.jumps && !exit->hides_jump);
    uint32_t *index = table_slot(
        &exits, (needs_target ? exit->target << 16 : 0) | exit->sites << 1 | exit->hides_jump,
        (uint32_t)exit->block << 11 | (uint32_t)exit->instructions << 3 | exit->kind);
    if (!*index)
        *index = tally_add_exit(exit);
    tally_exit(&thread->track, *index, times, thread->log);
}

void slow_exit_count(struct thread *thread, const struct link *link)
{
    struct recording_exit exit = exits_describe(link, 0);
    count(thread, &exit, 1);
}

void slow_exit_count_way_in(struct thread *thread, struct link *link)
{
    struct link nothing = exits_link(link->block, 0, 0);
    slow_exit_count(thread, &nothing);
    link->stands_alone = true;
}

/* The thread will go on through the dispatcher, and so joins nothing. */
static void count_planned(struct thread *thread, uint32_t index)
{
    struct recording_exit exit = session->exits[index];
    if (exit.slot && !exit.joins) {
        tally_exit(&thread->track, index, 1, thread->log);
        return;
    }
    exit.joins = 0;
    count(thread, &exit, 1);
}

/* The thread stands before an instruction in the middle of a block. */
static void stop_short(struct thread *thread, uint32_t index, unsigned instructions)
{
    const struct recording_block *block = &session->blocks[index];
    unsigned bytes = 0;
    for (unsigned i = 0; i < instructions; i++)
        bytes += session->lengths[block->first_length + i];
    struct link link = exits_link(index, instructions, bytes);
    while (link.sites &&
           session->sites[block->first_site + link.sites - 1].instruction >= instructions)
        link.sites--;
    thread->cpu.pc = block->address + bytes;
    if (!instructions)
        heap_hooks_expect_repeat(thread);
    thread->after_stack_load = link.after_stack_load;
    slow_exit_count(thread, &link);
}

static bool has_switched(const struct thread *thread, const struct link *link)
{
    return link->after_stack_load &&
           callstack_is_far(thread->cpu.old_stack_pointer, cpu_stack_pointer(&thread->cpu));
}

bool slow_exit_changes_frame(const struct thread *thread, const struct link *link)
{
    if (has_switched(thread, link))
        return true;
    struct transfer transfer = exits_transfer(link, thread->cpu.target);
    transfer.stack_pointer = cpu_stack_pointer(&thread->cpu);
    transfer.site.return_address = arch_return_address(&thread->cpu);
    return !transfer.site.object && callstack_has_left_frame(&thread->track, &transfer);
}

uint32_t slow_exit_unwinds_to(const struct thread *thread, const struct link *link)
{
    /* The engine's own exit for such a jump tells the recorder to hide it. */
    if (link->kind != LINK_INDIRECT || !link->after_stack_load || settings.jumps)
        return 0;
    struct transfer transfer = exits_transfer(link, thread->cpu.target);
    transfer.stack_pointer = cpu_stack_pointer(&thread->cpu);
    return callstack_unwinds_to(&thread->track, transfer);
}

static void transfer_to(struct thread *thread, const struct link *link, uint64_t target)
{
    struct cpu *cpu = &thread->cpu;
    struct track *track = &thread->track;
    struct transfer transfer = exits_transfer(link, target);
    transfer.switched = has_switched(thread, link);
    transfer.old_stack_pointer = cpu->old_stack_pointer;
    transfer.stack_pointer = cpu_stack_pointer(cpu);
    if (transfer.kind == TRANSFER_CALL)
        arch_complete_call(cpu, transfer.site.return_address);
    else if (transfer.kind == TRANSFER_RETURN)
        transfer.stack_pointer = arch_complete_return(cpu, link);
    if (transfer.kind != TRANSFER_CALL)
        transfer.site.return_address = arch_return_address(cpu);
    cpu->pc = target;
    thread->after_stack_load =
        link->after_stack_load && transfer.kind == TRANSFER_JUMP && !link->is_indirect;

    if (link->is_repair && !link->unwinds && transfer.kind != TRANSFER_RETURN) {
        if (link->exit)
            count_planned(thread, link->exit);
        if (link->arc)
            callstack_enter(track, link->arc, transfer.stack_pointer);
        return;
    }
    struct recording_exit exit =
        exits_describe(link, transfer.kind == TRANSFER_RETURN ? 0 : target);
    if (settings.jumps && transfer.kind == TRANSFER_JUMP && link->starts_block)
        exit.hides_jump = callstack_callee(exit.function, &transfer) ||
                          callstack_may_unwind(exit.function, &transfer);
    if (transfer.kind == TRANSFER_RETURN && link->exit)
        tally_exit(track, link->exit, 1, thread->log);
    else
        count(thread, &exit, 1);
    if (link->starts_block)
        callstack_transfer(track, &transfer);
}

/* Only a stack's overflow comes here, so a search will do. */
void slow_exit_take_call_back(struct thread *thread, uint32_t block, struct recording_node *caller)
{
    uint32_t exit = thread->faulted_call, count = session->count.exits;
    while (exit >= count || session->exits[exit].block != block || !session->exits[exit].arc)
        exit = exit + 1 < count ? exit + 1 : 0;
    thread->faulted_call = exit;
    thread->track.node = caller;
    tally_exit(&thread->track, exit, UINT64_MAX, NULL);
}

static void complete_interruption(struct thread *thread)
{
    struct interruption interruption = thread->interruption;
    thread->interruption.block = 0;
    stop_short(thread, interruption.block, interruption.instructions);
    const struct recording_block *block = &session->blocks[interruption.block];
    if (interruption.rounds)
        count(thread,
              &(struct recording_exit){.block = interruption.block,
                                       .function = block->function,
                                       .sites = block->site_count,
                                       .instructions = interruption.instructions + 1,
                                       .kind = EXIT_ROUNDS},
              interruption.rounds);
}

static uint64_t pointer_at_call(const struct cpu *cpu, const struct link *landing)
{
    return cpu_stack_pointer(cpu) - landing->popped_bytes;
}

void slow_exit_complete(struct thread *thread)
{
    struct cpu *cpu = &thread->cpu;
    if (thread->interruption.block)
        complete_interruption(thread);
    if (cpu->link == LINK_NONE)
        return;
    const struct link *link = &code_cache.links[cpu->link];
    cpu->link = LINK_NONE;
    uint64_t target = 0;
    switch (link->kind) {
    case LINK_GOTO:
    case LINK_CALLEE:
    case LINK_LANDING:
        cpu->pc = link->target;
        thread->after_stack_load = link->after_stack_load;
        if (link->kind == LINK_LANDING)
            callstack_transfer(&thread->track,
                               &(struct transfer){.kind = TRANSFER_RETURN,
                                                  .site = {.target = link->target},
                                                  .stack_pointer = pointer_at_call(cpu, link)});
        break;
    case LINK_TRANSFER:
    case LINK_INDIRECT:
        if (link->may_fault && !arch_can_call(cpu))
            stop_short(thread, link->block, link->instructions - 1U);
        else
            transfer_to(thread, link, link->kind == LINK_TRANSFER ? link->target : cpu->target);
        break;
    case LINK_RETURN:
        if (arch_return_target(cpu, link, &target))
            transfer_to(thread, link, target);
        else
            stop_short(thread, link->block, link->instructions - 1U);
        break;
    case LINK_EMULATE:
        stop_short(thread, link->block, link->instructions - 1U);
        break;
    default:
        stop_short(thread, link->block, link->instructions);
        if (!link->is_repair)
            code_cache_retire(link->block);
    }
}

bool slow_exit_complete_return(struct thread *thread)
{
    struct track *track = &thread->track;
    struct recording_node *node = track->node;
    slow_exit_complete(thread);
    return track->node == nodes_newest(track, node) && node->context &&
           !collector_object_at(thread->cpu.pc) && !returns_function_at(thread->cpu.pc);
}

void collector_catch_up(struct track *track)
{
    slow_exit_complete(thread_of(track));
}

/* Through an empty entry a check would fault again, and through an old twin it would fail. */
static void refresh_shadow(struct track *track, uint64_t stack_pointer,
                           const struct recording_node *found)
{
    shadow_set(track, stack_pointer, found ? found : nodes_nowhere(track));
}

static bool repair_landing(struct thread *thread, struct link *link, bool has_lock)
{
    struct track *track = &thread->track;
    uint64_t stack_pointer = pointer_at_call(&thread->cpu, link);
    struct recording_node *caller = shadow_get(track, stack_pointer);
    if (caller && node_function(caller) == link->function) {
        shadow_set(track, stack_pointer, nodes_fit(track, caller, link->size_class));
        return true;
    }
    refresh_shadow(track, stack_pointer, caller);
    uint16_t popped_bytes = 0;
    if (!has_lock || !returns_find_popped(track, cpu_stack_pointer(&thread->cpu), &popped_bytes) ||
        popped_bytes == link->popped_bytes || !arch_move_landing(link, popped_bytes))
        return false;
    link->popped_bytes = popped_bytes;
    return true;
}

bool slow_exit_repair(struct thread *thread, struct link *link, bool has_lock)
{
    struct track *track = &thread->track;
    if (nodes_are_full(track))
        return false;
    if (link->kind == LINK_LANDING)
        return repair_landing(thread, link, has_lock);
    track->node = nodes_fit(track, track->node, link->size_class);
    if (link->unwinds) {
        uint64_t stack_pointer = cpu_stack_pointer(&thread->cpu);
        refresh_shadow(track, stack_pointer, shadow_get(track, stack_pointer));
        return false;
    }
    return !link->arc ||
           (tree_follow(track, &track->node, link->arc, has_lock) && !nodes_are_full(track));
}

size_t collector_read_stack(uint64_t *words, uint64_t address, size_t count)
{
    /* A fault at the stack's end would cost more than the whole search. */
    const struct region *region = regions_from(address);
    if (!region || region->start > address || !region->protection)
        return 0;
    size_t left = (region->end - address) / sizeof *words;
    count = left && left < count ? left : count;
    count = guest_read_some(words, address, count * sizeof *words) / sizeof *words;
    for (size_t i = 0; ADDRESS_BITS != UINT64_MAX && i < count; i++)
        words[i] &= ADDRESS_BITS;
    return count;
}
