#include "engine/interruption.h"

#include "collector/format.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/regions.h"
#include "protocol/stop_request.h"

enum {
    MOST_BYTES_SHOWN = 16
};

struct position interruption_locate(uint64_t host_pc)
{
    struct position position = {.block =
                                    code_cache_holds(host_pc) ? code_cache_find_host(host_pc) : 0};
    if (!position.block)
        return position;
    const struct recording_block *block = &session->blocks[position.block];
    const struct mark *marks = &code_cache.marks[block->first_length];
    uint64_t offset = host_pc - (uint64_t)code_cache.translations[position.block].entry;
    while (position.index < block->instruction_count && marks[position.index + 1].offset <= offset)
        position.index++;
    position.mark = marks[position.index];
    position.past_mark = (uint16_t)(offset - position.mark.offset);
    position.at_start = !position.past_mark;
    return position;
}

uint64_t interruption_guest_pc(const struct position *position)
{
    const struct recording_block *block = &session->blocks[position->block];
    uint64_t pc = block->address;
    for (unsigned i = 0; i < position->index; i++)
        pc += session->lengths[block->first_length + i];
    return pc;
}

void interruption_stop_at(struct thread *thread, const struct position *position, uint64_t rounds)
{
    thread->cpu.pc = interruption_guest_pc(position);
    thread->cpu.link = LINK_NONE;
    thread->interruption = (struct interruption){position->block, position->index, rounds};
}

/* A program can send itself any siginfo; that arrives as its system call returns. */
bool interruption_is_fault(const siginfo_t *info, bool in_syscall)
{
    return SIGNAL_BIT(info->si_signo) & SIGNALS_OF_ENGINE && info->si_code > 0 && !in_syscall;
}

static bool is_stop_request(const struct thread *thread, const siginfo_t *info, bool in_syscall)
{
    if (info->si_signo != STOP_REQUEST_SIGNAL)
        return false;
    if (info->si_code == SI_QUEUE)
        return info->si_int == STOP_REQUEST_VALUE;
    /* At RLIMIT_SIGPENDING the kernel drops the siginfo, so only the moment tells. */
    return info->si_code == SI_USER && !info->si_pid && thread->track.area->state != AREA_RUNNING &&
           !in_syscall;
}

void interruption_note_signal(struct thread *thread, const siginfo_t *info, bool in_syscall)
{
    if (!is_stop_request(thread, info, in_syscall))
        signals_note(thread, info, NULL);
}

void interruption_fail(const struct thread *thread, const siginfo_t *info, uint64_t host_pc)
{
    session_fail("internal error: signal %u at 0x%x (address 0x%x) in thread %u, near the "
                 "program's 0x%x; please report this",
                 (uint64_t)info->si_signo, host_pc, (uint64_t)info->si_addr,
                 (uint64_t)thread->track.area->thread, thread->cpu.pc);
}

siginfo_t interruption_fetch_fault(uint64_t address)
{
    int protection = regions_protection(address);
    siginfo_t info = {.si_signo = protection > 0 && protection & PROT_EXEC ? SIGBUS : SIGSEGV};
    info.si_code = protection < 0 ? SEGV_MAPERR : SEGV_ACCERR; /* the latter is BUS_ADRERR */
    info.si_addr = (void *)address;
    return info;
}

void interruption_refuse(struct thread *thread, const char *name, unsigned length,
                         const char *reason, const char *cure)
{
    uint8_t bytes[MOST_BYTES_SHOWN] = {0};
    char text[3 * MOST_BYTES_SHOWN + 1];
    guest_read(bytes, thread->cpu.pc, length);
    for (size_t i = 0; i < length; i++)
        format_text(text + 3 * i, 4, " %x%x", (uint64_t)bytes[i] / 16, (uint64_t)bytes[i] % 16);
    session_warn("cannot run %s at 0x%x (bytes%s): %s; %s", name, thread->cpu.pc, text, reason,
                 cure ? cure : "use `finegrind sample` for this program");
    signals_die(thread, SIGILL);
}
