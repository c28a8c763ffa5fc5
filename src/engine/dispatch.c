#include "engine/dispatch.h"

#include "collector/cycles.h"
#include "collector/life.h"
#include "collector/tally.h"
#include "engine/client.h"
#include "engine/heap_hooks.h"
#include "engine/kept_code.h"
#include "engine/linux/syscalls.h"
#include "engine/slow_exit.h"
#include "engine/translate.h"

static void emulate(struct thread *thread)
{
    /* The link is gone if the cache is emptied while a system call sleeps. */
    struct link link = code_cache.links[thread->cpu.link];
    struct transfer transfer = exits_transfer(&link, 0);
    enum emulation emulation = arch_emulation_of(&link);
    thread->cpu.link = LINK_NONE;
    thread->cpu.pc = transfer.site.return_address;
    thread->after_stack_load = link.after_stack_load && emulation != EMULATE_SYSCALL;
    if (emulation == EMULATE_CLIENT_REQUEST) {
        slow_exit_count_way_in(thread, &link);
        client_request(thread, &link);
        return;
    }
    slow_exit_count(thread, &link);
    if (emulation == EMULATE_OTHER) {
        arch_emulate(thread, &link);
        return;
    }
    cycles_book(&thread->track);
    uint32_t last_site = session->blocks[link.block].first_site + link.sites - 1;
    if (!syscalls_run(thread, (unsigned)(thread->cpu.pc - transfer.site.address),
                      link.sites ? last_site : NO_SITE))
        return;
    /* Falling onto a function is a call. */
    transfer.site.target = thread->cpu.pc;
    transfer.after_stack_load = false;
    callstack_transfer(&thread->track, &transfer);
}

static bool has_chores(const struct thread *thread)
{
    return thread->cpu.attention || thread->cpu.pending_signals || arch_is_stepping(&thread->cpu) ||
           life_has_chores(&thread->track) || (settings.serial && turns_must_pass(thread)) ||
           code_cache_is_full();
}

/* Finishes what the thread was doing when it left, and lets the code do it alone next time. Returns
 * code that will finish it after all, or NULL. */
static const uint8_t *follow_link(struct thread *thread)
{
    struct cpu *cpu = &thread->cpu;
    struct link *link = &code_cache.links[cpu->link];
    const uint8_t *retry = NULL;
    if (cpu->link == LINK_NONE) {
        slow_exit_complete(thread);
        return NULL;
    }
    if (link->kind == LINK_EMULATE && !cpu->pending_signals) {
        emulate(thread);
        return NULL;
    }
    if (link->is_hook)
        heap_hooks_run(thread, link, true);
    if (link->is_repair) {
        if (!has_chores(thread) && slow_exit_repair(thread, link, true))
            retry = code_cache_at(link->retry);
    } else if (link->kind <= LINK_CALLEE) {
        translate_link(link, link->target, 0);
    } else if (link->kind == LINK_INDIRECT && link->transfer_kind == TRANSFER_RETURN) {
        if (slow_exit_complete_return(thread))
            translate_link(link, cpu->pc, 0);
    } else if (link->kind <= LINK_INDIRECT) {
        uint32_t unwinds_to = slow_exit_unwinds_to(thread, link);
        if (unwinds_to || link->transfer_kind == TRANSFER_CALL || !link->is_indirect ||
            !slow_exit_changes_frame(thread, link))
            retry = translate_link(link, link->kind == LINK_INDIRECT ? cpu->target : link->target,
                                   unwinds_to);
        retry = has_chores(thread) ? NULL : retry;
    }
    /* While this thread waited for the lock, another may have retired the code ahead. */
    if (retry && (link->kind <= LINK_LANDING || !code_cache.translations[link->block].retired))
        return retry;
    slow_exit_complete(thread);
    return NULL;
}

static void do_chores(struct thread *thread)
{
    arch_note_owed_signals(thread);
    if (settings.serial)
        turns_take(thread);
    kept_code_note_turns();
    if (code_cache_is_full()) {
        life_recycle();
        slow_exit_forget_exits();
        code_cache_empty();
    }
    life_do_chores(&thread->track, thread->cpu.pc, cpu_stack_pointer(&thread->cpu));
}

static const struct translation *find_code(struct thread *thread)
{
    struct cpu *cpu = &thread->cpu;
    struct track *track = &thread->track;
    for (;;) {
        cpu->attention = 0;
        do_chores(thread);
        if (cpu->pending_signals)
            signals_deliver(thread);
        uint32_t block = translate_at(
            (struct origin){cpu->pc, node_function(track->node), thread->after_stack_load, 0});
        if (block) {
            track->node = nodes_fit(track, track->node, code_cache.translations[block].size_class);
            return &code_cache.translations[block];
        }
        arch_fail_fetch(thread);
    }
}

bool dispatch_quickly(struct thread *thread)
{
    struct link *link = &code_cache.links[thread->cpu.link];
    if (!link->is_repair || thread->cpu.attention)
        return false;
    arch_leave_code(thread);
    bool is_done = !arch_is_stepping(&thread->cpu) &&
                   (link->is_hook ? heap_hooks_run(thread, link, false)
                                  : !tally_meters_ran_out(&thread->track) &&
                                        slow_exit_repair(thread, link, false));
    arch_resume(thread, code_cache_at(link->retry), link->held);
    return is_done;
}

void dispatch(struct thread *thread)
{
    struct cpu *cpu = &thread->cpu;
    struct track *track = &thread->track;
    arch_leave_code(thread);
    heap_catch_up(track);
    thread_drain_log(thread);
    if (cpu->attention || (settings.serial && turns_must_pass(thread)))
        cycles_book(track);
    tally_read_meters(track);
    track->area->node = nodes_number(track, track->node);
    session_leave(track->area);
    session_lock();
    const uint8_t *code = follow_link(thread);
    if (code) {
        arch_resume(thread, code, code_cache.links[cpu->link].held);
    } else {
        const struct translation *next = find_code(thread);
        arch_resume(thread, next->entry, next->held);
    }
    session_enter(track->area);
    session_unlock();
}
