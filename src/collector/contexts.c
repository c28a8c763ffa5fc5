#include "collector/contexts.h"

#include "collector/functions.h"
#include "collector/path.h"

enum {
    CALLERS_LIMIT = UINT8_MAX
};

static struct table contexts;

/* Whether some context does not collect, or has callers or a third level. Until then an
 * arc's contexts need no checking, which spares a new node two misses of the host's cache. */
static bool any_is_unusual;

/* Likewise, whether some context has one of the OUTERMOST_RULES. */
static bool any_has_rules;

static uint32_t find(const struct recording_context *context, bool has_lock)
{
    _Static_assert(RECORDING_CONTEXT_LIMIT <= 1 << 22, "a context must fit its part of the key");
    if (!has_lock)
        return CONTEXT_NEEDS_LOCK;
    uint64_t key = context->host ? context->host_address : context->callers << 8 | context->level;
    uint32_t *index = table_slot(&contexts, key << 16 | context->function >> 5,
                                 (context->function & 31) << 24 | context->host << 2 |
                                     (uint32_t)context->nested << 1 | context->collecting);
    if (!*index) {
        if (session->count.contexts == settings.room.contexts)
            session_fail("the program needs more than %u contexts; lower --separate-callers or "
                         "--separate-recs, or skip fewer functions",
                         (uint64_t)settings.room.contexts);
        session->contexts[session->count.contexts] = *context;
        *index = session->count.contexts++;
        any_has_rules |= (functions_rules(context->function) & OUTERMOST_RULES) != 0;
        any_is_unusual |= !context->collecting || context->callers || context->level > 2;
    }
    return *index;
}

uint32_t contexts_with_collecting(uint32_t context, bool collecting)
{
    struct recording_context variant = session->contexts[context];
    variant.collecting = collecting;
    return find(&variant, true);
}

static const struct recording_context *payer_of(uint32_t context)
{
    uint32_t host = session->contexts[context].host;
    return &session->contexts[host ? host : context];
}

/* Lists the nearest callers, nearest first. Direct recursion adds none. */
static unsigned list_callers(const struct path *path, uint32_t callee, unsigned wanted,
                             uint32_t *functions)
{
    unsigned count = 0;
    for (uint32_t depth = path->depth; depth && count < wanted; depth--) {
        uint32_t function = payer_of(path->steps[depth].context)->function;
        if (function != (count ? functions[count - 1] : callee))
            functions[count++] = function;
    }
    return count;
}

static bool chain_names(uint32_t chain, const uint32_t *functions, unsigned count)
{
    for (; count && chain; count--, chain = session->contexts[chain].callers)
        if (session->contexts[chain].function != *functions++)
            return false;
    return !count && !chain;
}

/* `likely` is a chain that may be the right one. */
static uint32_t callers_chain(const struct path *path, uint32_t callee, unsigned wanted,
                              uint32_t likely, bool has_lock)
{
    uint32_t functions[CALLERS_LIMIT];
    unsigned count = list_callers(path, callee, wanted, functions);
    if (chain_names(likely, functions, count))
        return likely;
    uint32_t chain = 0;
    while (count)
        chain = find(
            &(struct recording_context){
                .function = functions[--count], .callers = chain, .level = 1, .collecting = true},
            has_lock);
    return chain;
}

static struct recording_context describe(const struct path *path, const struct recording_arc *arc,
                                         uint32_t repeated, uint32_t likely, bool has_lock)
{
    uint32_t caller = path->steps[path->depth].context;
    const struct recording_context *from = &session->contexts[caller];
    struct recording_rule rule = session->functions[arc->callee].rule;
    struct recording_context callee = {.function = arc->callee, .level = 1};
    if (caller && rule.flags & RULE_SKIP) {
        callee.host = from->host ? from->host : caller;
        callee.host_address = from->host ? from->host_address : arc->address;
        callee.host_object = from->host ? from->host_object : arc->object;
    } else if (caller && settings.skip_direct_recursion &&
               payer_of(caller)->function == arc->callee) {
        callee = *payer_of(caller);
        callee.nested = true;
    } else {
        /* The outermost level is always told apart, since rules act on it. */
        unsigned above = repeated ? session->contexts[path->steps[repeated].context].level : 0;
        callee.level = (uint8_t)(above + (above < 2 || above < rule.recursion_levels));
        callee.callers = callers_chain(path, arc->callee, rule.callers,
                                       session->contexts[likely].callers, has_lock);
    }
    return callee;
}

static bool is_outermost(const struct recording_context *context)
{
    return context->level == 1 && !context->host && !context->nested;
}

static bool are_equal(const struct recording_context *a, const struct recording_context *b)
{
    return a->function == b->function && a->callers == b->callers && a->host == b->host &&
           a->host_address == b->host_address && a->level == b->level && a->nested == b->nested &&
           a->collecting == b->collecting;
}

uint32_t contexts_enter(const struct track *track, uint32_t arc, bool collecting, bool has_lock)
{
    const struct path *path = track->path;
    struct recording_arc *entry = &session->arcs[arc];
    uint32_t repeated = path_find_function(path, entry->callee);
    uint32_t *remembered = &entry->contexts[repeated != 0];
    uint32_t likely = __atomic_load_n(remembered, __ATOMIC_ACQUIRE);
    if (likely && path->depth && !any_is_unusual)
        return likely;
    if (function_notes[entry->callee].is_bare)
        return 0;

    struct recording_context callee = describe(path, entry, repeated, likely, has_lock);
    if (path->depth)
        collecting = session->contexts[path->steps[path->depth].context].collecting;
    callee.collecting =
        collecting != (functions_rules(entry->callee) & RULE_TOGGLE && is_outermost(&callee));
    if (are_equal(&callee, &session->contexts[likely]))
        return likely;
    uint32_t context = find(&callee, has_lock);
    /* Some arcs' contexts depend on more than the two cases that are remembered. */
    bool varies = callee.host || settings.skip_direct_recursion ||
                  session->functions[entry->callee].rule.recursion_levels > 2 ||
                  session->functions[entry->callee].rule.callers;
    if (has_lock && (!varies || any_is_unusual))
        __atomic_store_n(remembered, context, __ATOMIC_RELEASE);
    return context;
}

unsigned contexts_outermost_rules(uint32_t context)
{
    const struct recording_context *entered = &session->contexts[context];
    return any_has_rules && is_outermost(entered)
               ? functions_rules(entered->function) & OUTERMOST_RULES
               : 0;
}
