#include "recorder/harvest.h"

#include "recorder/counter_map.h"
#include "recorder/harvest_bookings.h"
#include "recorder/paging.h"
#include "recorder/row.h"

#include <string.h>
#include <sys/param.h>

enum {
    UNIT_SLOTS = NODE_UNIT_BYTES / sizeof(uint64_t),
    UNITS_AT_A_TIME = 1 << 8, /* stay in the first cache from the search to the zeroing */
    UNITS_BETWEEN_PAUSES = 1 << 14,
    SLOTS_AHEAD = 512,
    LINES_AHEAD = 3 /* of the tables that a node's counts will need */
};

/* A node whose counts are still to be read. */
struct unread_node {
    uint32_t index, first_slot, slot_count;
    const struct context_note *context;
};

struct reading {
    struct harvest *harvest;
    const struct session *session;
    struct recording_counts limit;
    enum harvest_effect effect;
    counts_by_context *sums;
    union recording_slot *slots; /* the whole arena's */
    struct loose_end owed, left; /* by the last harvest of the arena, and by this one */
    uint32_t owing;              /* the index of the former's node, once that is read */
    uint32_t first_mapped;       /* the unit at which harvest->map begins */
    size_t unread_count;
    struct unread_node unread[UNITS_AT_A_TIME];
};

uint32_t harvest_add_node(struct harvest *harvest, struct harvested_node node)
{
    VECTOR_PUSH(&harvest->nodes, node);
    VECTOR_LENGTHEN(&harvest->self, harvest->nodes.count * harvest->columns);
    return (uint32_t)harvest->nodes.count - 1;
}

static void map_counters(struct reading *reading, uint32_t first, uint32_t end)
{
    VECTOR_RESERVE(&reading->harvest->map, end - first + sizeof(uint64_t));
    reading->first_mapped = first;
    const union recording_slot *slots = reading->slots + first * UNIT_SLOTS;
    for (uint8_t *bits = reading->harvest->map.items; first < end; first++, slots += UNIT_SLOTS) {
        __builtin_prefetch(slots + SLOTS_AHEAD);
        *bits++ = counter_map_of_unit(slots);
    }
}

/* The map of up to 64 of a node's slots, from `first` to before `end`. */
static inline uint64_t counters_among(const struct reading *reading,
                                      const struct unread_node *unread, uint32_t first,
                                      uint32_t end)
{
    uint64_t bits;
    memcpy(&bits,
           reading->harvest->map.items + (unread->first_slot + first) / UNIT_SLOTS -
               reading->first_mapped,
           sizeof bits);
    return bits & UINT64_MAX >> (64 - MIN(end - first, 64)) &
           UINT64_MAX << (first ? 0 : NODE_FIRST_SLOT);
}

/* Adds to an implied exit's count, beside what the counters say. */
static void adjust(const struct reading *reading, const struct unread_node *unread, uint32_t exit,
                   uint64_t count)
{
    struct harvest *harvest = reading->harvest;
    const struct function_layout *layout = unread->context->layout;
    struct work work = slots_work_up_to(layout, exit);
    if (unread->context->sums)
        unread->context->sums[exit] += count;
    if (unread->context->is_listed)
        VECTOR_PUSH(&harvest->counts, (struct harvested_count){count, unread->index, exit});
    harvest->blocks += count * (uint64_t)layout->exits.items[exit].blocks;
    if (unread->context->collects)
        slots_add_work(&reading->session->settings, &work, count,
                       harvest_self(harvest, unread->index));
}

static void gather_counts(const struct reading *reading, const struct unread_node *unread,
                          uint32_t end)
{
    struct balance *balance = &reading->harvest->balance;
    balance_begin(balance, unread->context->layout);
    for (uint32_t first = 0; first < end; first += 64) {
        for (uint64_t bits = counters_among(reading, unread, first, end); bits; bits &= bits - 1) {
            uint32_t slot = first + (uint32_t)__builtin_ctzll(bits);
            uint64_t *counter = &reading->slots[unread->first_slot + slot].count;
            uint32_t exit = unread->context->uses[slot].exit;
            balance_add(balance, exit, *counter);
            if (exit && reading->effect == HARVEST_TAKES)
                *counter = 0;
        }
    }
    if (unread->index == reading->owing &&
        reading->owed.exit < unread->context->layout->exits.count) {
        balance_add(balance, reading->owed.exit, UINT64_MAX);
        adjust(reading, unread, reading->owed.exit, UINT64_MAX);
    }
}

/* For a node whose thread may have stopped within it. */
static void find_loose_end(struct reading *reading, const struct unread_node *unread, uint32_t end)
{
    gather_counts(reading, unread, end);
    for (struct balance_count loose;
         (loose = balance_next_loose(&reading->harvest->balance, unread->context->layout)).exit;) {
        adjust(reading, unread, loose.exit, loose.count);
        reading->left = (struct loose_end){unread->first_slot / UNIT_SLOTS, loose.exit};
    }
}

static void list_counts(const struct reading *reading, const struct unread_node *unread,
                        uint32_t end)
{
    VECTOR_RESERVE(&reading->harvest->counts, end);
    struct harvested_count *next = reading->harvest->counts.items + reading->harvest->counts.count;
    for (uint32_t first = 0; first < end; first += 64) {
        for (uint64_t bits = counters_among(reading, unread, first, end); bits; bits &= bits - 1) {
            uint32_t slot = first + (uint32_t)__builtin_ctzll(bits);
            next->count = reading->slots[unread->first_slot + slot].count;
            next->node = unread->index;
            next->exit = unread->context->uses[slot].exit;
            next += next->exit != 0;
        }
    }
    reading->harvest->counts.count = (size_t)(next - reading->harvest->counts.items);
}

static void add_runs(const struct reading *reading, const struct unread_node *unread, uint32_t end)
{
    uint64_t runs[WORK_KINDS] = {0};
    const struct work *work = unread->context->work;
    for (uint32_t first = 0; first < end; first += 64) {
        for (uint64_t bits = counters_among(reading, unread, first, end); bits; bits &= bits - 1) {
            uint32_t slot = first + (uint32_t)__builtin_ctzll(bits);
            slots_sum_runs(runs, &work[slot], reading->slots[unread->first_slot + slot].count);
        }
    }
    slots_add_runs(&reading->session->settings, runs,
                   harvest_self(reading->harvest, unread->index));
}

/* Until it is resolved, a call's `to` is a node's number. */
static void read_counts(struct reading *reading, const struct unread_node *unread)
{
    uint32_t index = unread->index;
    struct harvest *harvest = reading->harvest;
    const struct slot_use *uses = unread->context->uses;
    uint32_t slot_count = unread->slot_count;
    uint32_t end = MIN(slot_count, unread->context->use_count);
    const union recording_slot *slots = reading->slots + unread->first_slot;
    uint32_t offset = unread->first_slot * (uint32_t)sizeof *slots;
    VECTOR_RESERVE(&harvest->calls, slot_count);
    struct harvested_call *call = harvest->calls.items + harvest->calls.count;
    uint64_t instructions = 0, blocks = 0, *sums = unread->context->sums;
    for (uint32_t first = 0; first < end; first += 64) {
        for (uint64_t bits = counters_among(reading, unread, first, end); bits; bits &= bits - 1) {
            uint32_t slot = first + (uint32_t)__builtin_ctzll(bits);
            struct slot_use use = uses[slot];
            uint64_t count = slots[slot].count;
            if (sums)
                sums[use.exit] += count;
            instructions += count * (uint64_t)use.instructions;
            blocks += count * (uint64_t)use.blocks;
            union recording_slot link = slots[use.link & (slot_count - 1)];
            call->count = count;
            call->from = index;
            call->to = (offset + (uint32_t)link.distance) / NODE_UNIT_BYTES;
            call->exit = use.exit;
            call += (link.mark == NODE_LINK_MARK) & (use.link < slot_count);
        }
    }
    harvest->blocks += blocks;
    harvest->calls.count = (size_t)(call - harvest->calls.items);

    harvest_self(harvest, index)[0] += unread->context->collects ? instructions : 0;
    if (reading->session->settings.site_counters && unread->context->collects)
        add_runs(reading, unread, end);
    if (unread->context->is_listed)
        list_counts(reading, unread, end);
    if (reading->effect != HARVEST_EMPTIES || index == reading->owing)
        find_loose_end(reading, unread, end);
}

/* Whether a profile's stacks may tell parts of the function apart. */
static bool may_have_parts(const struct session *session, uint32_t function)
{
    uint32_t object = session->shared->functions[function].object % RECORDING_OBJECT_LIMIT;
    return session->settings.stacks &&
           (!object || shared_flag(&session->shared->objects[object].has_lines));
}

/* In place: a copy would wait for these narrow stores. There must be room. */
static inline uint32_t add_header(struct harvest *harvest, const struct recording_node *header,
                                  const struct context_note *context, uint32_t parent)
{
    struct harvested_node *node = &harvest->nodes.items[harvest->nodes.count];
    memset(node, 0, sizeof *node);
    node->parent = parent;
    node->arc = header->arc;
    node->context = header->context;
    node->function = context->function;
    node->is_first = header->is_first;
    node->is_hosted = context->is_hosted;
    node->collects = context->collects;
    node->is_member = header->is_member;
    return (uint32_t)harvest->nodes.count++;
}

/* Its layout is NULL if the context is malformed. */
static void note_context(const struct reading *reading, uint32_t index, struct context_note *note)
{
    const struct session *session = reading->session;
    struct recording_context context = session->shared->contexts[index];
    *note = (struct context_note){.function = context.function,
                                  .reading = reading->harvest->readings,
                                  .is_hosted = context.host,
                                  .collects = shared_flag(&context.collecting)};
    if (!index || context.function >= session->layouts.count)
        return;
    note->layout = &session->layouts.items[context.function];
    note->uses = note->layout->slots.items;
    note->work = note->layout->work.items;
    note->use_count = (uint32_t)note->layout->slots.count;
    note->is_listed = note->collects && may_have_parts(session, context.function);
    if (note->collects && reading->sums) {
        VECTOR_LENGTHEN(&reading->sums->items[index], note->layout->exits.count);
        note->sums = reading->sums->items[index].items;
    }
}

/* Leaves out a node that is malformed. */
static void read_node(struct reading *reading, uint32_t number, const struct recording_node *header)
{
    struct harvest *harvest = reading->harvest;
    if (header->context >= reading->limit.contexts || header->arc >= reading->limit.arcs)
        return;
    struct context_note *context = &harvest->contexts.items[header->context];
    if (context->reading != harvest->readings)
        note_context(reading, header->context, context);
    if (!context->layout)
        return;
    uint32_t *indices = harvest->indices.items;
    if (!indices[number])
        indices[number] = add_header(harvest, header, context,
                                     header->parent < number ? indices[header->parent] : 0);
    if (harvest->nodes.items[indices[number]].context != header->context)
        return;
    if (number == reading->owed.node)
        reading->owing = indices[number];
    if (header->tag > number && header->tag < harvest->indices.count - 1) {
        indices[header->tag] = indices[number];
        return;
    }
    reading->unread[reading->unread_count++] = (struct unread_node){
        indices[number], number * UNIT_SLOTS, node_class_slots(header->size_class), context};
    for (unsigned line = 0; context->sums && line < LINES_AHEAD; line++) {
        __builtin_prefetch(context->uses + NODE_FIRST_SLOT + line * UNIT_SLOTS);
        __builtin_prefetch(context->sums + line * UNIT_SLOTS);
        if (context->work)
            __builtin_prefetch((const char *)(context->work + NODE_FIRST_SLOT) +
                               line * NODE_UNIT_BYTES);
    }
}

/* Reads the headers of a few nodes from this one on, and returns the number after them. */
static uint32_t read_some(struct reading *reading, uint32_t number, uint32_t units)
{
    for (uint32_t end = 0; number < units;) {
        struct recording_node header;
        memcpy(&header, reading->slots + number * UNIT_SLOTS,
               offsetof(struct recording_node, minus_return));
        uint32_t after = number + (1U << header.size_class);
        if (header.size_class >= NODE_CLASSES || after > units)
            return MIN(after, units);
        if (!end) {
            end = MAX(after, MIN(number + UNITS_AT_A_TIME, units));
            map_counters(reading, number, end);
        } else if (after > end) {
            break;
        }
        read_node(reading, number, &header);
        number = after;
    }
    return number;
}

/* Takes out those from `first` on that are a node's own, and have a number below `end`. Once all
 * nodes are read, the others get their node's index. */
static void resolve_calls(struct harvest *harvest, size_t first, uint32_t end, bool is_last)
{
    size_t kept = first;
    for (size_t i = first; i < harvest->calls.count; i++) {
        struct harvested_call call = harvest->calls.items[i];
        uint32_t to = call.to < end ? harvest->indices.items[call.to] : 0;
        struct harvested_node *callee = &harvest->nodes.items[to];
        bool is_own = callee->parent == call.from && !callee->is_member;
        callee->own_calls += is_own ? call.count : 0;
        callee->entries += (is_own | is_last) ? call.count : 0;
        harvest->calls.items[kept] = call;
        harvest->calls.items[kept].to = is_last ? to : call.to;
        kept += !is_own & (to || !is_last);
    }
    harvest->calls.count = kept;
}

static void read_nodes(struct reading *reading, uint32_t units, struct page_window window)
{
    struct harvest *harvest = reading->harvest;
    for (uint32_t number = 1, after; number < units; number = after) {
        char *nodes = (char *)(reading->slots + number * UNIT_SLOTS);
        if (nodes >= window.next)
            paging_move_window(&window);
        size_t first_call = harvest->calls.count;
        reading->unread_count = 0;
        VECTOR_RESERVE(&harvest->nodes, UNITS_AT_A_TIME);
        after = read_some(reading, number, units);
        VECTOR_LENGTHEN(&harvest->self, harvest->nodes.count * harvest->columns);
        for (size_t i = 0; i < reading->unread_count; i++)
            read_counts(reading, &reading->unread[i]);
        /* Most callees lie just behind their caller, and are in the cache now. */
        resolve_calls(harvest, first_call, after, false);
        if (reading->effect == HARVEST_EMPTIES)
            memset(nodes, 0, (size_t)(after - number) * NODE_UNIT_BYTES);
        if (harvest->meanwhile && (number ^ after) >= UNITS_BETWEEN_PAUSES)
            harvest->meanwhile(harvest->meanwhile_data);
    }
    resolve_calls(harvest, 0, units, true);
    harvest->nodes.items[0].entries = 0;
}

void harvest_sum_subtrees(struct harvest *harvest)
{
    size_t columns = harvest->columns;
    harvest->inclusive.count = 0;
    VECTOR_RESERVE(&harvest->inclusive, harvest->self.count);
    uint64_t *inclusive = memcpy(harvest->inclusive.items, harvest->self.items,
                                 harvest->self.count * sizeof *inclusive);
    for (size_t node = harvest->nodes.count; --node;)
        row_add(inclusive + harvest->nodes.items[node].parent * columns, inclusive + node * columns,
                columns - 1);
}

void harvest_read(struct harvest *harvest, struct session *session, struct area *area,
                  unsigned arena, enum harvest_effect effect, counts_by_context *sums)
{
    const struct recording_settings *settings = &session->settings;
    if (effect == HARVEST_TAKES)
        session_await_simulation(area);
    struct recording_arena *state = &area->head->arenas[arena];
    uint32_t units = MIN(state->node_units, settings->full_units + RECORDING_SPARE_UNITS);
    uint32_t bookings =
        MIN(state->booking_count, settings->full_bookings + RECORDING_SPARE_BOOKINGS);
    slots_read_exits(session, UINT32_MAX);
    struct reading reading = {.harvest = harvest,
                              .session = session,
                              .limit = session_counts(session),
                              .effect = effect,
                              .sums = sums,
                              .owed = area->loose_ends[arena],
                              .slots = area_at(area, settings->area.nodes[arena])};
    if (sums)
        VECTOR_LENGTHEN(sums, reading.limit.contexts);
    harvest->columns = settings->event_count + 1U;
    harvest->nodes.count = harvest->self.count = harvest->counts.count = harvest->calls.count = 0;
    harvest->readings++;
    VECTOR_LENGTHEN(&harvest->contexts, reading.limit.contexts);
    harvest->bookings.count = harvest->booked.count = harvest->indices.count = harvest->blocks = 0;
    VECTOR_LENGTHEN(&harvest->indices, units + 1);
    harvest_add_node(harvest, (struct harvested_node){0});

    read_nodes(&reading, units,
               paging_open_window((char *)reading.slots, (size_t)units * NODE_UNIT_BYTES,
                                  &area->pages[arena], effect == HARVEST_EMPTIES));
    if (settings->site_counters)
        harvest_bookings_read(harvest, session, area_at(area, settings->area.bookings[arena]),
                              bookings, effect);
    harvest_sum_subtrees(harvest);
    if (effect == HARVEST_LOOKS)
        return;
    area->loose_ends[arena] = effect == HARVEST_TAKES ? reading.left : (struct loose_end){0};
    area->taken_instructions += harvest->inclusive.items[0];
    area->taken_blocks += harvest->blocks;
    row_add(area->taken_since_dump, harvest->inclusive.items, settings->event_count);
    if (effect == HARVEST_EMPTIES) {
        state->booking_count = state->node_count = state->full_nodes = 0;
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
    VECTOR_FREE(&harvest->booked);
    VECTOR_FREE(&harvest->contexts);
    VECTOR_FREE(&harvest->indices);
    VECTOR_FREE(&harvest->map);
    balance_free(&harvest->balance);
}

uint64_t harvest_instructions(struct session *session, struct area *area)
{
    struct harvest harvest = {0};
    harvest_read(&harvest, session, area, area->head->arena % 2, HARVEST_LOOKS, NULL);
    uint64_t instructions = area->taken_instructions + harvest.inclusive.items[0];
    harvest_free(&harvest);
    return instructions;
}
