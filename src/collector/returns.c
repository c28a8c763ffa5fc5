#include "collector/returns.h"

#include "collector/functions.h"
#include "collector/shadow.h"
#include "collector/tree.h"

enum {
    USUAL_FRAME_BYTES = 1 << 11,
    MOST_POPPED_BYTES = 1 << 8,
    JUMPS_TRIED = 8,
};

/* What the index holds for an address and a function. */
enum key_kind {
    KEY_ANY,    /* the latest call that returns there, for function 0 */
    KEY_CALLER, /* an earlier one, that the function has made */
    KEY_CALLEE, /* one that has entered the function */
    KEY_JUMP,   /* for the numbers from 0 in place of an address: jumps into the function */
    /* For address 0, or the arc from whose return address a search begins. */
    KEY_DISTANCE, /* how far above its stack pointer the function's call last lay */
    KEY_ENTERED,  /* some arc could explain the function */
    KEY_FAILURES  /* how many searches have found nothing */
};

/* Most programs never ask, and few search a stack, so arcs are indexed only as far as needed. */
static struct table arcs_by_key;

static uint32_t *entry(enum key_kind kind, uint64_t address, uint32_t function)
{
    return table_slot(&arcs_by_key, address, function << 3 | kind);
}

static uint32_t lookup(enum key_kind kind, uint64_t address, uint32_t function)
{
    return table_get(&arcs_by_key, address, function << 3 | kind);
}

static bool has_return(const struct recording_arc *arc)
{
    return arc->kind != ARC_JUMP && arc->kind <= ARC_COROUTINE && arc->return_address;
}

static void index_returns(void)
{
    static uint32_t done;
    while (done < arcs_run.count) {
        uint32_t next = arcs_run.items[done++];
        const struct recording_arc *arc = &session->arcs[next];
        if (!has_return(arc) || function_notes[arc->callee].is_bare)
            continue;
        uint32_t *latest = entry(KEY_ANY, arc->return_address, 0);
        uint32_t former = *latest;
        *latest = arc->kind == ARC_CALL || !former ? next : former;
        if (*latest != former && former && session->arcs[former].kind == ARC_CALL)
            *entry(KEY_CALLER, arc->return_address, session->arcs[former].caller) = former;
    }
}

static void index_entries(void)
{
    index_returns();
    static uint32_t done;
    while (done < arcs_run.count) {
        uint32_t next = arcs_run.items[done++];
        const struct recording_arc *arc = &session->arcs[next];
        if ((arc->kind != ARC_JUMP && !has_return(arc)) || !functions_have_paths(arc->callee))
            continue;
        *entry(KEY_ENTERED, 0, arc->callee) = true;
        uint64_t number = 0;
        while (arc->kind == ARC_JUMP && number < JUMPS_TRIED - 1 &&
               lookup(KEY_JUMP, number, arc->callee))
            number++;
        *(arc->kind == ARC_JUMP ? entry(KEY_JUMP, number, arc->callee)
                                : entry(KEY_CALLEE, arc->return_address, arc->callee)) = next;
    }
}

uint32_t returns_function_at(uint64_t address)
{
    index_returns();
    const struct recording_arc *arc = &session->arcs[lookup(KEY_ANY, address, 0)];
    /* Its library may have made way for another. */
    return arc->caller && arc->kind == ARC_CALL && arc->object == collector_object_at(address - 1)
               ? arc->caller
               : 0;
}

bool returns_lead_into(uint64_t address, uint32_t function)
{
    return returns_function_at(address) == function || lookup(KEY_CALLER, address, function);
}

size_t returns_first_on_stack(const uint64_t *addresses, size_t count, uint64_t stack_pointer)
{
    uint64_t words[PIECE_WORDS], low_bytes[4] = {0};
    for (size_t i = 0; i < count; i++)
        low_bytes[addresses[i] / 64 % 4] |= 1ULL << addresses[i] % 64;
    size_t first = count, read = PIECE_WORDS;
    for (size_t from = 0; first && read && from < STACK_REACH_BYTES; from += read * sizeof *words) {
        read = collector_read_stack(words, stack_pointer + from, PIECE_WORDS);
        for (const uint64_t *word = words; word < words + read; word++)
            if (low_bytes[*word / 64 % 4] >> *word % 64 & 1)
                for (size_t i = 0; i < first; i++)
                    first = addresses[i] == *word ? i : first;
    }
    return first;
}

bool returns_links_to(const struct track *track, const struct recording_node *caller,
                      struct recording_node *callee)
{
    const struct recording_arc *arc = node_arc(callee);
    return caller && node_function(caller) == arc->caller &&
           node_class_of(arc->link) <= caller->size_class &&
           node_slots(caller)[arc->link].mark == NODE_LINK_MARK &&
           nodes_newest(track, node_linked(caller, arc->link)) == nodes_newest(track, callee);
}

bool returns_find_popped(const struct track *track, uint64_t stack_pointer, uint16_t *bytes)
{
    /* Other code has lost its shadow in another way, and what lies below is stale. */
    uint32_t function = node_function(track->node);
    if (session->functions[function].object && !function_notes[function].may_pop_arguments)
        return false;
    struct recording_node *callee = tree_chain_start(track, track->node);
    for (*bytes = 0; *bytes <= MOST_POPPED_BYTES; *bytes += sizeof(uint64_t))
        if (returns_links_to(track, shadow_get(track, stack_pointer - *bytes), callee))
            return true;
    return false;
}

/* Whether the word is the return address of a call that led to the function. */
static bool explains(uint64_t word, uint32_t function, struct found_call *call)
{
    if (!word || word >> 48 || !lookup(KEY_ANY, word, 0))
        return false;
    call->jump = 0;
    call->arc = lookup(KEY_CALLEE, word, function);
    for (uint64_t number = 0; !call->arc && number < JUMPS_TRIED; number++) {
        if (!(call->jump = lookup(KEY_JUMP, number, function)))
            break;
        call->arc = lookup(KEY_CALLEE, word, session->arcs[call->jump].caller);
    }
    return call->arc;
}

uint32_t returns_call_into(uint64_t word, uint32_t function)
{
    index_entries();
    struct found_call call;
    return explains(word, function, &call) ? call.arc : 0;
}

/* Looks at the words from one distance above the stack pointer to another. */
static bool search(uint32_t function, uint64_t stack_pointer, uint32_t from, uint32_t to,
                   struct found_call *call)
{
    uint64_t words[PIECE_WORDS];
    while (from < to) {
        size_t wanted = (to - from) / sizeof *words;
        size_t count = collector_read_stack(words, stack_pointer + from,
                                            wanted < PIECE_WORDS ? wanted : PIECE_WORDS);
        if (!count)
            return false;
        for (size_t i = 0; i < count; i++) {
            from += sizeof *words;
            if (explains(words[i], function, call)) {
                call->stack_pointer = stack_pointer + from;
                return true;
            }
        }
    }
    return false;
}

/* `memory` tells apart the kinds of search for one function, each of which has its usual distance.
 */
static bool find_above(uint32_t function, uint64_t memory, uint64_t stack_pointer,
                       struct found_call *call)
{
    if (!lookup(KEY_ENTERED, 0, function))
        return false;
    uint32_t usual = lookup(KEY_DISTANCE, memory, function);
    if (usual && search(function, stack_pointer, usual - sizeof(uint64_t), usual, call))
        return true;
    /* Where a stack ends, the search fails each time, so it looks far ever more seldom. */
    uint32_t failures = lookup(KEY_FAILURES, memory, function);
    uint32_t reach = failures & (failures - 1) ? usual + USUAL_FRAME_BYTES : LARGEST_FRAME_BYTES;
    if (!search(function, stack_pointer, 0, reach, call)) {
        ++*entry(KEY_FAILURES, memory, function);
        return false;
    }
    *entry(KEY_DISTANCE, memory, function) = (uint32_t)(call->stack_pointer - stack_pointer);
    return true;
}

bool returns_find_call(uint32_t function, uint64_t stack_pointer, uint32_t frame_bytes,
                       struct found_call *call)
{
    index_entries();
    /* A search takes the first return address, even a dead one in a buffer. */
    if (frame_bytes &&
        search(function, stack_pointer, frame_bytes - sizeof(uint64_t), frame_bytes, call))
        return true;
    if (!find_above(function, 0, stack_pointer, call))
        return false;
#if defined(__aarch64__)
    /* GCC and Go save the return address at the bottom of a frame. That then reaches up to the
     * caller's own. */
    const uint64_t alignment = 16;
    uint64_t above = call->stack_pointer;
    struct found_call outer;
    if (above - stack_pointer <= alignment &&
        find_above(session->arcs[call->arc].caller, call->arc, above, &outer))
        above = outer.stack_pointer - alignment;
    call->stack_pointer = (above + alignment - 1) & -alignment;
#endif
    return true;
}
