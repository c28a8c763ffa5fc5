#include "sampler/unwind.h"

#include "symbols/call_site.h"

enum {
    WORD = sizeof(uintptr_t),
    ENTRY_CODE_BYTES = 96, /* the loader's first instructions, which have no frame information */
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

/* Whether a word from the stack can be the address to which the current function returns. With
 * `strictly`, a direct call must lead to that very function or to a stub. */
static bool is_return_address(const struct walk *walk, uint64_t word, bool strictly)
{
    struct code_location location;
    struct call_site site;
    if (!address_spaces_locate(walk->unwinder->spaces, walk->task, word & CODE_ADDRESS_MASK,
                               ADDRESS_GUESSED, &location))
        return false;
    struct object *object = object_at(walk, location);
    if (!object)
        return !strictly;
    if (!call_site_before(object, location.address, &site))
        return false;
    if (!strictly || !site.target)
        return true;
    const struct object_info *info = object_info(object);
    const struct object_function *callee = object_function_at(object, site.target);
    callee = callee ? callee : object_unnamed_function_at(object, site.target);
    if (callee)
        return object == walk->object && walk->location.address - callee->start < callee->size;
    return object != walk->object && !address_range_holds(info->text, site.target);
}

/* Of a sleeping thread the kernel shows only the pc and stack pointer. Where a frame needs the
 * frame pointer too, this tries each value until one leads to a call of this function. */
static enum frame_step search_frame(struct walk *walk, const struct frame_rule *rule,
                                    struct registers *caller)
{
    struct registers guess = walk->registers;
    uint64_t bottom = guess.values[REGISTER_STACK];
    for (int strictly = 1; strictly >= 0; strictly--) {
        for (uint64_t base = bottom, word;
             base < bottom + LARGEST_SEARCHED_FRAME && stack_memory_read(walk->memory, base, &word);
             base += WORD) {
            registers_set(&guess, REGISTER_FRAME, base);
            if (frame_rule_apply(rule, &guess, walk->memory, caller) == STEP_DONE &&
                is_return_address(walk, caller->values[REGISTER_PC], strictly))
                return STEP_DONE;
        }
    }
    return STEP_FAILED;
}

/* Code without frame information that has not touched the stack: a stub, or simple assembly. */
static bool step_from_leaf(struct walk *walk, struct registers *caller)
{
    uint64_t stack_pointer = walk->registers.values[REGISTER_STACK];
    uint64_t address = walk->registers.values[REGISTER_RETURN];
    if (!(CALL_PUSHES_BYTES ? stack_memory_read(walk->memory, stack_pointer, &address)
                            : registers_know(&walk->registers, REGISTER_RETURN)) ||
        !is_return_address(walk, address, !walk->object))
        return false;
    registers_set(caller, REGISTER_STACK, stack_pointer + CALL_PUSHES_BYTES);
    registers_set(caller, REGISTER_PC, address & CODE_ADDRESS_MASK);
    return true;
}

static enum frame_step step_without_rule(struct walk *walk, struct registers *caller)
{
    const struct registers *registers = &walk->registers;
    if (walk->object &&
        walk->location.address - object_info(walk->object)->entry < ENTRY_CODE_BYTES)
        return STEP_OUTERMOST;
    *caller = *registers;
    if (walk->interrupted && walk->object && step_from_leaf(walk, caller))
        return STEP_DONE;
    if (!HAS_FRAME_RECORDS || !registers_know(registers, REGISTER_FRAME))
        return STEP_FAILED;
    /* The code that starts a thread clears the frame pointer. */
    uint64_t record = registers->values[REGISTER_FRAME];
    if (record == 0 && !walk->interrupted)
        return STEP_OUTERMOST;
    uint64_t next_record;
    uint64_t address;
    if (record < registers->values[REGISTER_STACK] ||
        !stack_memory_read(walk->memory, record, &next_record) ||
        !stack_memory_read(walk->memory, record + WORD, &address) ||
        !is_return_address(walk, address, false))
        return walk->interrupted && step_from_leaf(walk, caller) ? STEP_DONE : STEP_FAILED;
    registers_set(caller, REGISTER_FRAME, next_record);
    registers_set(caller, REGISTER_STACK, record + 2 * WORD);
    registers_set(caller, REGISTER_PC, address & CODE_ADDRESS_MASK);
    return STEP_DONE;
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
    enum frame_step result = rule ? frame_rule_apply(rule, &walk->registers, walk->memory, &caller)
                                  : step_without_rule(walk, &caller);
    if (result == STEP_LACKS_BASE)
        result = search_frame(walk, rule, &caller);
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
    return result == STEP_OUTERMOST;
}
