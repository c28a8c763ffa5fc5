#include "sampler/unwind.h"

#include "symbols/call_site.h"

#include <string.h>

enum {
    WORD = sizeof(uintptr_t),
    ENTRY_CODE_BYTES = 96, /* the loader's first instructions, which have no frame information */
    START_UP_FRAMES = 4,
    LONGEST_UNBOUNDED_FUNCTION = 4096,
    LARGEST_SCANNED_FRAME = 2048,
    LARGEST_SEARCHED_FRAME = 128 * 1024
};

struct walk {
    struct unwinder *unwinder;
    struct task task;
    struct stack_memory *memory;
    struct registers registers;
    bool interrupted; /* the pc is where the frame was stopped, not a return address */
    struct code_location location;
    struct object *object;
};

static struct object *object_at(const struct walk *walk, struct code_location location)
{
    return walk->unwinder->spaces->modules->all.items[location.module].object;
}

/* How well a word from the stack fits as the address to which the current function returns. */
enum fit {
    FIT_NONE,
    FIT_OTHER_CALL,   /* it follows a call of another function, which may have jumped here */
    FIT_UNKNOWN_CALL, /* it follows an indirect call */
    FIT_THIS_CALL
};

static bool leads_here(const struct walk *walk, struct object *object, uint64_t target)
{
    if (!address_range_holds(object_info(object)->text, target))
        return object != walk->object; /* through a stub */
    const struct object_function *callee = object_function_at(object, target);
    callee = callee ? callee : object_unnamed_function_at(object, target);
    if (object != walk->object)
        return false;
    if (callee && callee->size > 1)
        return walk->location.address - callee->start < callee->size;
    return walk->location.address - target < LONGEST_UNBOUNDED_FUNCTION &&
           !object_function_at(object, walk->location.address);
}

static enum fit fit_of(const struct walk *walk, uint64_t word)
{
    struct code_location location;
    struct call_site site;
    if (!address_spaces_locate(walk->unwinder->spaces, walk->task, word & CODE_ADDRESS_MASK,
                               ADDRESS_GUESSED, &location))
        return FIT_NONE;
    struct object *object = object_at(walk, location);
    if (!object)
        return FIT_OTHER_CALL;
    if (!call_site_before(object, location.address, &site))
        return FIT_NONE;
    if (!site.target)
        return FIT_UNKNOWN_CALL;
    return leads_here(walk, object, site.target) ? FIT_THIS_CALL : FIT_OTHER_CALL;
}

/* Of a sleeping thread the kernel shows only the pc and stack pointer. Where a frame needs the
 * frame pointer too, this tries each value until one leads to a call of this function. Earlier
 * calls leave their return addresses in its variables, so the surest fit wins over the nearest. */
static enum frame_step search_frame(struct walk *walk, const struct frame_rule *rule,
                                    struct registers *caller)
{
    struct registers guess = walk->registers;
    uint64_t bottom = guess.values[REGISTER_STACK];
    for (enum fit least = FIT_THIS_CALL; least > FIT_NONE; least--) {
        for (uint64_t base = bottom, word;
             base < bottom + LARGEST_SEARCHED_FRAME && stack_memory_read(walk->memory, base, &word);
             base += WORD) {
            registers_set(&guess, REGISTER_FRAME, base);
            if (frame_rule_apply(rule, &guess, walk->memory, caller) == STEP_DONE &&
                fit_of(walk, caller->values[REGISTER_PC]) >= least)
                return STEP_DONE;
        }
    }
    return STEP_FAILED;
}

static void return_to(struct registers *caller, uint64_t address, uint64_t stack_pointer)
{
    registers_set(caller, REGISTER_PC, address & CODE_ADDRESS_MASK);
    registers_set(caller, REGISTER_STACK, stack_pointer);
}

/* For code that has not touched the stack yet, such as a stub. */
static bool step_from_leaf(struct walk *walk, enum fit least, struct registers *caller)
{
    uint64_t stack_pointer = walk->registers.values[REGISTER_STACK];
    uint64_t address = walk->registers.values[REGISTER_RETURN];
    if (!walk->interrupted ||
        !(CALL_PUSHES_BYTES ? stack_memory_read(walk->memory, stack_pointer, &address)
                            : registers_know(&walk->registers, REGISTER_RETURN)) ||
        fit_of(walk, address) < least)
        return false;
    *caller = walk->registers;
    return_to(caller, address, stack_pointer + CALL_PUSHES_BYTES);
    return true;
}

static bool step_by_frame_record(struct walk *walk, struct registers *caller)
{
    uint64_t record = walk->registers.values[REGISTER_FRAME];
    uint64_t next_record;
    uint64_t address;
    if (!HAS_FRAME_RECORDS || !registers_know(&walk->registers, REGISTER_FRAME) ||
        record < walk->registers.values[REGISTER_STACK] ||
        !stack_memory_read(walk->memory, record, &next_record) ||
        !stack_memory_read(walk->memory, record + WORD, &address) ||
        fit_of(walk, address) == FIT_NONE)
        return false;
    *caller = walk->registers;
    registers_set(caller, REGISTER_FRAME, next_record);
    return_to(caller, address, record + 2 * WORD);
    return true;
}

/* The last resort, for musl and for C on 32-bit ARM: the nearest word that follows a call of this
 * very function. What the function did to the other registers is then unknown. */
static bool step_by_scanning(struct walk *walk, struct registers *caller)
{
    uint64_t bottom = walk->registers.values[REGISTER_STACK];
    for (uint64_t slot = bottom, word;
         slot < bottom + LARGEST_SCANNED_FRAME && stack_memory_read(walk->memory, slot, &word);
         slot += WORD) {
        if (fit_of(walk, word) == FIT_THIS_CALL) {
            caller->known = 0;
            return_to(caller, word, slot + WORD);
            return true;
        }
    }
    return false;
}

static enum frame_step step_without_rule(struct walk *walk, struct registers *caller)
{
    struct object *object = walk->object;
    if (object && walk->location.address - object_info(object)->entry < ENTRY_CODE_BYTES)
        return STEP_OUTERMOST;
    if (step_from_leaf(walk, object ? FIT_UNKNOWN_CALL : FIT_THIS_CALL, caller) ||
        step_by_frame_record(walk, caller) || (object && step_by_scanning(walk, caller)) ||
        step_from_leaf(walk, FIT_UNKNOWN_CALL, caller))
        return STEP_DONE;
    /* The code that starts a thread clears the frame pointer. */
    bool started_here = !walk->interrupted && registers_know(&walk->registers, REGISTER_FRAME) &&
                        walk->registers.values[REGISTER_FRAME] == 0;
    return started_here ? STEP_OUTERMOST : STEP_FAILED;
}

static enum frame_step step_by_rule(struct walk *walk, const struct frame_rule *rule,
                                    struct registers *caller)
{
    enum frame_step result = frame_rule_apply(rule, &walk->registers, walk->memory, caller);
    if (result == STEP_LACKS_BASE)
        return search_frame(walk, rule, caller);
    if (walk->interrupted && frame_rule_is_approximate(rule) &&
        (result != STEP_DONE || fit_of(walk, caller->values[REGISTER_PC]) == FIT_NONE))
        return step_without_rule(walk, caller);
    return result;
}

/* A call may be its function's last instruction, so a return address counts for what precedes it.
 */
static bool locate_frame(struct walk *walk, bool innermost)
{
    uint64_t pc = walk->registers.values[REGISTER_PC];
    uint64_t back = walk->interrupted ? 0 : CALL_PUSHES_BYTES ? 1 : 2;
    if (!address_spaces_locate(walk->unwinder->spaces, walk->task, pc - back,
                               innermost ? ADDRESS_EXECUTED : ADDRESS_UNWOUND, &walk->location))
        return false;
    walk->object = object_at(walk, walk->location);
    struct call_site site;
    if (back && walk->object &&
        call_site_before(walk->object, walk->location.address + back, &site))
        walk->location.address = site.address;
    return true;
}

static enum frame_step step(struct walk *walk, frame_list *frames)
{
    const struct frame_rule *rule =
        walk->object
            ? frame_rules_find(&walk->unwinder->rules, walk->object, walk->location.address)
            : NULL;
    bool is_signal = rule && frame_rule_is_signal(rule);
    VECTOR_PUSH(frames,
                is_signal ? (struct code_location){MARK_SIGNAL, MODULE_MARK} : walk->location);
    struct registers caller;
    enum frame_step result =
        rule ? step_by_rule(walk, rule, &caller) : step_without_rule(walk, &caller);
    if (result != STEP_DONE)
        return result;
    if (caller.values[REGISTER_PC] == 0)
        return STEP_OUTERMOST;
    /* Only a leaf can leave the stack pointer alone, so anything else would go round in circles. */
    if (!walk->interrupted &&
        caller.values[REGISTER_STACK] == walk->registers.values[REGISTER_STACK])
        return STEP_FAILED;
    walk->registers = caller;
    walk->interrupted = is_signal;
    return STEP_DONE;
}

/* Nobody misses the C library's frames outside main, for which musl has no tables. */
static bool reaches_main(const struct walk *walk, const frame_list *frames)
{
    for (size_t i = frames->count; i-- > 0 && i + START_UP_FRAMES >= frames->count;) {
        const struct object *object = object_at(walk, frames->items[i]);
        const struct object_function *function =
            object ? object_function_at(object, frames->items[i].address) : NULL;
        if (function && strcmp(function->raw_name, "main") == 0)
            return true;
    }
    return false;
}

bool unwind(struct unwinder *unwinder, struct task task, struct registers registers,
            struct stack_memory *memory, frame_list *frames)
{
    struct walk walk = {unwinder, task, memory, registers, .interrupted = true};
    if (!registers_know(&registers, REGISTER_PC) || !locate_frame(&walk, true)) {
        VECTOR_PUSH(frames, (struct code_location){MARK_UNKNOWN, MODULE_MARK});
        return false;
    }
    enum frame_step result;
    do
        result = step(&walk, frames);
    while (result == STEP_DONE && frames->count < UNWIND_DEPTH_LIMIT && locate_frame(&walk, false));
    return result == STEP_OUTERMOST || reaches_main(&walk, frames);
}
