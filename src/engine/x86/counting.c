#include "engine/x86/counting.h"

#include "collector/shadow.h"
#include "collector/tally.h"
#include "engine/thread.h"
#include "engine/x86/compare.h"

#define HOT (&code_cache.hot)
#define COLD (&code_cache.cold)

enum {
    BYTES_BEFORE_SHADOW_SKEW = 6 /* in a landing's load */
};

/* One exit's code. */
struct sequence {
    const struct link *repair;
    const uint8_t *failure; /* where its checks go, once there is one */
    bool flags_are_dead;
    bool needs_r11, has_rcx; /* see begin_check */
    bool has_metered;        /* its instructions, in emit_clock_check */
};

static struct memory in_node(int node, size_t offset)
{
    return memory_at(node, (int32_t)offset - NODE_HANDLE_BIAS);
}

static struct memory slot_of(uint32_t slot)
{
    return in_node(R10, slot * sizeof(union recording_slot));
}

static struct memory tag_of(int node, unsigned size_class)
{
    return in_node(node, node_tag_slot(size_class) * sizeof(union recording_slot) +
                             offsetof(union recording_slot, mark));
}

/* For a stack pointer so far above the present one. */
static struct memory shadow(uint32_t above)
{
    return (struct memory){(int32_t)(SHADOW_SKEW + above), RSP, NO_REGISTER, 0, PREFIX_GS, true};
}

static struct memory meter_cell(enum meter meter, uint32_t exit)
{
    return memory_gs(offsetof(struct thread, track.meters) +
                     (meter * METER_CELLS + exit % METER_CELLS) * sizeof(int64_t));
}

/* Where the flags are live, checks need rcx. A run of them keeps the program's in r11, unless that
 * is in use. Returns a register for the next check's address. */
static int begin_check(struct sequence *sequence)
{
    bool borrows = !sequence->flags_are_dead && !sequence->has_rcx;
    if (!sequence->failure) {
        sequence->failure = code_cache.cold.at;
        if (borrows && sequence->needs_r11)
            x86_load(COLD, RCX, MEMORY_CPU(spill));
        else if (borrows)
            x86_move(COLD, RCX, R11);
        code_cache_add_link(sequence->repair);
    }
    if (borrows && sequence->needs_r11)
        x86_store(HOT, MEMORY_CPU(spill), RCX);
    else if (borrows)
        x86_move(HOT, R11, RCX);
    sequence->has_rcx |= borrows;
    return sequence->has_rcx ? RCX : R11;
}

static void end_checks(struct sequence *sequence)
{
    if (sequence->has_rcx && sequence->needs_r11)
        compare_emit_restoring(HOT);
    else if (sequence->has_rcx)
        x86_move(HOT, RCX, R11);
    sequence->has_rcx = false;
}

/* Leaves by the repair link unless a 32-bit word has a value. */
static void emit_check(struct sequence *sequence, struct memory word, uint32_t value)
{
    begin_check(sequence);
    if (sequence->flags_are_dead) {
        x86_compare_constant(HOT, word, sizeof value, value);
        x86_jump_for_good(HOT, CONDITION_NOT_EQUAL, sequence->failure);
        return;
    }
    x86_load_32(HOT, RCX, word);
    x86_lea_32(HOT, RCX, memory_at(RCX, (int32_t)((uint32_t)compare_rcx_if_equal() - value)));
    compare_emit_jump_unless_equal(HOT, sequence->failure);
}

static void emit_size_check(struct sequence *sequence, int node, uint32_t function)
{
    unsigned size_class = sequence->repair->size_class;
    emit_check(sequence, tag_of(node, size_class), node_tag(function, size_class));
}

void arch_emit_size_check(const struct link *repair)
{
    struct sequence sequence = {repair, .flags_are_dead = flags_are_dead(repair->target, 0),
                                .needs_r11 = repair->held};
    emit_size_check(&sequence, R10, repair->function);
    end_checks(&sequence);
}

/* Clobbers r11 unless the flags are dead. */
static void emit_add(const struct sequence *sequence, struct memory word, int32_t amount)
{
    if (sequence->flags_are_dead && amount == 1) {
        x86_increment_memory(HOT, word);
    } else if (sequence->flags_are_dead) {
        x86_add_constant(HOT, word, amount);
    } else {
        x86_load(HOT, R11, word);
        x86_lea(HOT, R11, memory_at(R11, amount));
        x86_store(HOT, word, R11);
    }
}

/* Ends the block's record in the log.
 *     mov dword [r9], exit; mov [r9 + 4], r10d
 *     lea r9, [r9 + size] */
static void emit_record(uint32_t exit)
{
    x86_store_constant(HOT, false, memory_at(R9, 0), exit);
    x86_store_32(HOT, memory_at(R9, sizeof exit), R10);
    x86_lea(HOT, R9, memory_at(R9, 8 * session->exits[exit].log_words));
}

static void emit_count(const struct sequence *sequence)
{
    uint32_t index = sequence->repair->exit;
    const struct recording_exit *exit = &session->exits[index];
    if (!index)
        return;
    if (exit->slot)
        emit_add(sequence, slot_of(exit->slot), 1);
    if (settings.site_counters)
        emit_record(index);
    for (int meter = 0; meter < METER_KINDS; meter++)
        if (tally_has_meter(meter) && !(meter == METER_INSTRUCTIONS && sequence->has_metered))
            emit_add(sequence, meter_cell(meter, index), -(int32_t)tally_metered(exit, meter));
}

/* The last check runs the meter down as it looks. If that fails the exit is not counted yet, so
 * another cell gets the amount back, and this one shows why the thread has come. */
static void emit_clock_check(const struct sequence *sequence)
{
    uint32_t index = sequence->repair->exit;
    int32_t amount = (int32_t)tally_metered(&session->exits[index], METER_INSTRUCTIONS);
    x86_add_constant(HOT, meter_cell(METER_INSTRUCTIONS, index), -amount);
    x86_jump_for_good(HOT, CONDITION_SIGN, code_cache.cold.at);
    x86_add_constant(COLD, meter_cell(METER_INSTRUCTIONS, index + 1), amount);
    if (sequence->failure)
        x86_jump(COLD, sequence->failure);
    else
        code_cache_add_link(sequence->repair);
}

/* All but a return's comparison. Leaves in r11 the arc's link. */
static void emit_checks_and_count(struct sequence *sequence, const struct exit_plan *plan)
{
    const struct recording_arc *arc = &session->arcs[plan->repair.arc];
    sequence->has_metered =
        plan->checks_meters && sequence->flags_are_dead && tally_has_meter(METER_INSTRUCTIONS);
    if (plan->checks_size)
        emit_size_check(sequence, R10, session->blocks[plan->repair.block].function);
    for (int meter = 0; plan->checks_meters && meter < METER_KINDS; meter++) {
        struct memory upper_half = meter_cell(meter, plan->repair.exit);
        upper_half.displacement += sizeof(uint32_t);
        if (tally_has_meter(meter) && !(meter == METER_INSTRUCTIONS && sequence->has_metered))
            emit_check(sequence, upper_half, 0);
    }
    if (plan->repair.arc) {
        struct memory tag = tag_of(R10, 0);
        tag.index = (uint8_t)begin_check(sequence);
        tag.displacement -= NODE_LINK_SKEW;
        x86_load_signed_32(HOT, tag.index, slot_of(arc->link));
        emit_check(sequence, tag, node_tag(arc->callee, 0));
    }
    if (plan->unwinds_to) {
        emit_check(sequence, memory_gs(offsetof(struct thread, track.has_special_calls)), 0);
        x86_load(HOT, R11, shadow(0));
        emit_check(sequence, tag_of(R11, 0), node_tag(plan->unwinds_to, 0));
    }
    end_checks(sequence);
    if (sequence->has_metered)
        emit_clock_check(sequence);
    emit_count(sequence);
    if (!sequence->flags_are_dead && plan->repair.arc)
        x86_load_signed_32(HOT, R11, slot_of(arc->link));
}

static void emit_step(void)
{
    x86_lea(HOT, R10, memory_indexed(R10, R11, 0, -NODE_LINK_SKEW));
}

/* Whether the exit adds to anything. */
static bool adds(uint32_t exit)
{
    return session->exits[exit].slot ||
           (exit && (tally_has_meter(METER_INSTRUCTIONS) || tally_has_meter(METER_BLOCKS)));
}

uint8_t arch_emit_jump_exit(const struct exit_plan *plan)
{
    bool has_code = adds(plan->repair.exit) || plan->repair.arc || plan->checks_size;
    struct sequence sequence = {&plan->repair,
                                .flags_are_dead = has_code && flags_are_dead(plan->target, 0),
                                .needs_r11 = plan->repair.held || plan->unwinds_to};
    emit_checks_and_count(&sequence, plan);
    if (plan->repair.arc)
        emit_step();
    if (plan->unwinds_to)
        x86_load(HOT, R10, shadow(0));
    if (plan->repair.transfer_kind == TRANSFER_RETURN)
        x86_lea(HOT, RSP, memory_at(RSP, sizeof(uint64_t)));
    bool keeps_r11 = !plan->repair.arc && (sequence.flags_are_dead || !adds(plan->repair.exit));
    return keeps_r11 ? plan->repair.held : 0;
}

void arch_emit_hold(uint8_t held)
{
    x86_load(HOT, R11, memory_register(held));
}

static void emit_landing(struct link repair)
{
    x86_move(HOT, RSP, R11);
    emit_padding(HOT, BYTES_BEFORE_SHADOW_SKEW);
    repair.retry = code_cache_offset(code_cache.hot.at);
    struct sequence sequence = {&repair, .flags_are_dead = flags_are_dead(repair.target, 0),
                                .needs_r11 = true};
    x86_load(HOT, R11, shadow(0));
    emit_size_check(&sequence, R11, repair.function);
    end_checks(&sequence);
    x86_move(HOT, R10, R11);
}

bool arch_move_landing(const struct link *landing, uint16_t popped_bytes)
{
    x86_patch(code_cache_at(landing->retry) + BYTES_BEFORE_SHADOW_SKEW, SHADOW_SKEW - popped_bytes);
    return true;
}

void counting_emit_probe(void)
{
    x86_store(HOT, memory_at(RSP, -(int32_t)sizeof(uint64_t)), R11);
}

struct emitted_call arch_emit_call(const struct exit_plan *plan)
{
    uint64_t return_address = session->arcs[plan->repair.arc].return_address;
    struct sequence sequence = {&plan->repair,
                                .flags_are_dead = plan->repair.stub_instructions ||
                                                  flags_are_dead(plan->target, return_address)};
    if (plan->shared_call && plan->repair.may_fault)
        counting_emit_probe();
    x86_store(HOT, shadow(0), R10);
    emit_checks_and_count(&sequence, plan);
    struct emitted_call call = {.after_count = code_cache.hot.at};
    if (plan->shared_call) {
        x86_jump_for_good(HOT, CONDITION_ALWAYS, plan->shared_call);
        return call;
    }
    emit_step();
    x86_move_constant(HOT, R11, return_address);
    call.branch = x86_call(HOT, plan->callee);
    call.landing = code_cache.hot.at;
    struct translation *translation = &code_cache.translations[plan->repair.block];
    if (plan->repair.may_fault)
        translation->body_bytes = (uint16_t)(call.landing - translation->entry);
    emit_landing(plan->landing);
    return call;
}

void arch_emit_prologue(void)
{
    x86_store(HOT, memory_at(RSP, 0), R11);
}

/* Leaves by the link if callstack_is_far. Scaling turns what is near into the values of cx. */
static void emit_same_stack_check(const struct link *link)
{
    _Static_assert(2 * CALLSTACK_NEAR_BYTES << 3 << 2 == UINT16_MAX + 1, "");
    x86_store(HOT, MEMORY_CPU(spill), RCX);
    x86_load(HOT, RCX, MEMORY_CPU(old_stack_pointer));
    x86_not(HOT, RCX);
    x86_lea(HOT, RCX, memory_indexed(RSP, RCX, 0, CALLSTACK_NEAR_BYTES + 1));
    x86_lea(HOT, RCX, memory_indexed(NO_REGISTER, RCX, 3, 0));
    x86_lea(HOT, RCX, memory_indexed(NO_REGISTER, RCX, 2, 0));
    x86_move_constant_16(HOT, RCX, (uint16_t)compare_rcx_if_equal());
    compare_emit_jump_unless_equal(HOT, code_cache.cold.at);
    compare_emit_restoring(HOT);
    x86_load(COLD, RCX, MEMORY_CPU(spill));
    code_cache_add_link(link);
}

/* Leaves by the link unless the return address is the node's. */
static void emit_return_check(const struct link *link, const struct flags_recipe *recipe)
{
    const size_t expected = offsetof(struct recording_node, minus_return);
    const uint8_t *failure = code_cache.cold.at;
    if (recipe->kind) {
        flags_emit_recipe(COLD, recipe);
        x86_load(HOT, R11, in_node(R10, expected));
        x86_add_from_memory(HOT, R11, memory_at(RSP, 0));
        x86_jump_for_good(HOT, CONDITION_NOT_EQUAL, failure);
    } else {
        x86_load(COLD, RCX, MEMORY_CPU(spill));
        x86_load(HOT, R11, memory_at(RSP, 0));
        x86_store(HOT, MEMORY_CPU(spill), RCX);
        x86_load(HOT, RCX, in_node(R10, expected));
        x86_lea(HOT, RCX, memory_indexed(RCX, R11, 0, compare_rcx_if_equal()));
        compare_emit_jump_unless_equal(HOT, failure);
        compare_emit_restoring(HOT);
    }
    if (link->kind == LINK_RETURN) {
        code_cache_add_link(link);
        return;
    }
    x86_store(COLD, MEMORY_CPU(spill), RCX);
    x86_load(COLD, R11, memory_at(RSP, 0));
    exits_emit_cold_link(link);
}

void counting_emit_return(const struct link *link, const struct flags_recipe *recipe,
                          uint16_t popped_bytes)
{
    struct exit_plan plan = exits_plan_return(link);
    struct sequence sequence = {.repair = &plan.repair};
    if (plan.checks_size)
        emit_size_check(&sequence, R10, session->blocks[link->block].function);
    end_checks(&sequence);
    struct link unexpected = *link;
    unexpected.exit = plan.repair.exit;
    if (link->after_stack_load) {
        emit_same_stack_check(&unexpected);
    } else if (!popped_bytes && !session->blocks[link->block].object) {
        /* A virtual machine's `ret` is often a jump within its frame. */
        unexpected.kind = LINK_INDIRECT;
        unexpected.held = 0;
    }
    emit_return_check(&unexpected, recipe);
    sequence.flags_are_dead = recipe->kind;
    emit_count(&sequence);
    if (recipe->kind)
        flags_emit_recipe(HOT, recipe);
    /* The landing looks for its node above the arguments. */
    if (popped_bytes) {
        x86_load(HOT, R11, shadow(sizeof(uint64_t)));
        x86_store(HOT, shadow(sizeof(uint64_t) + popped_bytes), R11);
    }
    x86_lea(HOT, R11, memory_at(RSP, (int32_t)sizeof(uint64_t) + popped_bytes));
    x86_lea(HOT, RSP, in_node(R10, offsetof(struct recording_node, landing)));
    x86_return(HOT);
}

void counting_emit_room_check(const struct link *stop, uint32_t exit)
{
    struct link repair = *stop;
    repair.size_class = (uint8_t)node_class_of(session->exits[exit].slot);
    repair.is_repair = true;
    repair.retry = code_cache_offset(code_cache.hot.at);
    struct sequence sequence = {&repair, .needs_r11 = true};
    if (repair.size_class > stop->size_class)
        emit_size_check(&sequence, R10, session->exits[exit].function);
    end_checks(&sequence);
}

static void emit_add_r11(struct memory word)
{
    x86_load(HOT, RCX, word);
    x86_lea(HOT, RCX, memory_indexed(RCX, R11, 0, 0));
    x86_store(HOT, word, RCX);
}

void counting_emit_rounds(uint32_t exit)
{
    x86_store(HOT, MEMORY_CPU(temporary), RCX);
    emit_add_r11(slot_of(session->exits[exit].slot));
    if (tally_has_meter(METER_INSTRUCTIONS)) {
        x86_not(HOT, R11);
        x86_lea(HOT, R11, memory_at(R11, 1));
        emit_add_r11(meter_cell(METER_INSTRUCTIONS, exit));
    }
    x86_load(HOT, RCX, MEMORY_CPU(temporary));
    if (settings.site_counters)
        emit_record(exit);
}
