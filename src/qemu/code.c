#include "qemu/code.h"

#include "collector/pages.h"
#include "collector/session.h"
#include "collector/table.h"
#include "qemu/guest.h"

#include <string.h>

/* The 32-bit kernel's helpers, which QEMU carries out itself and returns from. */
#define KERNEL_HELPERS 0xffff0000U

enum {
    SET_MASK = 3,
    IT_SHIFT = 2,
    MEMORY_BYTES = 256 << 20,
};

char *code_memory;

static size_t bytes_used;
static uint32_t code_count = 1;
static struct table by_content;

/* QEMU does not tell the state of a 32-bit processor. This holds it for the places that known code
 * leads to: the instruction set, and what remains of an IT block. */
static struct table states;

void code_init(void)
{
    code_memory = pages_allocate_dense(MEMORY_BYTES);
    bytes_used = sizeof(struct code); /* 0 is no code, for the table */
}

static enum instruction_set find_set(uint64_t address, const uint32_t *words, unsigned count,
                                     bool has_narrow)
{
    if (guest.is_64_bit)
        return SET_A64;
    if (has_narrow || address % 4)
        return SET_THUMB;
    for (unsigned i = 0; i < count; i++)
        if (decode_length(SET_THUMB, words[i]) == 2)
            return SET_A32;
    uint32_t state = table_get(&states, address, guest.code_epoch);
    if (state)
        return state & SET_MASK;
    /* This is the target of an indirect branch, where A32 starts with the condition "always". */
    bool ends_as_a32 = decode_branch(SET_A32, address, words[count - 1], 0).kind != BRANCH_NONE;
    return words[0] >> 28 == 0xe && ends_as_a32 ? SET_A32 : SET_THUMB;
}

/* Applies IT blocks to the branch, and notes the state in which the code's successors start. */
static void follow_state(struct code *code)
{
    uint32_t epoch = guest.code_epoch;
    unsigned conditionals = table_get(&states, code->address, epoch) >> IT_SHIFT;
    struct branch *branch = &code->branch;
    for (unsigned i = 0; code->set == SET_THUMB && i < code->count; i++) {
        if (conditionals && i + 1 == code->count && branch->kind != BRANCH_SYSCALL)
            branch->conditional = branch->kind != BRANCH_NONE;
        conditionals = conditionals ? conditionals - 1 : decode_it_length(code->words[i]);
    }
    bool runs_on = branch->conditional || branch->kind == BRANCH_NONE ||
                   branch->kind == BRANCH_CALL || branch->kind == BRANCH_SYSCALL;
    if (runs_on)
        *table_slot(&states, code->end, epoch) = code->set | conditionals << IT_SHIFT;
    if (branch->target)
        *table_slot(&states, branch->target, epoch) =
            branch->changes_set ? SET_A32 + SET_THUMB - code->set : code->set;
}

static struct code *create(uint64_t address, const uint32_t *words, unsigned count,
                           enum instruction_set set)
{
    struct code *code = (struct code *)(code_memory + bytes_used);
    bytes_used += sizeof *code + (count + count % 2) * sizeof *words;
    if (bytes_used > MEMORY_BYTES || code_count == RECORDING_BLOCK_LIMIT)
        session_fail("the program runs more code than can be kept; record a shorter run");
    *code = (struct code){
        .address = address, .index = code_count++, .set = set, .count = (uint8_t)count};
    memcpy(code->words, words, count * sizeof *words);
    code->end = code_address_of(code, count);
    code->branch = decode_branch(set, code_address_of(code, count - 1), words[count - 1],
                                 count > 1 ? words[count - 2] : 0);
    for (unsigned i = 0; i < count; i++) {
        code->is_plt_header |= decode_is_plt_header(set, words[i]);
        code->has_client_request |= decode_is_client_request(set, words[i]);
    }
    if (set != SET_A64 && address >= KERNEL_HELPERS)
        code->branch = (struct branch){.kind = BRANCH_RETURN, .indirect = true};
    if (set != SET_A64)
        follow_state(code);
    return code;
}

const struct code *code_describe(uint64_t address, const uint32_t *words, unsigned count,
                                 bool has_narrow)
{
    uint32_t *slot = table_slot(&by_content, address, guest.code_epoch << 8 | count);
    const struct code *code = (const struct code *)(code_memory + *slot);
    if (!*slot || memcmp(code->words, words, count * sizeof *words) != 0)
        code = create(address, words, count, find_set(address, words, count, has_narrow));
    *slot = (uint32_t)((const char *)code - code_memory);
    return code;
}

uint64_t code_address_of(const struct code *code, unsigned index)
{
    uint64_t address = code->address;
    for (unsigned i = 0; i < index; i++)
        address += decode_length(code->set, code->words[i]);
    return address;
}
