#include "engine/x86/scan.h"

#include "collector/functions.h"
#include "engine/linux/guest_memory.h"
#include "engine/x86/decode.h"

/* Keeps a block's log record within a page, and its word numbers within a byte. */
enum {
    WORD_BUDGET = 200,
    ENDBR_BYTES = 4
};

static size_t read_code(struct scan *scan, uint64_t pc, size_t wanted)
{
    size_t available = regions_fetch(pc, wanted, &scan->change);
    available = guest_read_some(scan->bytes, pc, available);
    scan->readable_end = pc + available;
    scan->count = 0;
    return available;
}

/* Returns the instruction's length, or 0 if there is none. */
static inline unsigned decode_next(struct scan *scan, uint64_t pc, size_t offset)
{
    struct decoding found = decode(scan->bytes + offset, scan->readable_end - (pc + offset));
    scan->failure = found.result;
    if (found.result != FORM_DECODED)
        return 0;
    scan->instructions[scan->count++] =
        (struct instruction){found.form, scan->bytes + offset, pc + offset};
    return found.length;
}

static bool ends_block(const struct instruction *instruction)
{
    uint8_t kind = instruction->form->kind;
    if (kind == FORM_PLAIN)
        return false;
    if (kind == FORM_REPEAT)
        return settings.site_counters;
    return kind != FORM_BRANCH || instruction_target(instruction) <= instruction->pc;
}

/* An epilogue pops the frame pointer or returns; anything else that loads rsp may end calls. */
static bool ends_epilogue(const struct form *form)
{
    return form->kind == FORM_RETURN || (form->stack_step > 0 && form->operand_register == RBP);
}

void scan_block(struct scan *scan, uint64_t pc, uint32_t function)
{
    read_code(scan, pc, SCAN_BYTES);
    struct place place = places_locate(pc);
    scan->object = place.object;
    uint64_t stop = functions_have_paths(function) ? place.next_symbol : UINT64_MAX;
    unsigned callgrind_start = 0;
    unsigned words = 0;
    scan->stack_load = NO_STACK_LOAD;
    bool may_be_epilogue = true;
    for (size_t offset = 0, length; scan->count < SCAN_INSTRUCTIONS && pc + offset < stop &&
                                    words < WORD_BUDGET && (length = decode_next(scan, pc, offset));
         offset += length) {
        const struct instruction *last = &scan->instructions[scan->count - 1];
        const struct form *form = last->form;
        /* A request acts before its own block is booked, so that block must be Callgrind's. */
        if (form->kind == FORM_CLIENT_REQUEST && callgrind_start) {
            scan->count = callgrind_start;
            break;
        }
        if (form->kind != FORM_PLAIN)
            callgrind_start = scan->count;
        if (may_be_epilogue && ends_epilogue(form))
            scan->stack_load = NO_STACK_LOAD;
        if (ends_block(last))
            break;
        if (form->loads_stack_pointer) {
            scan->stack_load =
                scan->stack_load < scan->count ? scan->stack_load : (uint8_t)(scan->count - 1);
            may_be_epilogue &= form->may_be_epilogue;
        }
        words += 2U + form->elements;
    }
    if (!functions_have_paths(function) || scan->stack_load >= scan->count ||
        (may_be_epilogue && callgrind_start != scan->count))
        scan->stack_load = NO_STACK_LOAD;
    scan->starts_block = callgrind_start == scan->count;
}

unsigned scan_stub(struct scan *scan, uint64_t pc)
{
    read_code(scan, pc, 2UL * LONGEST_INSTRUCTION);
    size_t offset = memcmp(scan->bytes, "\xf3\x0f\x1e\xfa", ENDBR_BYTES) == 0 ? ENDBR_BYTES : 0;
    if (scan->change || (offset && !decode_next(scan, pc, 0)) || !decode_next(scan, pc, offset))
        return 0;
    const struct form *jump = scan->instructions[scan->count - 1].form;
    bool is_stub = jump->kind == FORM_JUMP_INDIRECT && jump->base == RIP && !jump->segment;
    return is_stub ? scan->count : 0;
}

bool scan_takes_return_address(uint64_t pc)
{
    if (collector_object_at(pc))
        return false;
    struct scan scan;
    read_code(&scan, pc, LONGEST_INSTRUCTION);
    return decode_next(&scan, pc, 0) && scan.instructions[0].form->stack_step > 0 &&
           scan.instructions[0].form->operand_register != NO_REGISTER;
}

bool arch_can_translate(uint64_t pc)
{
    struct scan scan;
    read_code(&scan, pc, LONGEST_INSTRUCTION);
    return decode_next(&scan, pc, 0);
}
