#include "engine/dispatch.h"

#include "collector/simulation.h"
#include "collector/splits.h"
#include "collector/tally.h"
#include "engine/client.h"
#include "engine/linux/regions.h"
#include "engine/linux/syscalls.h"
#include "engine/slow_exit.h"
#include "engine/x86/emulate.h"
#include "engine/x86/translate.h"

#include <sys/mman.h>

static void emulate(struct thread *thread, const struct link *departure)
{
    /* The link is gone if the cache is emptied while a system call sleeps. */
    struct link link = *departure;
    struct transfer transfer = exits_transfer(&link, 0);
    thread->cpu.pc = transfer.return_address;
    if (link.form->kind == FORM_CLIENT_REQUEST) {
        client_request(thread, &link);
        return;
    }
    slow_exit_count(thread, &link, 0);
    if (link.form->kind != FORM_SYSCALL) {
        emulate_instruction(thread, link.form);
        return;
    }
    uint32_t last_site = session->blocks[link.block].first_site + link.sites - 1;
    if (!syscalls_run(thread, link.form->length, link.sites ? last_site : NO_SITE))
        return;
    /* Falling onto a function is a call. No frame ends here: vfork has popped its own address. */
    transfer.site.target = thread->cpu.pc;
    transfer.keeps_frames = true;
    callstack_transfer(&thread->track, &transfer);
}

/* Finishes what the thread was doing when it left, and lets the code do it alone next time. */
static void follow_link(struct thread *thread)
{
    struct cpu *cpu = &thread->cpu;
    struct link *link = &code_cache.links[cpu->link];
    if (cpu->link == LINK_NONE || link->kind == LINK_STALE) {
        slow_exit_complete(thread);
    } else if (link->kind == LINK_EMULATE && !cpu->pending_signals) {
        thread->track.context = session->blocks[link->block].context;
        cpu->link = LINK_NONE;
        emulate(thread, link);
    } else if (link->kind == LINK_GOTO || link->kind == LINK_CALLEE) {
        slow_exit_complete(thread);
        struct fetch_failure ignored;
        bool is_call = link->kind == LINK_CALLEE;
        const struct translation *found =
            &code_cache.translations[translate_at(&thread->track, cpu->pc, is_call, &ignored)];
        uint8_t *branch = code_cache_at(link->branch);
        if (found->entry && x86_branch_target(branch) == code_cache_at(link->stub))
            x86_retarget(branch, is_call ? found->call_entry : found->entry);
    } else {
        thread->track.context = session->blocks[link->block].context;
        if (link->kind != LINK_EMULATE && link->transfer_kind != TRANSFER_RETURN)
            translate_link(&thread->track, link,
                           link->kind == LINK_INDIRECT ? cpu->target : link->target);
        slow_exit_complete(thread);
    }
}

static void empty_cache(void)
{
    session_stop_threads();
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        if (thread_is_live(thread)) {
            slow_exit_complete(thread);
            frames_detach(&thread->track);
        }
    }
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        simulation_settle(&thread->track);
    slow_exit_forget_exits();
    code_cache_empty();
}

/* A block's variant has no code, and a cache that is full is about to be emptied. */
static void retire_split_code(uint32_t block)
{
    if (code_cache.translations[block].body_bytes && !code_cache_is_full())
        code_cache_retire(block);
}

static void raise_fetch_fault(struct thread *thread, const struct fetch_failure *failure)
{
    siginfo_t info = {.si_signo = SIGILL, .si_code = ILL_ILLOPN};
    struct fault fault = {.trap = TRAP_INVALID_OPCODE, .is_forced = true};
    info.si_addr = (void *)thread->cpu.pc;
    if (failure->result == FORM_CUT_SHORT) {
        int protection = regions_protection(failure->readable_end);
        info.si_signo = protection > 0 && protection & PROT_EXEC ? SIGBUS : SIGSEGV;
        info.si_code = protection < 0 ? SEGV_MAPERR : SEGV_ACCERR; /* the latter is BUS_ADRERR */
        info.si_addr = (void *)failure->readable_end;
        fault = (struct fault){TRAP_PAGE_FAULT, FETCH_BY_USER | (protection > 0),
                               failure->readable_end, true};
    } else if (!signals_has_handler(thread, SIGILL)) {
        session_warn("the bytes at 0x%x are no instruction that is known here; if the program runs "
                     "natively, use `finegrind sample` for it",
                     thread->cpu.pc);
    }
    signals_note(thread, &info, &fault);
}

static void do_chores(struct thread *thread)
{
    struct track *track = &thread->track;
    if (thread->cpu.owes_step) {
        siginfo_t info = {.si_signo = SIGTRAP, .si_code = TRAP_TRACE};
        info.si_addr = (void *)thread->cpu.pc;
        signals_note(thread, &info, &(struct fault){.trap = TRAP_DEBUG, .is_forced = true});
    }
    if (thread->has_deep_frames)
        frames_compact(track, stacks_current(track)->floor);
    if (settings.dump_every_blocks &&
        track->blocks_run - thread->blocks_at_dump >= settings.dump_every_blocks) {
        thread->blocks_at_dump = track->blocks_run;
        session_stop_threads();
        session_request(REQUEST_DUMP, track->area_index, TRIGGER_BLOCKS, 0);
    }
    thread->cpu.owes_step = thread->has_deep_frames = thread->wants_dispatcher = false;
    if (settings.serial)
        turns_take(thread);
    /* With sites, code logs the same whether it is split or not. */
    if (splits_stage_is_over(track))
        tally_next_split_stage(settings.site_counters ? NULL : retire_split_code);
    if (code_cache_is_full())
        empty_cache();
    callstack_follow_instrumentation(track, thread->cpu.pc, cpu_stack_pointer(&thread->cpu));
}

void dispatch(struct thread *thread)
{
    struct cpu *cpu = &thread->cpu;
    /* The program may have set its trap flag just before it left. */
    cpu->traps |= (cpu->flags & FLAG_TRAP) != 0;
    cpu->flags &= ~(uint64_t)FLAG_TRAP;
    thread_save_tally(thread);
    session_leave(thread->track.area);
    session_lock();
    follow_link(thread);

    uint32_t block = 0;
    while (!block) {
        cpu->attention = 0;
        do_chores(thread);
        if (cpu->pending_signals)
            signals_deliver(thread);
        struct fetch_failure failure;
        block = translate_at(&thread->track, cpu->pc, false, &failure);
        if (!block && !emulate_vsyscall(thread))
            raise_fetch_fault(thread, &failure);
    }
    cpu->resume = code_cache.translations[block].entry;
    cpu->flags = cpu_flags(cpu);
    thread->cpu.awaits_first_step = cpu->traps;
    thread_load_tally(thread);
    session_enter(thread->track.area);
    session_unlock();
}
