#include "recorder/harvest.h"

#include "recorder/paging.h"
#include "recorder/site_events.h"

#include <string.h>
#include <sys/param.h>

enum {
    GROUP_SLOTS = NODE_UNIT_BYTES / sizeof(uint64_t),
    MASK_SLOTS = 64,
    UNITS_AT_A_TIME = 1 << 14,
    SLOTS_AHEAD = 512
};

struct reading {
    struct harvest *harvest;
    const struct session *session;
    struct recording_counts limit;
    enum harvest_effect effect;
    char *nodes;
};

static uint64_t *self_of(const struct harvest *harvest, size_t node)
{
    return harvest->self.items + node * harvest->columns;
}

static void add_node(struct harvest *harvest, struct harvested_node node)
{
    node.first_count = (uint32_t)harvest->counts.count;
    VECTOR_PUSH(&harvest->nodes, node);
    VECTOR_RESERVE(&harvest->self, harvest->columns);
    for (size_t column = 0; column < harvest->columns; column++)
        harvest->self.items[harvest->self.count++] = 0;
}

/* Until all nodes are read, a call's `to` is a node's number. */
static void note_call(const struct reading *reading, const struct recording_node *node,
                      uint32_t slot_count, const struct slot_use *use, uint64_t count)
{
    if (use->link >= slot_count || node_slots(node)[use->link].mark != NODE_LINK_MARK)
        return;
    int64_t offset = (const char *)node - reading->nodes + node_slots(node)[use->link].distance;
    struct harvest *harvest = reading->harvest;
    VECTOR_PUSH(&harvest->calls,
                (struct harvested_call){count, (uint32_t)harvest->nodes.count - 1,
                                        (uint32_t)(offset / NODE_UNIT_BYTES), use->arc});
}

/* Which slots count is hard to predict, so they are first gathered in a mask. */
static uint64_t find_counts(const union recording_slot *slots, uint32_t count,
                            uint64_t *used_groups)
{
    uint64_t counting = 0;
    *used_groups = 0;
    for (uint32_t group = 0; group < count; group += GROUP_SLOTS) {
        __builtin_prefetch(slots + group + SLOTS_AHEAD);
        uint64_t any = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < GROUP_SLOTS; i++)
            any |= slots[group + i].count;
        *used_groups |= (uint64_t)(any != 0) << group;
    }
    for (uint64_t groups = *used_groups; groups; groups &= groups - 1) {
        unsigned group = (unsigned)__builtin_ctzll(groups), in_group = 0;
#pragma GCC unroll 8
        for (unsigned i = GROUP_SLOTS; i--;)
            in_group = 2 * in_group + (slots[group + i].count - 1 < (uint64_t)NODE_LINK_MARK << 31);
        counting |= (uint64_t)in_group << group;
    }
    return counting;
}

static void read_count(const struct reading *reading, const struct recording_node *node,
                       uint32_t slot_count, const slot_uses *uses, uint32_t slot, bool collects)
{
    struct harvest *harvest = reading->harvest;
    const struct session *session = reading->session;
    if (slot >= uses->count || !uses->items[slot].exit)
        return;
    const struct slot_use *use = &uses->items[slot];
    uint64_t count = node_slots(node)[slot].count;
    if (reading->effect == HARVEST_TAKES)
        node_slots(node)[slot].count = 0;
    harvest->blocks += use->instructions ? count : 0;
    if (use->arc)
        note_call(reading, node, slot_count, use, count);
    if (!collects)
        return;
    VECTOR_PUSH(&harvest->counts, (struct harvested_count){count, slot, use->exit});
    uint64_t *self = self_of(harvest, harvest->nodes.count - 1);
    if (session->settings.site_counters)
        slots_add_work(&session->settings, &session->work.items[use->exit], count, self);
    else
        self[0] += count * use->instructions;
}

/* Most of a large node is zero, and is not written to. */
static void read_counts(const struct reading *reading, const struct recording_node *node,
                        uint32_t slot_count, uint32_t function, bool collects)
{
    const slot_uses *uses = &reading->session->slots.items[function];
    __builtin_prefetch(uses->items + NODE_FIRST_SLOT);
    uint64_t used_groups[NODE_SLOT_LIMIT / MASK_SLOTS];
    for (uint32_t first = 0; first < slot_count; first += MASK_SLOTS) {
        uint64_t counting = find_counts(node_slots(node) + first, MIN(slot_count, MASK_SLOTS),
                                        &used_groups[first / MASK_SLOTS]);
        for (counting &= first ? ~0ULL : ~0ULL << NODE_FIRST_SLOT; counting;
             counting &= counting - 1)
            read_count(reading, node, slot_count, uses, first + (uint32_t)__builtin_ctzll(counting),
                       collects);
    }
    for (uint32_t first = 0; reading->effect == HARVEST_EMPTIES && first < slot_count;
         first += MASK_SLOTS)
        for (uint64_t groups = used_groups[first / MASK_SLOTS]; groups; groups &= groups - 1)
            memset(node_slots(node) + first + __builtin_ctzll(groups), 0, NODE_UNIT_BYTES);
}

/* Returns false if the node is malformed. */
static bool read_node(const struct reading *reading, uint32_t number,
                      const struct recording_node *header)
{
    struct harvest *harvest = reading->harvest;
    uint32_t parent = header->parent < number ? harvest->indices.items[header->parent] : 0;
    if (!header->context || header->context >= reading->limit.contexts ||
        header->arc >= reading->limit.arcs)
        return false;
    const struct recording_context *context = &reading->session->shared->contexts[header->context];
    uint32_t function = context->function;
    if (function >= reading->session->slots.count)
        return false;
    harvest->indices.items[number] = (uint32_t)harvest->nodes.count;
    add_node(harvest, (struct harvested_node){
                          .parent = parent,
                          .arc = header->arc,
                          .context = header->context,
                          .function = function,
                          .is_first = header->is_first,
                          .loops = header->loops,
                          .is_member = header->loops && harvest->nodes.items[parent].loops &&
                                       reading->session->shared->arcs[header->arc].kind == ARC_JUMP,
                          .is_hosted = context->host});
    read_counts(reading, (const void *)(reading->nodes + (size_t)number * NODE_UNIT_BYTES),
                node_class_slots(header->size_class), function, shared_flag(&context->collecting));
    return true;
}

static void read_nodes(const struct reading *reading, uint32_t units, struct page_window window)
{
    for (uint32_t number = 1; number < units;) {
        char *node = reading->nodes + (size_t)number * NODE_UNIT_BYTES;
        if (node >= window.next)
            paging_move_window(&window);
        struct recording_node header;
        memcpy(&header, node, sizeof header);
        uint32_t size = 1U << header.size_class;
        bool is_whole = header.size_class < NODE_CLASSES && size <= units - number;
        size = MIN(size, units - number);
        if (!(is_whole && read_node(reading, number, &header)) &&
            reading->effect == HARVEST_EMPTIES)
            memset(node, 0, (size_t)size * NODE_UNIT_BYTES);
        if (reading->harvest->meanwhile && (number ^ (number + size)) >= UNITS_AT_A_TIME)
            reading->harvest->meanwhile(reading->harvest->meanwhile_data);
        number += size;
    }
}

static void read_bookings(const struct reading *reading, char *bookings, uint32_t count)
{
    struct harvest *harvest = reading->harvest;
    const struct recording_session *shared = reading->session->shared;
    const struct recording_settings *settings = &reading->session->settings;
    size_t counter_bytes = settings->site_counters * sizeof(uint64_t);
    for (size_t i = 0; i < count; i++) {
        struct recording_booking *booking =
            (void *)(bookings + i * recording_booking_bytes(settings));
        struct harvested_booking taken = {.node = harvest_index(harvest, booking->node),
                                          .site = booking->site};
        uint64_t any = 0;
        for (unsigned k = 0; k < settings->site_counters; k++)
            any |= taken.counters[k] = booking->counters[k];
        if (reading->effect != HARVEST_LOOKS)
            memset(booking->counters, 0, counter_bytes);
        if (!any || !taken.node || taken.site >= reading->limit.sites ||
            !shared_flag(&shared->contexts[harvest->nodes.items[taken.node].context].collecting))
            continue;
        site_events_add_counters(settings, shared->sites[taken.site].kind, taken.counters,
                                 self_of(harvest, taken.node));
        VECTOR_PUSH(&harvest->bookings, taken);
    }
}

static void resolve_calls(struct harvest *harvest)
{
    size_t kept = 0;
    for (size_t i = 0; i < harvest->calls.count; i++) {
        struct harvested_call call = harvest->calls.items[i];
        if (!(call.to = harvest_index(harvest, call.to)))
            continue;
        struct harvested_node *callee = &harvest->nodes.items[call.to];
        callee->entries += call.count;
        if (callee->parent == call.from && callee->arc == call.arc && !callee->is_member)
            callee->own_calls += call.count;
        else
            harvest->calls.items[kept++] = call;
    }
    harvest->calls.count = kept;
}

void harvest_sum_subtrees(struct harvest *harvest)
{
    size_t columns = harvest->columns;
    harvest->inclusive.count = 0;
    VECTOR_RESERVE(&harvest->inclusive, harvest->self.count);
    uint64_t *inclusive = memcpy(harvest->inclusive.items, harvest->self.items,
                                 harvest->self.count * sizeof *inclusive);
    for (size_t node = harvest->nodes.count; --node;) {
        uint64_t *parent = inclusive + harvest->nodes.items[node].parent * columns;
        for (size_t event = 0; event + 1 < columns; event++)
            parent[event] += inclusive[node * columns + event];
    }
}

void harvest_read(struct harvest *harvest, struct session *session, struct area *area,
                  unsigned arena, enum harvest_effect effect)
{
    const struct recording_settings *settings = &session->settings;
    if (effect == HARVEST_TAKES)
        session_await_simulation(area);
    struct recording_arena *state = &area->head->arenas[arena];
    uint32_t units = MIN(state->node_units, settings->full_units + RECORDING_SPARE_UNITS);
    uint32_t bookings =
        MIN(state->booking_count, settings->full_bookings + RECORDING_SPARE_BOOKINGS);
    slots_read_exits(session);
    struct reading reading = {harvest, session, session_counts(session), effect,
                              area_at(area, settings->area.nodes[arena])};
    harvest->columns = settings->event_count + 1U;
    harvest->nodes.count = harvest->self.count = harvest->counts.count = harvest->calls.count = 0;
    harvest->bookings.count = harvest->indices.count = harvest->blocks = 0;
    VECTOR_RESERVE(&harvest->indices, units + 1);
    harvest->indices.count = units + 1;
    memset(harvest->indices.items, 0, harvest->indices.count * sizeof(uint32_t));
    add_node(harvest, (struct harvested_node){0});

    read_nodes(&reading, units,
               paging_open_window(reading.nodes, (size_t)units * NODE_UNIT_BYTES,
                                  &area->pages[arena], effect == HARVEST_EMPTIES));
    if (settings->site_counters)
        read_bookings(&reading, area_at(area, settings->area.bookings[arena]), bookings);
    resolve_calls(harvest);
    harvest_sum_subtrees(harvest);
    if (effect == HARVEST_LOOKS)
        return;
    area->taken_instructions += harvest->inclusive.items[0];
    area->taken_blocks += harvest->blocks;
    for (size_t event = 0; event < settings->event_count; event++)
        area->taken_since_dump[event] += harvest->inclusive.items[event];
    if (effect == HARVEST_EMPTIES) {
        state->booking_count = 0;
        __atomic_store_n(&state->node_units, 0, __ATOMIC_RELEASE);
    }
}

void harvest_free(struct harvest *harvest)
{
    VECTOR_FREE(&harvest->nodes);
    VECTOR_FREE(&harvest->self);
    VECTOR_FREE(&harvest->inclusive);
    VECTOR_FREE(&harvest->counts);
    VECTOR_FREE(&harvest->calls);
    VECTOR_FREE(&harvest->bookings);
    VECTOR_FREE(&harvest->indices);
}

uint64_t harvest_instructions(struct session *session, struct area *area)
{
    struct harvest harvest = {0};
    harvest_read(&harvest, session, area, area->head->arena % 2, HARVEST_LOOKS);
    uint64_t instructions = area->taken_instructions + harvest.inclusive.items[0];
    harvest_free(&harvest);
    return instructions;
}
