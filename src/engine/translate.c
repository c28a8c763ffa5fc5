#include "engine/translate.h"

enum {
    FETCH_BYTES = 16,
    BLOCKS_AHEAD = 4
};

static void begin_visit(void)
{
    code_cache.end_of_blocks_ahead = session->count.blocks + BLOCKS_AHEAD;
}

static struct link link_to(struct successor next)
{
    return (struct link){.kind = LINK_GOTO,
                         .target = next.origin.pc,
                         .function = next.origin.function,
                         .size_class = next.size_class,
                         .held = next.held,
                         .after_stack_load = next.origin.after_stack_load};
}

static void emit_size_check(struct successor *next)
{
    unsigned needed = exits_class_of(next);
    if (needed <= next->size_class)
        return;
    next->size_class = (uint8_t)needed;
    struct link repair = link_to(*next);
    repair.is_repair = true;
    repair.retry = code_cache_offset(code_cache.hot.at);
    arch_emit_size_check(&repair);
}

static bool is_held(struct successor next, uint32_t block)
{
    return !code_cache.translations[block].held || code_cache.translations[block].held == next.held;
}

/* Returns what follows, if the successor had to be translated. */
static struct successor emit_successor(struct successor next)
{
    uint32_t block = next.block = next.block ? next.block : code_cache_find(next.origin);
    bool may_translate = code_cache_may_look_ahead();
    if (block || may_translate)
        emit_size_check(&next);
    if (block) {
        if (!is_held(next, block))
            arch_emit_hold(code_cache.translations[block].held);
        arch_emit_onward(code_cache.translations[block].entry);
        return (struct successor){0};
    }
    struct link link = link_to(next);
    if (may_translate && arch_translate(next.origin, next.held, &next))
        return next;
    exits_emit_link(&link);
    return (struct successor){0};
}

static void emit_successors(struct successor next)
{
    struct successor chain[BLOCKS_AHEAD + 1];
    unsigned count = 0;
    for (; next.exists; count++) {
        chain[count] = next;
        next = emit_successor(next);
    }
    arch_publish_code();
    for (unsigned i = 0; i < count; i++)
        if (chain[i].landing)
            __atomic_store_n(&session->arcs[chain[i].arc].landing, chain[i].landing,
                             __ATOMIC_RELEASE);
}

uint32_t translate_at(struct origin origin)
{
    uint32_t block = code_cache_find(origin);
    struct successor next;
    begin_visit();
    if (!block && (block = arch_translate(origin, 0, &next)))
        emit_successors(next);
    return block;
}

/* Returns code that goes on at the link's target, or NULL if there is no instruction there. */
static const uint8_t *emit_way_in(const struct link *link)
{
    struct successor next = {.origin = {link->target, link->function, link->after_stack_load, 0},
                             .size_class = link->size_class,
                             .exists = true,
                             .held = link->held};
    bool is_call = link->kind == LINK_CALLEE;
    uint32_t block = code_cache_find(next.origin);
    const struct translation *found = &code_cache.translations[block];
    if (block && is_call && found->call_entry)
        return code_cache_at(found->call_entry);
    if (block && !is_call && found->size_class <= next.size_class && is_held(next, block))
        return found->entry;
    uint8_t *code = code_cache.hot.at;
    if (is_call)
        arch_emit_prologue();
    emit_successors(next);
    if (!(block = code_cache_find(next.origin)))
        return NULL;
    if (is_call)
        code_cache.translations[block].call_entry = code_cache_offset(code);
    return code;
}

const uint8_t *translate_link(struct link *link, uint64_t target, uint32_t unwinds_to)
{
    uint8_t *branch = code_cache_at(link->branch);
    /* Another thread may have come first, or have retired the block. */
    if (link->kind != LINK_INDIRECT && arch_branch_target(branch) != code_cache_at(link->stub))
        return NULL;
    begin_visit();
    /* A branch's target is fetched faster from a round address. */
    code_cache.hot.at += -(uintptr_t)code_cache.hot.at % FETCH_BYTES;
    if (link->kind <= LINK_CALLEE) {
        const uint8_t *code = emit_way_in(link);
        if (code)
            arch_retarget(branch, code);
        return NULL;
    }
    uint32_t callee = 0;
    /* Only the forwarder of a retired block leaves it before its first instruction. */
    if ((code_cache.translations[link->block].retired && link->instructions) ||
        !(unwinds_to || exits_can_compile(link, target, &callee)))
        return NULL;
    const uint8_t *code = code_cache.hot.at;
    uint8_t *miss = link->kind == LINK_INDIRECT ? arch_emit_target_check(target) : NULL;
    const uint8_t *checks = code_cache.hot.at;
    emit_successors(unwinds_to ? exits_emit_unwinding(link, target, unwinds_to)
                               : exits_emit_transfer(link, target, callee));
    if (miss)
        arch_add_target(link, target, code, miss);
    else
        arch_retarget(branch, code);
    return checks;
}
