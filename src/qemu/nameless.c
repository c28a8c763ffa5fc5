#include "qemu/nameless.h"

#include "collector/functions.h"
#include "collector/table.h"
#include "qemu/guest.h"

enum {
    /* Of Thumb's 16-bit jump. A function that saves no return address is seldom longer. */
    NARROW_REACH = 2040
};

static struct table called;

void nameless_note_call(uint64_t target)
{
    *table_slot(&called, target, 0) = 1;
}

static bool restores_link(const struct code *code)
{
    for (unsigned i = code->count; i--;) {
        enum link_use use = decode_link_use(code->set, code->words[i]);
        if (use != LINK_UNTOUCHED)
            return use == LINK_RESTORED;
    }
    return false;
}

static bool has_no_frame(const struct code *code, uint64_t entry)
{
    if (code->end - entry > NARROW_REACH)
        return false;
    for (uint64_t address = entry, word; address < code->end;
         address += decode_length(code->set, (uint32_t)word))
        if (!guest_read_pointer(address, &word) ||
            decode_link_use(code->set, (uint32_t)word) == LINK_SAVED)
            return false;
    return true;
}

/* What the form of an unconditional 32-bit ARM jump gives away. */
static bool looks_like_tail_call(const struct code *code, uint64_t entry, uint64_t target)
{
    uint32_t jump = code->words[code->count - 1];
    if (code->branch.indirect)
        return decode_is_exchange(code->set, jump) &&
               (restores_link(code) || has_no_frame(code, entry));
    if (target - code->end + NARROW_REACH > 2UL * NARROW_REACH)
        return restores_link(code) || has_no_frame(code, entry);
    /* An assembler spends four bytes on a near jump only if it is left to the linker. */
    bool is_wide = code->set == SET_THUMB && decode_length(code->set, jump) == 4;
    return is_wide || (restores_link(code) && target >= code->end);
}

bool nameless_is_tail_call(const struct block *block, uint64_t target)
{
    const struct code *code = block->code;
    if (!functions_have_paths(block->function) || functions_rules(block->function) & RULE_SKIP)
        return false;
    struct place from = places_locate(code->address);
    const struct recording_function *function = &session->functions[block->function];
    bool is_bounded = from.symbol && from.symbol->bytes > 1;
    if (is_bounded || places_locate(target).symbol || from.section != SECTION_TEXT ||
        function->object != from.object || target == function->address)
        return false;
    if (target < function->address || table_get(&called, target, 0))
        return true;
    return code->set != SET_A64 && !code->branch.conditional &&
           looks_like_tail_call(code, function->address, target);
}
