/* A collector that fills in sessions directly, for recorder.c. The functions that it claims to have
 * run are this program's own, so they have names. */
#ifndef FINEGRIND_TESTS_PRETEND_COLLECTOR_H
#define FINEGRIND_TESTS_PRETEND_COLLECTOR_H

#include "protocol/options.h"
#include "recorder/session.h"

#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#define SUBJECT(name, number)                                                                      \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        __asm__ volatile(".fill " #number ", 4, 0");                                               \
    }
SUBJECT(alpha, 20)
SUBJECT(beta, 21)
SUBJECT(omega, 22)

#define ADDRESS(function) ((uint64_t)(uintptr_t)(function))
/* In the collector's process, where cmocka cannot report. */
#define REQUIRE(condition) ((condition) ? (void)0 : _exit(100))

enum {
    INSTRUCTION_BYTES = 4,
    SIZE_CLASS = 2 /* of every node */
};

static struct record_options options;

static struct session session;
static struct recording_session *shared;
static struct area *area;
static uint32_t own_object;

static int64_t ask_with(uint32_t kind, uint64_t a, uint64_t b, uint64_t c, const char *text)
{
    struct recording_request *request = &shared->request;
    request->kind = kind;
    request->a = a;
    request->b = b;
    request->c = c;
    request->text_bytes = (uint32_t)strlen(text) + 1;
    memcpy(shared->text, text, request->text_bytes);
    uint32_t asked = ++request->asked;
    session_ring(&session);
    while (request->answered != asked)
        usleep(100);
    return request->reply;
}

static int64_t ask(uint32_t kind, uint64_t a, uint64_t b, uint64_t c)
{
    return ask_with(kind, a, b, c, "");
}

static int attach_area(struct session *owner, uint32_t index, uint32_t thread)
{
    struct error error;
    int segment = shmget(IPC_PRIVATE, owner->settings.area.bytes, SHM_NORESERVE | 0600);
    REQUIRE(session_attach_areas(owner, segment, index, 1, &error));
    shmctl(segment, IPC_RMID, NULL);
    *session_area(owner, index)->head = (struct recording_area){
        .pid = (uint32_t)getpid(),
        .thread = thread,
        .live = true,
        .arenas[0].node_units = 1,
    };
    owner->shared->count.areas = index + 1;
    return segment;
}

static void add_area(uint32_t thread)
{
    uint32_t index = shared->count.areas;
    ask(REQUEST_AREAS, (uint64_t)attach_area(&session, index, thread), index, 1);
    area = session_area(&session, index);
}

static void begin(int segment)
{
    struct error error;
    struct recording_settings settings = options.settings;
    recording_derive_settings(&settings);
    REQUIRE(session_attach(&session, &settings, segment, &error));
    shared = session.shared;
    ask_with(REQUEST_START, 0, 0, 0, "pretend");
    add_area(1);
    own_object = (uint32_t)ask(REQUEST_OBJECT, ADDRESS(alpha), 0, 1);
    REQUIRE(own_object && ask(REQUEST_OBJECT, ADDRESS(beta), 0, 1) == own_object);
}

static uint32_t slots_used[16];

static uint32_t add_function(uint64_t address)
{
    shared->functions[shared->count.functions] = (struct recording_function){
        .address = address, .object = own_object, .rule = options.settings.default_rule};
    slots_used[shared->count.functions] = NODE_FIRST_SLOT;
    return shared->count.functions++;
}

static struct recording_context *context_of(const struct recording_node *node)
{
    return &shared->contexts[node->context];
}

static uint32_t number_of(const struct recording_node *node)
{
    const char *nodes = area_at(area, session.settings.area.nodes[0]);
    return node ? (uint32_t)(((const char *)node - nodes) / NODE_UNIT_BYTES) : 0;
}

static struct recording_node *add_node(const struct recording_node *parent, uint32_t arc,
                                       uint32_t context)
{
    uint32_t *units = &area->head->arenas[0].node_units;
    struct recording_node *node =
        area_at(area, session.settings.area.nodes[0] + (size_t)*units * NODE_UNIT_BYTES);
    *node = (struct recording_node){.parent = number_of(parent),
                                    .arc = arc,
                                    .context = context,
                                    .size_class = SIZE_CLASS,
                                    .is_first = true};
    *units += 1 << SIZE_CLASS;
    return node;
}

static uint32_t add_context(uint32_t function, uint8_t level)
{
    shared->contexts[shared->count.contexts] =
        (struct recording_context){.function = function, .level = level, .collecting = true};
    return shared->count.contexts++;
}

static struct recording_node *add_root(uint64_t address, uint8_t level)
{
    return add_node(NULL, 0, add_context(add_function(address), level));
}

static uint32_t add_block(const struct recording_node *node, uint64_t address, uint8_t instructions)
{
    shared->blocks[shared->count.blocks] =
        (struct recording_block){.address = address,
                                 .function = context_of(node)->function,
                                 .object = own_object,
                                 .first_length = shared->count.lengths,
                                 .first_site = shared->count.sites,
                                 .instruction_count = instructions};
    memset(shared->lengths + shared->count.lengths, INSTRUCTION_BYTES, instructions);
    shared->count.lengths += instructions;
    return shared->count.blocks++;
}

/* Returns the exit's slot. */
static uint32_t add_exit(struct recording_node *node, struct recording_exit exit, uint64_t count)
{
    exit.function = context_of(node)->function;
    exit.slot = slots_used[exit.function]++;
    shared->exits[shared->count.exits++] = exit;
    node_slots(node)[exit.slot].count = count;
    return exit.slot;
}

/* Returns the exit. */
static uint32_t add_implied_exit(const struct recording_node *node, struct recording_exit exit)
{
    exit.function = context_of(node)->function;
    shared->exits[shared->count.exits] = exit;
    return shared->count.exits++;
}

static uint32_t run_block(struct recording_node *node, uint64_t address, uint8_t instructions,
                          uint64_t count)
{
    uint32_t block = add_block(node, address, instructions);
    return add_exit(node, (struct recording_exit){.block = block, .instructions = instructions},
                    count);
}

static void add_site(const struct recording_node *node, uint8_t kind, uint8_t instruction,
                     uint64_t first, uint64_t second)
{
    size_t index = area->head->arenas[0].booking_count++;
    struct recording_booking *booking =
        area_at(area, session.settings.area.bookings[0] +
                          index * recording_booking_bytes(&session.settings));
    *booking = (struct recording_booking){number_of(node), shared->count.sites};
    booking->counters[0] = first;
    booking->counters[1] = second;
    shared->sites[shared->count.sites++] =
        (struct recording_site){.kind = kind, .instruction = instruction};
    shared->blocks[shared->count.blocks - 1].site_count++;
}

/* Counts calls that cost the caller nothing. They lead to `callee`, or else to a new node. */
static struct recording_node *add_calls(struct recording_node *caller, uint64_t address,
                                        uint32_t context, uint64_t count,
                                        struct recording_node *callee)
{
    uint32_t from = context_of(caller)->function, to = shared->contexts[context].function;
    uint32_t arc = shared->count.arcs++, link = slots_used[from]++;
    shared->arcs[arc] = (struct recording_arc){.address = address,
                                               .target = shared->functions[to].address,
                                               .caller = from,
                                               .callee = to,
                                               .object = own_object,
                                               .link = link};
    add_exit(caller, (struct recording_exit){.arc = arc}, count);
    callee = callee ? callee : add_node(caller, arc, context);
    node_slots(caller)[link] = (union recording_slot){
        .distance = (int32_t)((char *)callee - (char *)caller) + NODE_LINK_SKEW,
        .mark = NODE_LINK_MARK};
    return callee;
}

static struct recording_node *call(struct recording_node *caller, uint64_t address, uint64_t target,
                                   uint64_t count)
{
    return add_calls(caller, address, add_context(add_function(target), 1), count, NULL);
}

#endif
