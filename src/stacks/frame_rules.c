#include "stacks/frame_rules.h"

#include "symbols/arm_index.h"
#include "symbols/call_frames.h"
#include "symbols/call_site.h"

#include <dwarf.h>
#include <string.h>

enum {
    EXPRESSION_DEPTH = 16
};

struct operation {
    uint64_t operand;
    uint16_t base; /* the register of DW_OP_bregx */
    uint8_t code;
};

/* A DWARF location description: the address of a saved value, or the value itself. */
struct expression {
    const struct operation *operations;
    size_t count;
    unsigned target; /* the caller's register that it gives */
    bool is_value;
    bool is_offset; /* from the frame's address, as nearly all are; then `operations` are unused */
    uint64_t offset;
};

struct frame_rule {
    const struct processor *processor;
    bool is_signal, is_outermost, is_approximate;
    unsigned return_register;
    struct expression base; /* the canonical frame address */
    size_t saved_count;
    struct expression saved[];
};

void frame_rules_free(struct frame_rules *rules)
{
    arena_free(&rules->arena);
    map_free(&rules->index);
    VECTOR_FREE(&rules->sites);
}

/* Copies libdw's operations, with every way of naming a register turned into DW_OP_bregx. */
static struct expression compile(struct arena *arena, const Dwarf_Op *source, size_t count)
{
    struct operation *operations = arena_allocate(arena, count * sizeof *operations);
    struct expression expression = {.operations = operations};
    for (const Dwarf_Op *op = source; op < source + count; op++) {
        struct operation operation = {.operand = op->number, .code = op->atom};
        expression.is_value |= op->atom == DW_OP_stack_value || op->atom == DW_OP_regx;
        if (op->atom == DW_OP_stack_value)
            continue;
        if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            operation = (struct operation){op->number, op->atom - DW_OP_breg0, DW_OP_bregx};
        else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
            operation = (struct operation){op->atom == DW_OP_bregx ? op->number2 : 0,
                                           (uint16_t)op->number, DW_OP_bregx};
        else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
            operation = (struct operation){op->atom - DW_OP_lit0, 0, DW_OP_constu};
        else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
            operation.code = DW_OP_constu;
        operations[expression.count++] = operation;
    }
    expression.is_offset = expression.count == 2 && operations[0].code == DW_OP_call_frame_cfa &&
                           operations[1].code == DW_OP_plus_uconst;
    expression.offset = expression.is_offset ? operations[1].operand : 0;
    return expression;
}

static const struct frame_rule *compile_frame(struct frame_rules *rules, Dwarf_Frame *frame)
{
    struct arena *arena = &rules->arena;
    struct frame_rule head = {.processor = rules->processor};
    int last_register = (int)rules->processor->pc;
    struct expression saved[REGISTER_COUNT];
    Dwarf_Op *source;
    size_t count;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &head.is_signal);
    if (return_register < 0 || return_register > last_register ||
        dwarf_frame_cfa(frame, &source, &count) != 0)
        return NULL;
    head.return_register = (unsigned)return_register;
    head.base = compile(arena, source, count);
    for (int number = 0; number <= last_register; number++) {
        Dwarf_Op storage[3];
        if (dwarf_frame_register(frame, number, storage, &source, &count) != 0)
            continue;
        /* No operations means "unchanged" without a pointer, and "undefined" with one. That is
         * heeded only for the return address, since libdw calls some preserved registers so. */
        if (count == 0) {
            head.is_outermost |= number == return_register && source;
            continue;
        }
        saved[head.saved_count] = compile(arena, source, count);
        saved[head.saved_count++].target = (unsigned)number;
    }
    struct frame_rule *rule = arena_allocate(arena, sizeof head + head.saved_count * sizeof *saved);
    *rule = head;
    memcpy(rule->saved, saved, head.saved_count * sizeof *saved);
    return rule;
}

static const struct frame_rule *compile_arm_frame(struct frame_rules *rules,
                                                  const struct arm_frame *frame)
{
    struct arena *arena = &rules->arena;
    struct frame_rule *rule =
        arena_allocate(arena, sizeof *rule + ARM_REGISTERS * sizeof *rule->saved);
    Dwarf_Op place = {
        .atom = DW_OP_bregx, .number = frame->base, .number2 = (Dwarf_Word)frame->caller_stack};
    rule->processor = rules->processor;
    rule->is_approximate = true;
    rule->return_register = frame->saved >> ARM_PC & 1 ? ARM_PC : ARM_LINK_REGISTER;
    rule->base = compile(arena, &place, 1);
    for (unsigned number = 0; number < ARM_REGISTERS; number++) {
        if (frame->saved >> number & 1) {
            place.number2 = (Dwarf_Word)frame->saved_at[number];
            rule->saved[rule->saved_count] = compile(arena, &place, 1);
            rule->saved[rule->saved_count++].target = number;
        }
    }
    return rule;
}

static const struct frame_rule *read_rule(struct frame_rules *rules, struct object *object,
                                          uint64_t address)
{
    Dwarf_Frame *frame = call_frames_find(object, address);
    const struct frame_rule *rule = frame ? compile_frame(rules, frame) : NULL;
    free(frame);
    struct arm_frame arm_frame;
    return !rule && arm_index_frame(object, address, &arm_frame)
               ? compile_arm_frame(rules, &arm_frame)
               : rule;
}

struct frame_site frame_rules_find(struct frame_rules *rules, struct object *object,
                                   uint64_t address, unsigned back)
{
    uint32_t *index = map_slot(&rules->index, (uintptr_t)object + back, address);
    if (*index == MAP_ABSENT) {
        struct call_site call;
        if (back && call_site_before(object, address + back, &call))
            address = call.address;
        *index = (uint32_t)rules->sites.count;
        VECTOR_PUSH(&rules->sites, (struct frame_site){address, read_rule(rules, object, address)});
    }
    return rules->sites.items[*index];
}

bool frame_rule_is_signal(const struct frame_rule *rule)
{
    return rule->is_signal;
}

bool frame_rule_is_outermost(const struct frame_rule *rule)
{
    return rule->is_outermost;
}

bool frame_rule_is_approximate(const struct frame_rule *rule)
{
    return rule->is_approximate;
}

static bool saves(const struct frame_rule *rule, unsigned target)
{
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].target == target)
            return true;
    return false;
}

/* Any x86 function may save the frame pointer as one register among others. */
bool frame_rule_keeps_record(const struct frame_rule *rule)
{
    const struct processor *processor = rule->processor;
    if (processor->call_pushes_bytes)
        return rule->base.count > 0 && rule->base.operations[0].code == DW_OP_bregx &&
               rule->base.operations[0].base == processor->frame;
    return processor->has_frame_records && saves(rule, processor->frame);
}

bool frame_rule_keeps_link(const struct frame_rule *rule)
{
    return !rule->is_outermost && !rule->is_approximate && !saves(rule, rule->return_register);
}

struct machine {
    const struct processor *processor;
    const struct registers *registers;
    struct stack_memory *memory;
    uint64_t word_mask, frame_address;
    bool lacks_frame_pointer;
};

/* The operations that compilers, linkers' PLTs and OpenSSL's assembly use. */
static bool combine(uint8_t code, uint64_t *left, uint64_t right)
{
    switch (code) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool evaluate(struct machine *machine, const struct expression *expression, uint64_t *result)
{
    uint64_t stack[EXPRESSION_DEPTH + 1];
    uint64_t *top = stack; /* stack[0] is never used */
    for (size_t i = 0; i < expression->count; i++) {
        struct operation op = expression->operations[i];
        if (top == stack + EXPRESSION_DEPTH)
            return false;
        if (op.code == DW_OP_call_frame_cfa) {
            *++top = machine->frame_address;
        } else if (op.code == DW_OP_constu) {
            *++top = op.operand;
        } else if (op.code == DW_OP_bregx) {
            if (!registers_know(machine->registers, op.base)) {
                machine->lacks_frame_pointer = op.base == machine->processor->frame;
                return false;
            }
            *++top = machine->registers->values[op.base] + op.operand;
        } else if (top > stack && op.code == DW_OP_plus_uconst) {
            *top += op.operand;
        } else if (top > stack && op.code == DW_OP_deref) {
            if (!stack_memory_read(machine->memory, *top & machine->word_mask, top))
                return false;
        } else if (top > stack + 1 && combine(op.code, top - 1, *top)) {
            top--;
        } else {
            return false;
        }
    }
    if (top == stack)
        return false;
    *result = *top & machine->word_mask;
    return true;
}

enum frame_step frame_rule_apply(const struct frame_rule *rule, const struct registers *registers,
                                 struct stack_memory *memory, struct registers *caller)
{
    if (rule->is_outermost)
        return STEP_OUTERMOST;
    const struct processor *processor = rule->processor;
    struct machine machine = {.processor = processor,
                              .registers = registers,
                              .memory = memory,
                              .word_mask = UINT64_MAX >> (64 - 8 * processor->word_bytes)};
    if (!evaluate(&machine, &rule->base, &machine.frame_address))
        return machine.lacks_frame_pointer ? STEP_LACKS_BASE : STEP_FAILED;
    *caller = *registers;
    registers_set(caller, processor->stack, machine.frame_address);
    for (const struct expression *saved = rule->saved; saved < rule->saved + rule->saved_count;
         saved++) {
        uint64_t value = (machine.frame_address + saved->offset) & machine.word_mask;
        bool found = saved->is_offset || evaluate(&machine, saved, &value);
        /* Rules are not updated after a pop: a slot below the stack pointer, which perf does not
         * copy, means that the register has its caller's value again. */
        bool restored = found && !saved->is_value && value < registers->values[processor->stack];
        if (found && (saved->is_value || stack_memory_read(memory, value, &value)))
            registers_set(caller, saved->target, value);
        else if (!restored || saved->target == processor->pc)
            caller->known &= ~(UINT64_C(1) << saved->target);
    }
    if (!registers_know(caller, rule->return_register))
        return STEP_FAILED;
    registers_set(caller, processor->pc,
                  caller->values[rule->return_register] & processor->code_mask);
    return STEP_DONE;
}
