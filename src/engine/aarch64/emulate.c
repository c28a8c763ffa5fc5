#include "engine/aarch64/emulate.h"

#include "arm/a64_unknown.h"
#include "arm/decode.h"
#include "collector/format.h"
#include "engine/aarch64/model.h"
#include "engine/code_cache.h"
#include "engine/interruption.h"
#include "engine/linux/regions.h"
#include "engine/linux/repeatable.h"

enum {
    RANDOM = SYSTEM_REGISTER(3, 2, 4, 0),
    RESEEDED_RANDOM = SYSTEM_REGISTER(3, 2, 4, 1),
    FIRST_COUNTER = SYSTEM_REGISTER(3, 14, 0, 1),
    LAST_COUNTER = SYSTEM_REGISTER(3, 14, 0, 6),
};

#define YIELD 0xd503203fU
#define WAIT_FOR_EVENT 0xd503205fU
#define INVALIDATE_CODE 0xd50b7520U

static bool is_syscall(uint32_t word)
{
    return decode_branch(SET_A64, 0, word, 0).kind == BRANCH_SYSCALL;
}

static bool announces_code(uint32_t word)
{
    return with_field(word, A64_D, 5, 0) == INVALIDATE_CODE;
}

static bool reads_from(uint32_t word, unsigned first, unsigned last)
{
    unsigned number = a64_system_register(word);
    return a64_reads_system_register(word) && number >= first && number <= last;
}

bool emulate_is_needed(uint32_t word)
{
    if (a64_group(word) < A64_MEMORY)
        return false;
    struct a64_unknown name;
    return is_syscall(word) || announces_code(word) || a64_is_unknown(word, &name) ||
           (settings.serial && (word == YIELD || word == WAIT_FOR_EVENT)) ||
           (settings.repeatable && (reads_from(word, RANDOM, RESEEDED_RANDOM) ||
                                    reads_from(word, FIRST_COUNTER, LAST_COUNTER)));
}

enum emulation arch_emulation_of(const struct link *link)
{
    uint32_t word = (uint32_t)link->target;
    return is_syscall(word)          ? EMULATE_SYSCALL
           : emulate_is_needed(word) ? EMULATE_OTHER
                                     : EMULATE_CLIENT_REQUEST;
}

/* A program that probes for the feature is told that there is none. */
static void refuse(struct thread *thread, uint32_t word)
{
    struct a64_unknown name;
    a64_is_unknown(word, &name);
    char text[64];
    if (*name.stem)
        format_text(text, sizeof text, "`%s%s` of %s", name.stem, name.ending, name.feature);
    else
        format_text(text, sizeof text, "an instruction of %s", name.feature);
    thread->cpu.pc -= A64_BYTES;
    if (!signals_has_handler(thread, SIGILL))
        interruption_refuse(thread, text, A64_BYTES, "it is not translated", NULL);
    siginfo_t info = {.si_signo = SIGILL, .si_code = ILL_ILLOPC};
    info.si_addr = (void *)thread->cpu.pc;
    signals_note(thread, &info, &(struct fault){.is_forced = true});
}

void arch_emulate(struct thread *thread, const struct link *link)
{
    struct cpu *cpu = &thread->cpu;
    uint32_t word = (uint32_t)link->target;
    uint64_t zero = 0;
    unsigned number = a64_register(word, A64_D);
    uint64_t *operand = number == A64_ZERO ? &zero : &cpu->registers[number];
    if (announces_code(word)) {
        uint64_t line = without_tag(*operand) & -(uint64_t)MODEL_LINE_BYTES;
        regions_discard_code(line, line + MODEL_LINE_BYTES);
    } else if (word == YIELD || word == WAIT_FOR_EVENT) {
        thread->turn.must_yield = true;
    } else if (reads_from(word, RANDOM, RESEEDED_RANDOM)) {
        *operand = repeatable_random();
        cpu->flags = 0;
    } else if (reads_from(word, FIRST_COUNTER, LAST_COUNTER)) {
        *operand = repeatable_now(thread);
    } else {
        refuse(thread, word);
    }
}

void arch_fail_fetch(struct thread *thread)
{
    uint64_t pc = thread->cpu.pc;
    thread->cpu.pc = without_tag(pc);
    if (thread->cpu.pc != pc)
        return;
    siginfo_t info = interruption_fetch_fault(pc);
    if (pc % A64_BYTES) {
        info.si_signo = SIGBUS;
        info.si_code = BUS_ADRALN;
    }
    signals_note(thread, &info, &(struct fault){.address = pc, .is_forced = true});
}
