#include "collector/contexts.h"

#include "collector/pages.h"
#include "collector/table.h"

static struct table functions, contexts, arcs;

static struct arc_note {
    uint32_t inlined_caller, next_waiting;
} * arc_notes;

static struct callers {
    uint32_t first_waiting; /* an arc, or 0 */
    bool recurse;
} * callers_of; /* each function */

void contexts_init(void)
{
    arc_notes = pages_allocate(RECORDING_ARC_LIMIT * sizeof *arc_notes);
    callers_of = pages_allocate(RECORDING_FUNCTION_LIMIT * sizeof *callers_of);
    session->contexts[CONTEXT_FLAT] = (struct recording_context){.level = 1, .collecting = true};
    session->functions[0].rule.recursion_levels = 1;
    session->count.contexts = CONTEXT_FLAT + 1;
}

static bool within(const struct recording_range *range, uint64_t address)
{
    return address >= range->start && address < range->end;
}

enum section contexts_section(uint32_t object, uint64_t address)
{
    const struct recording_object *file = &session->objects[object];
    if (within(&file->text, address))
        return SECTION_TEXT;
    if (within(&file->skipped[0], address) || within(&file->skipped[1], address))
        return SECTION_SKIPPED;
    return SECTION_OTHER;
}

struct place contexts_locate(uint64_t address)
{
    uint32_t object = collector_object_at(address);
    const struct recording_symbol *symbols =
        &session->symbols[session->objects[object].first_symbol];
    uint32_t count = session->objects[object].symbol_count;
    uint32_t above = 0;
    for (uint32_t left = count; left;) {
        uint32_t half = left / 2;
        bool higher = symbols[above + half].start <= address;
        above += higher ? left - half : 0;
        left = half;
    }
    bool inside = above && address - symbols[above - 1].start < symbols[above - 1].bytes;
    return (struct place){
        .object = object,
        .section = contexts_section(object, address),
        .symbol = inside ? &symbols[above - 1] : NULL,
        .next_symbol = above < count ? symbols[above].start : UINT64_MAX,
    };
}

uint32_t contexts_function(uint64_t address, const struct place *place)
{
    struct recording_function function = {
        .address = place->symbol ? (place->symbol - place->symbol->namesake)->start : address,
        .object = place->object,
        .rule = place->symbol ? place->symbol->rule : session->objects[place->object].unnamed_rule,
    };
    if (place->section == SECTION_SKIPPED)
        function.rule.flags = RULE_SKIP;
    uint32_t *slot = table_slot(&functions, function.address, function.object);
    if (!*slot) {
        *slot = session_claim(&session->count.functions, RECORDING_FUNCTION_LIMIT, "functions");
        session->functions[*slot] = function;
    }
    return *slot;
}

uint32_t contexts_intern(const struct recording_context *context)
{
    uint64_t key = context->host ? context->host_address
                                 : (uint64_t)context->callers << 32 | context->function;
    uint32_t subkey = (context->host ? context->host << 1 | 1 : (uint32_t)context->level << 1)
                          << 2 |
                      (uint32_t)context->nested << 1 | context->collecting;
    uint32_t *slot = table_slot(&contexts, key, subkey);
    if (!*slot) {
        *slot = session_claim(&session->count.contexts, RECORDING_CONTEXT_LIMIT, "contexts");
        session->contexts[*slot] = *context;
    }
    return *slot;
}

uint32_t contexts_with_collecting(uint32_t context, bool collecting)
{
    if (!contexts_has_calls(context) || session->contexts[context].collecting == collecting)
        return context;
    struct recording_context variant = session->contexts[context];
    variant.collecting = collecting;
    return contexts_intern(&variant);
}

static uint32_t ask_inlined_caller(const struct recording_arc *arc)
{
    const struct recording_context *caller = &session->contexts[arc->caller];
    uint32_t object = caller->host ? caller->host_object : arc->object;
    if (!session->objects[object].split_stages)
        return 0;
    int64_t key = session_request(REQUEST_INLINED, object,
                                  caller->host ? caller->host_address : arc->address, 0);
    return key < 0 ? 0 : (uint32_t)key;
}

/* The recorder may have to read debug information first, so the arcs to a function wait until that
 * turns out to be recursive. */
static void note_inlined_caller(uint32_t arc)
{
    uint32_t callee = session->arcs[arc].callee;
    struct callers *callers = &callers_of[session->contexts[callee].function];
    arc_notes[arc].next_waiting = callers->first_waiting;
    callers->first_waiting = arc;
    callers->recurse |= contexts_is_repeat(callee);
    for (; callers->recurse && callers->first_waiting;
         callers->first_waiting = arc_notes[callers->first_waiting].next_waiting)
        arc_notes[callers->first_waiting].inlined_caller =
            ask_inlined_caller(&session->arcs[callers->first_waiting]);
}

uint32_t contexts_inlined_caller(uint32_t arc)
{
    return arc_notes[arc].inlined_caller;
}

uint32_t contexts_arc(const struct recording_arc *arc)
{
    /* 48 bits of address, then two contexts of 22 bits, the first split over both keys. */
    _Static_assert(RECORDING_CONTEXT_LIMIT <= 1 << 22, "a context must fit its part of the key");
    uint32_t *slot = table_slot(&arcs, arc->address << 16 | arc->caller >> 8,
                                arc->callee << 9 | (arc->caller & 0xff) << 1 | arc->toggles);
    if (!*slot) {
        *slot = session_claim(&session->count.arcs, RECORDING_ARC_LIMIT, "call arcs");
        session->arcs[*slot] = *arc;
        if (settings.stacks && arc->caller)
            note_inlined_caller(*slot);
    }
    return *slot;
}

uint8_t contexts_level_limit(uint32_t function)
{
    struct recording_rule rule = session->functions[function].rule;
    /* Rules act on the outermost activation, and the tree folds only inner ones. */
    bool needs_outermost = settings.stacks || rule.flags & ~(RULE_SKIP | RULE_POP_ON_JUMP);
    return needs_outermost && rule.recursion_levels < 2 ? 2 : rule.recursion_levels;
}

bool contexts_marks_active(uint32_t context)
{
    const struct recording_context *entered = &session->contexts[context];
    return contexts_has_calls(context) && !entered->host && !entered->nested &&
           entered->level < contexts_level_limit(entered->function);
}
