#include "engine/aarch64/branches.h"

#include "arm/decode.h"
#include "engine/aarch64/rewrite.h"
#include "engine/thread.h"

enum {
    /* A `b`, then how far ahead the branch lies that may go past it, or 0. */
    STEP_BYTES = 2 * A64_BYTES,
    ISLAND_BYTES = 32 * STEP_BYTES,
    /* tbz reaches 32 KB, and a step is used for the length of one exit's code. */
    ISLAND_REACH = 30 << 10,
    /* An island that begins after a jump costs nothing to pass, so there it is begun early. */
    EARLY_BYTES = 8 * STEP_BYTES,
    EARLY_REACH = 24 << 10
};

static struct emitter island;
static const uint8_t *island_end;

/* Up to where each is visible. */
static struct {
    const uint8_t *hot, *cold, *island;
} published;

static void catch_up(const uint8_t **done, const uint8_t *end)
{
    if (*done < end)
        emit_make_visible(*done, end);
    *done = end;
}

void arch_publish_code(void)
{
    catch_up(&published.hot, code_cache.hot.at);
    catch_up(&published.cold, code_cache.cold.at);
    catch_up(&published.island, island.at);
}

void arch_start_cache(void)
{
    published.hot = code_cache.hot.at;
    published.cold = code_cache.cold.at;
    published.island = island_end = island.at = NULL;
}

static bool island_lacks(ptrdiff_t bytes, ptrdiff_t reach)
{
    return !island.at || island_end - island.at < bytes || code_cache.hot.at - island.at > reach;
}

static void add_island(void)
{
    /* One in code that is itself still to be published needs nothing more. */
    if (published.island < published.hot)
        catch_up(&published.island, island.at);
    published.island = island.at = code_cache.hot.at;
    island_end = code_cache.hot.at += ISLAND_BYTES;
}

static void make_room(ptrdiff_t bytes, ptrdiff_t reach)
{
    if (!island_lacks(bytes, reach))
        return;
    uint8_t *over = emit_skip(HOT, A64_JUMP);
    add_island();
    emit_land(HOT, over);
}

void branches_reserve(unsigned count)
{
    make_room((ptrdiff_t)count * STEP_BYTES, EARLY_REACH);
}

uint8_t *branches_add_step(const uint8_t *target)
{
    make_room(STEP_BYTES, ISLAND_REACH);
    uint8_t *step = emit_branch(&island, A64_JUMP, target);
    emit(&island, 0);
    return step;
}

uint8_t *branches_emit_far(uint32_t condition, const uint8_t *target)
{
    uint8_t *step = branches_add_step(target);
    emit_branch(HOT, condition, step);
    return step;
}

void branches_emit_link(uint32_t condition, const struct link *link)
{
    struct link *added = code_cache_add_link(link);
    uint8_t *step = branches_emit_far(condition, code_cache_at(added->stub));
    code_cache_attach(added, step);
    /* Any other is linked only once. */
    if (link->kind != LINK_INDIRECT)
        ((uint32_t *)step)[1] = (uint32_t)(code_cache.hot.at - A64_BYTES - step);
}

uint8_t *arch_emit_jump(struct emitter *emitter, const uint8_t *target)
{
    uint8_t *branch = emit_branch(emitter, A64_JUMP, target);
    if (emitter == HOT && island_lacks(EARLY_BYTES, EARLY_REACH))
        add_island();
    return branch;
}

static void patch(uint8_t *place, uint32_t branch, const uint8_t *target)
{
    arch_publish_code();
    __atomic_store_n((uint32_t *)place, a64_aim(branch, target - place), __ATOMIC_RELAXED);
    emit_make_visible(place, place + A64_BYTES);
}

static uint64_t target_if_conditional(const uint8_t *place, uint32_t word)
{
    struct branch branch = decode_branch(SET_A64, (uint64_t)place, word, 0);
    return branch.conditional ? branch.target : 0;
}

/* What follows a `b` that is no step may be any word. */
static void go_past(uint8_t *step, const uint8_t *target)
{
    uint32_t distance = ((const uint32_t *)step)[1];
    uint8_t *place = step + distance;
    if (distance % A64_BYTES || step >= code_cache.hot.at || place >= code_cache.hot.at)
        return;
    uint32_t word = *(const uint32_t *)place;
    if (target_if_conditional(place, word) == (uint64_t)step &&
        target_if_conditional(place, a64_aim(word, target - place)) == (uint64_t)target)
        patch(place, word, target);
}

void arch_retarget(uint8_t *branch, const uint8_t *target)
{
    if (arch_branch_target(branch) == target)
        return;
    patch(branch, *(const uint32_t *)branch, target);
    if (!thread_next(thread_first()))
        go_past(branch, target);
}

const uint8_t *arch_branch_target(const uint8_t *branch)
{
    return branch + (int64_t)(A64_BYTES * extend(field(*(const uint32_t *)branch, 0, 26), 26));
}

void arch_redirect(uint8_t *entry, const uint8_t *branch)
{
    patch(entry, A64_JUMP, branch);
}

/*     mov x30, x17       for a LINK_CALLEE
 *     str x17, target    for a LINK_INDIRECT
 *     mov w16, index; ldr x17, entry; br x17 */
void arch_emit_stub(const struct link *link, uint32_t index)
{
    if (link->kind == LINK_CALLEE)
        emit(COLD, a64_move(A64_LINK, SECOND_SCRATCH));
    if (link->kind == LINK_INDIRECT)
        emit(COLD, STORE_TO_CPU(SECOND_SCRATCH, THREAD, target));
    emit_constant(COLD, SCRATCH, index);
    emit(COLD, a64_as_load(STORE_TO_CPU(SECOND_SCRATCH, THREAD, entry)));
    emit(COLD, a64_jump_to(SECOND_SCRATCH));
}
