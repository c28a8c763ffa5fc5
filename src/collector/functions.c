#include "collector/functions.h"

#include "collector/keeping.h"
#include "collector/pages.h"
#include "collector/table.h"

enum {
    /* More than one visit to the collector can use. */
    SPARE_SLOTS = 1 << 12
};

struct function_note *function_notes;
struct arcs_run arcs_run;

static struct table functions, arcs;
static bool lacks_slots;

void functions_init(void)
{
    function_notes = pages_allocate(settings.room.functions * sizeof *function_notes);
    arcs_run.items = pages_allocate(settings.room.arcs * sizeof *arcs_run.items);
}

static uint32_t *entry_of(const struct recording_function *function, bool is_bare)
{
    return table_slot(&functions, function->address, function->object << 1 | is_bare);
}

/* Takes the place of a function in the table, which cannot lose a key. */
#define FORGOTTEN UINT32_MAX

uint32_t functions_find(uint64_t address, const struct place *place, bool is_bare)
{
    struct recording_function function = {
        .address = place->symbol ? (place->symbol - place->symbol->namesake)->start : address,
        .object = place->object,
        .rule = place->symbol ? place->symbol->rule : session->objects[place->object].unnamed_rule,
    };
    if (place->section == SECTION_SKIPPED && !settings.cachegrind)
        function.rule.flags = RULE_SKIP;
    uint32_t *index = entry_of(&function, is_bare);
    if (!*index || *index == FORGOTTEN) {
        function.time = places_time(place->object);
        *index = session_claim(&session->count.functions, settings.room.functions, "functions");
        session->functions[*index] = function;
        function_notes[*index].is_bare = is_bare;
    }
    return *index;
}

uint32_t functions_at(uint64_t address, bool is_bare)
{
    struct place place = places_locate(address);
    return functions_find(address, &place, is_bare);
}

void functions_forget(uint32_t function)
{
    /* A program that rewrites its code without end must not use up the tables. */
    if (session->count.functions > settings.room.functions / 4 ||
        session->count.arcs > settings.room.arcs / 2)
        return;
    uint32_t *index = entry_of(&session->functions[function], function_notes[function].is_bare);
    *index = *index == function ? FORGOTTEN : *index;
}

void functions_link(uint32_t arc)
{
    struct recording_arc *entry = &session->arcs[arc];
    if (!entry->link && entry->kind < ARC_THREAD)
        entry->link = functions_take_slot(entry->caller);
}

uint32_t functions_arc(enum recording_arc_kind kind, uint32_t caller, const struct call_site *site,
                       uint32_t callee)
{
    _Static_assert(RECORDING_FUNCTION_LIMIT <= 1 << 21, "two functions must fit the key");
    uint64_t return_address = kind == ARC_JUMP ? 0 : site->return_address;
    uint64_t address = kind == ARC_HANDLER ? return_address : site->address;
    uint32_t *index =
        table_slot(&arcs, address << 16 | caller >> 5, (caller & 31) << 24 | callee << 3 | kind);
    if (!*index || session->arcs[*index].return_address != return_address) {
        *index = session_claim(&session->count.arcs, settings.room.arcs, "call sites");
        session->arcs[*index] = (struct recording_arc){.address = site->address,
                                                       .target = site->target,
                                                       .return_address = return_address,
                                                       .caller = caller,
                                                       .callee = callee,
                                                       .object = site->object,
                                                       .kind = (uint8_t)kind,
                                                       .is_indirect = site->is_indirect};
    }
    functions_link(*index);
    return *index;
}

void functions_note_run(uint32_t arc)
{
    if (!session->arcs[arc].has_run)
        arcs_run.items[arcs_run.count++] = arc;
    session->arcs[arc].has_run = true;
}

static uint32_t next_slot(uint32_t function)
{
    uint32_t slot = NODE_FIRST_SLOT + function_notes[function].slots_taken;
    return slot + (slot == node_tag_slot(node_class_of(slot)));
}

uint32_t functions_take_slot(uint32_t function)
{
    uint32_t slot = next_slot(function);
    if (slot == NODE_SLOT_LIMIT + 1)
        session_fail("the function at 0x%x has more than %u branches that were taken; use "
                     "`finegrind sample` for this program",
                     session->functions[function].address, (uint64_t)NODE_SLOT_LIMIT);
    function_notes[function].slots_taken = slot + 1 - NODE_FIRST_SLOT;
    lacks_slots |= slot > NODE_SLOT_LIMIT - SPARE_SLOTS;
    return slot;
}

unsigned functions_next_class(uint32_t function)
{
    return node_class_of(next_slot(function));
}

bool functions_lack_slots(void)
{
    return lacks_slots;
}

void functions_forget_slots(void)
{
    for (uint32_t i = 0; i < session->count.functions; i++) {
        function_notes[i].slots_taken = 0;
        function_notes[i].may_pop_arguments = false;
    }
    for (struct recording_arc *arc = session->arcs; arc < session->arcs + session->count.arcs;
         arc++) {
        arc->link = arc->exit = arc->size_class = 0;
        arc->landing = NULL;
    }
    lacks_slots = false;
}

void functions_keep(void)
{
    KEEP(session->count.functions);
    KEEP(session->count.arcs);
    KEEP_ITEMS(session->functions, session->count.functions);
    KEEP_ITEMS(function_notes, session->count.functions);
    KEEP_ITEMS(session->arcs, session->count.arcs);
    table_keep(&functions);
    table_keep(&arcs);
    if (!keeping_is_restoring())
        return;
    /* What is learned as code runs shapes the profile, so each run learns it anew. */
    for (uint32_t i = 0; i < session->count.functions; i++)
        function_notes[i].wide_loop = 0;
    for (struct recording_arc *arc = session->arcs; arc < session->arcs + session->count.arcs;
         arc++) {
        arc->contexts[0] = arc->contexts[1] = arc->size_class = 0;
        arc->has_run = false;
    }
}
