#include "engine/aarch64/scan.h"

#include "arm/a64_sve.h"
#include "collector/functions.h"
#include "engine/aarch64/emulate.h"
#include "engine/aarch64/exclusive.h"
#include "engine/aarch64/sve_sites.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/regions.h"

#include <string.h>

enum {
    LONGEST_STUB = 6,
    /* In one block, whose record is to have room for any other instruction too. */
    MOST_SVE_ACCESSES = (UINT8_MAX - SCAN_INSTRUCTIONS - LONGEST_STUB) / SVE_SITES_MOST_WORDS
};

#define BRANCH_TARGET_FOR_CALLS 0xd503245fU

/* Returns the number of words. */
static size_t read_code(struct scan *scan, uint64_t pc, size_t wanted)
{
    enum code_change change = CHANGE_BY_CALLS;
    size_t bytes = pc % A64_BYTES ? 0 : regions_fetch(pc, wanted * A64_BYTES, &change);
    bytes = guest_read_some(scan->words, pc, bytes);
    scan->is_shared = bytes && change == CHANGE_ANYWHERE;
    scan->count = 0;
    return bytes / A64_BYTES;
}

static bool is_client_request(const uint32_t *words, size_t available)
{
    /* ror x12 by 3, 13, 51 and 61; orr x10, x10, x10 */
    static const uint32_t marker[CLIENT_REQUEST_WORDS] = {0x93cc0d8c, 0x93cc358c, 0x93cccd8c,
                                                          0x93ccf58c, 0xaa0a014a};
    return *words == *marker && available >= CLIENT_REQUEST_WORDS &&
           memcmp(words, marker, sizeof marker) == 0;
}

static struct instruction describe(const uint32_t *words, size_t available, uint64_t pc)
{
    struct instruction instruction = {.words = words, .pc = pc, .length = A64_BYTES};
    if (is_client_request(words, available))
        instruction.length *= CLIENT_REQUEST_WORDS;
    instruction.is_emulated = instruction.length > A64_BYTES || emulate_is_needed(*words);
    if (!instruction.is_emulated)
        instruction.branch = decode_branch(SET_A64, pc, *words, 0);
    return instruction;
}

/* What a block has put in registers that it may then put in sp. */
struct stack_facts {
    uint32_t near_stack, constants;
};

/* A function's own frame comes from sp, the frame pointer and constants. Anything else may end
 * calls, as in longjmp and the unwinder, or change stacks. */
static bool loads_stack_pointer(struct stack_facts *facts, uint32_t word)
{
    uint32_t changed = a64_operands(word).changed;
    unsigned to = a64_register(word, A64_D), from = a64_register(word, A64_N);
    enum a64_form form = a64_form(word);
    bool masks = form == A64_LOGIC_CONSTANT && !field(word, 29, 2);
    bool with_register = form == A64_SUM_EXTENDED, moves_wide = form == A64_WIDE_MOVE;
    bool is_near = (facts->near_stack | 1U << A64_SP | 1U << FRAME_POINTER) >> from & 1;
    if (with_register)
        is_near &= a64_subtracts(word) || facts->constants >> a64_register(word, A64_M) & 1;
    bool computes = (masks || with_register || form == A64_SUM_CONSTANT) && !a64_sets_flags(word);
    facts->near_stack = (facts->near_stack & ~changed) | (computes && is_near ? 1U << to : 0);
    facts->constants = (facts->constants & ~changed) | (moves_wide ? 1U << to : 0);
    return computes && to == A64_SP && !is_near;
}

/* Go ends the call that it fakes for a preemption so:
 *     ldr x27, [sp]; add sp, sp, size; br x27 */
static bool pops_pc(const uint32_t *jump)
{
    unsigned number = a64_register(*jump, A64_N);
    return *jump == a64_jump_to(number) && jump[-2] == a64_load(A64_SIZE_64, number, A64_SP, 0) &&
           with_field(jump[-1], 10, 12, 0) == a64_add_constant(A64_SP, A64_SP, 0);
}

void scan_block(struct scan *scan, uint64_t pc, uint32_t function)
{
    size_t available = read_code(scan, pc, sizeof scan->words / A64_BYTES);
    struct place place = places_locate(pc);
    bool has_paths = functions_have_paths(function);
    if (has_paths && place.next_symbol - pc < available * A64_BYTES)
        available = (place.next_symbol - pc + A64_BYTES - 1) / A64_BYTES;
    scan->object = place.object;
    scan->stack_load = NO_STACK_LOAD;
    struct stack_facts facts = {0};
    unsigned callgrind_start = 0, unit_end = 0, sve_accesses = 0;
    for (unsigned i = 0; i < available && i < SCAN_INSTRUCTIONS; i++) {
        struct instruction *last = &scan->instructions[i];
        *last = describe(&scan->words[i], available - i, pc + (uint64_t)i * A64_BYTES);
        last->unit_length = (uint8_t)exclusive_unit_length(last->words, available - i);
        /* A unit stays whole. A request acts before its own block is booked, so that block must be
         * Callgrind's. */
        if (i && i + EXCLUSIVE_LONGEST_UNIT > SCAN_INSTRUCTIONS &&
            a64_exclusive_use(*last->words) && i >= unit_end)
            break;
        if (sve_uses_memory(*last->words) && ++sve_accesses > MOST_SVE_ACCESSES)
            break;
        if (last->length > A64_BYTES && callgrind_start) {
            scan->count = callgrind_start;
            break;
        }
        scan->count++;
        if (i >= 2 && pops_pc(last->words))
            last->branch.kind = BRANCH_RETURN;
        unit_end = last->unit_length ? i + last->unit_length : unit_end;
        if (last->branch.kind != BRANCH_NONE || last->is_emulated)
            callgrind_start = scan->count;
        last->loops = last->branch.conditional && last->branch.target <= last->pc &&
                      i >= unit_end && a64_has_opposite(*last->words);
        if (last->is_emulated || last->loops || (scan->is_shared && *last->words == A64_ISB) ||
            (last->branch.kind != BRANCH_NONE && !last->branch.conditional))
            break;
        if (loads_stack_pointer(&facts, *last->words) && has_paths &&
            scan->stack_load == NO_STACK_LOAD)
            scan->stack_load = (uint8_t)i;
    }
    if (scan->stack_load >= scan->count)
        scan->stack_load = NO_STACK_LOAD;
    scan->starts_block = callgrind_start == scan->count;
}

/*     bti c, perhaps; adrp x16, page; ldr x17, [x16, slot]; add x16, x16, slot
 *     autia1716, perhaps; br x17 */
bool scan_stub(struct scan *scan, uint64_t pc, uint64_t *slot)
{
    size_t available = read_code(scan, pc, LONGEST_STUB);
    size_t first = available && *scan->words == BRANCH_TARGET_FOR_CALLS;
    const uint32_t *words = scan->words + first;
    if (scan->is_shared || available < first + 4 ||
        !a64_computes_address(words[0], pc + first * A64_BYTES, slot) ||
        a64_register(words[0], A64_D) != SCRATCH ||
        with_field(words[1], 10, 12, 0) != a64_load(A64_SIZE_64, SECOND_SCRATCH, SCRATCH, 0))
        return false;
    *slot += (uint64_t)a64_access(words[1]).offset;
    for (size_t i = 0; i < available; i++) {
        struct instruction *last = &scan->instructions[scan->count++];
        *last = describe(&scan->words[i], 1, pc + i * A64_BYTES);
        if (last->branch.kind != BRANCH_NONE || last->is_emulated)
            return *last->words == a64_jump_to(SECOND_SCRATCH);
    }
    return false;
}

bool arch_can_translate(uint64_t pc)
{
    struct scan scan;
    return read_code(&scan, pc, 1);
}
