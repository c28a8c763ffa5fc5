#include "engine/aarch64/counting.h"

#include "collector/shadow.h"
#include "collector/tally.h"
#include "engine/aarch64/branches.h"
#include "engine/aarch64/rewrite.h"
#include "engine/thread.h"

_Static_assert(NODE_HANDLE_BIAS == 0 && SHADOW_SKEW == 0, "offsets here cannot be negative");

/* The checks of one exit. */
struct checks {
    const struct link *repair;
    const uint8_t *failure; /* where they go, once there is one */
};

static void fail_if(struct checks *checks, uint32_t condition)
{
    if (!checks->failure)
        checks->failure =
            branches_add_step(code_cache_at(code_cache_add_link(checks->repair)->stub));
    emit_branch(HOT, condition, checks->failure);
}

static size_t slot_offset(uint32_t slot)
{
    return slot * sizeof(union recording_slot);
}

static size_t tag_offset(unsigned size_class)
{
    return slot_offset(node_tag_slot(size_class)) + offsetof(union recording_slot, mark);
}

/* Changes only x17. */
static void emit_add_to(unsigned base, size_t offset, int32_t amount)
{
    int32_t far = a64_excess(A64_SIZE_64, offset);
    uint32_t store = a64_store(A64_SIZE_64, SECOND_SCRATCH, base, offset - (size_t)far);
    emit_add(HOT, base, base, far);
    emit(HOT, a64_as_load(store));
    emit_add(HOT, SECOND_SCRATCH, SECOND_SCRATCH, amount);
    emit(HOT, store);
    emit_add(HOT, base, base, -far);
}

/* The current node is always the newest twin of the right function, so its header can tell whether
 * it is large enough. The sum reaches the top bit of the class if it is. Changes only x17.
 *     ldrh w17, [node, traits]; add x17, x17, 16 - class; tbz x17, top, failure */
static void emit_size_check(struct checks *checks)
{
    enum {
        TOP_BIT = 4
    };
    _Static_assert(NODE_CLASSES <= 1 << TOP_BIT, "no class may have that bit by itself");
    /* Only the half that has the class is loaded, so that the constant fits one instruction. */
    unsigned lowest = (unsigned)__builtin_ctz((struct recording_node){.size_class = 1}.traits);
    unsigned skipped = lowest / 16 * 16;
    emit(HOT, a64_load(A64_SIZE_16, SECOND_SCRATCH, NODE,
                       offsetof(struct recording_node, traits) + skipped / 8));
    emit_add(HOT, SECOND_SCRATCH, SECOND_SCRATCH,
             ((1 << TOP_BIT) - checks->repair->size_class) << (lowest - skipped));
    fail_if(checks, a64_unless_bit(SECOND_SCRATCH, lowest - skipped + TOP_BIT));
}

void arch_emit_size_check(const struct link *repair)
{
    emit_size_check(&(struct checks){.repair = repair});
}

static size_t meter_offset(enum meter meter, uint32_t exit)
{
    return offsetof(struct thread, track.meters) +
           (meter * METER_CELLS + exit % METER_CELLS) * sizeof(int64_t);
}

/* Ends the block's record in the log.
 *     mov w17, exit; stp w17, w15, [x14], size */
static void emit_record(uint32_t exit)
{
    int32_t bytes = session->exits[exit].log_words * (int32_t)sizeof(uint64_t);
    int32_t step = bytes < A64_PAIR_LIMIT / 2 ? bytes : 0;
    emit_constant(HOT, SECOND_SCRATCH, exit);
    emit(HOT, a64_store_pair_32_and_step(SECOND_SCRATCH, NODE, LOG, step));
    emit_add(HOT, LOG, LOG, bytes - step);
}

/* Leaves x16 as it is. */
static void emit_count(uint32_t index)
{
    const struct recording_exit *exit = &session->exits[index];
    if (!index)
        return;
    if (exit->slot)
        emit_add_to(NODE, slot_offset(exit->slot), 1);
    if (settings.site_counters)
        emit_record(index);
    for (int meter = 0; meter < METER_KINDS; meter++)
        if (tally_has_meter(meter))
            emit_add_to(THREAD, meter_offset(meter, index), -(int32_t)tally_metered(exit, meter));
}

/* A link that is set leads to a node of the arc's callee, so any tag at all will do.
 *     ldr w16, [node, link]; add x16, node, w16, sxtw
 *     ldr w17, [x16, tag - skew]; tbz w17, 31, failure */
static void emit_link_check(struct checks *checks)
{
    emit_load(HOT, A64_SIZE_32, SCRATCH, NODE,
              slot_offset(session->arcs[checks->repair->arc].link));
    emit(HOT, a64_add_extended(SCRATCH, NODE, SCRATCH, A64_SXTW, 0));
    emit_load(HOT, A64_SIZE_32, SECOND_SCRATCH, SCRATCH, tag_offset(0) - NODE_LINK_SKEW);
    fail_if(checks, a64_unless_bit(SECOND_SCRATCH, __builtin_ctz(NODE_TAG_MARK)));
}

/* Returns the store of a register to the shadow.
 *     mov x17, sp; and x17, x17, window; add x17, x17, THREAD_BYTES */
static uint32_t emit_shadow_offset(unsigned from)
{
    emit_add(HOT, SECOND_SCRATCH, A64_SP, 0);
    emit(HOT, a64_keep_bits(SECOND_SCRATCH, SECOND_SCRATCH, SHADOW_GRAIN_BITS,
                            SHADOW_BITS - SHADOW_GRAIN_BITS));
    emit_add(HOT, SECOND_SCRATCH, SECOND_SCRATCH, THREAD_BYTES);
    return a64_store_indexed(A64_SIZE_64, from, THREAD, SECOND_SCRATCH, A64_UXTX, false);
}

/*     ldr x16, shadow; cbz x16, failure
 *     ldr w17, [x16, tag]; sub x17, x17, expected - mark; eor x17, x17, mark; cbnz x17, failure */
static void emit_shadow_check(struct checks *checks, uint32_t function, unsigned size_class)
{
    emit(HOT, a64_as_load(emit_shadow_offset(SCRATCH)));
    fail_if(checks, a64_if_zero(SCRATCH));
    emit_load(HOT, A64_SIZE_32, SECOND_SCRATCH, SCRATCH, tag_offset(size_class));
    emit_add(HOT, SECOND_SCRATCH, SECOND_SCRATCH,
             -(int32_t)(node_tag(function, size_class) ^ NODE_TAG_MARK));
    emit(HOT, a64_flip_bit(SECOND_SCRATCH, SECOND_SCRATCH, __builtin_ctz(NODE_TAG_MARK)));
    fail_if(checks, a64_unless_zero(SECOND_SCRATCH));
}

/* Leaves in x16 what emit_step needs, or the node that the exit unwinds to. */
static void emit_checks_and_count(const struct exit_plan *plan)
{
    struct checks checks = {.repair = &plan->repair};
    if (plan->checks_size)
        emit_size_check(&checks);
    for (int meter = 0; plan->checks_meters && meter < METER_KINDS; meter++) {
        if (tally_has_meter(meter)) {
            emit(HOT,
                 a64_load(A64_SIZE_64, SCRATCH, THREAD, meter_offset(meter, plan->repair.exit)));
            fail_if(&checks, a64_opposite(a64_unless_bit(SCRATCH, 63)));
        }
    }
    if (plan->repair.arc)
        emit_link_check(&checks);
    if (plan->unwinds_to) {
        emit_load(HOT, A64_SIZE_32, SCRATCH, THREAD,
                  offsetof(struct thread, track.has_special_calls));
        fail_if(&checks, a64_unless_zero(SCRATCH));
        emit_shadow_check(&checks, plan->unwinds_to, 0);
    }
    emit_count(plan->repair.exit);
}

static void emit_step(void)
{
    emit_add(HOT, NODE, SCRATCH, -NODE_LINK_SKEW);
}

uint8_t arch_emit_jump_exit(const struct exit_plan *plan)
{
    emit_checks_and_count(plan);
    if (plan->repair.arc)
        emit_step();
    if (plan->unwinds_to)
        emit(HOT, a64_move(NODE, SCRATCH));
    return 0;
}

void arch_emit_onward(const uint8_t *target)
{
    arch_emit_jump(HOT, target);
}

void arch_emit_hold(uint8_t held)
{
    (void)held;
}

/* A failure needs the callee's node still. */
static void emit_landing(struct link repair)
{
    repair.retry = code_cache_offset(code_cache.hot.at);
    emit_shadow_check(&(struct checks){.repair = &repair}, repair.function, repair.size_class);
    emit(HOT, a64_move(NODE, SCRATCH));
}

bool arch_move_landing(const struct link *landing, uint16_t popped_bytes)
{
    (void)landing, (void)popped_bytes;
    return false;
}

struct emitted_call arch_emit_call(const struct exit_plan *plan)
{
    emit_checks_and_count(plan);
    struct emitted_call call = {.after_count = code_cache.hot.at};
    if (plan->shared_call) {
        arch_emit_jump(HOT, plan->shared_call);
        return call;
    }
    emit(HOT, emit_shadow_offset(NODE));
    emit_step();
    emit_constant(HOT, SECOND_SCRATCH, session->arcs[plan->repair.arc].return_address);
    call.branch = emit_branch(HOT, A64_CALL, plan->callee);
    call.landing = code_cache.hot.at;
    emit_landing(plan->landing);
    return call;
}

void arch_emit_prologue(void)
{
    emit(HOT, a64_move(A64_LINK, SECOND_SCRATCH));
}

/*     ldp x17, x16, [node, minus_return]; add x17, x17, x30; cbnz x17, unexpected
 *     count
 *     ret x16 */
void counting_emit_return(const struct link *link)
{
    struct exit_plan plan = exits_plan_return(link);
    if (plan.checks_size)
        arch_emit_size_check(&plan.repair);
    size_t expected = offsetof(struct recording_node, minus_return);
    if (link->target == RETURNS_TO_LINK) {
        emit(HOT, a64_as_load(a64_store_pair(SECOND_SCRATCH, SCRATCH, NODE, expected)));
        emit(HOT, a64_add_extended(SECOND_SCRATCH, SECOND_SCRATCH, A64_LINK, A64_UXTX, 0));
    } else {
        emit(HOT, a64_load(A64_SIZE_64, SECOND_SCRATCH, NODE, expected));
        emit(HOT, a64_as_load(STORE_TO_CPU(SCRATCH, THREAD, target)));
        emit(HOT, a64_add_extended(SECOND_SCRATCH, SECOND_SCRATCH, SCRATCH, A64_UXTX, 0));
        emit(HOT, a64_load(A64_SIZE_64, SCRATCH, NODE, offsetof(struct recording_node, landing)));
    }
    struct link unexpected = *link;
    unexpected.exit = plan.repair.exit;
    branches_emit_far(a64_unless_zero(SECOND_SCRATCH),
                      code_cache_at(code_cache_add_link(&unexpected)->stub));
    emit_count(plan.repair.exit);
    emit(HOT, a64_return_to(SCRATCH));
}

bool arch_emit_heap_record(const struct link *hook, uint8_t allocator)
{
    (void)hook, (void)allocator;
    return false;
}
