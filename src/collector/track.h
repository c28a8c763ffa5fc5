/* What a collector follows for one thread. The modules that share it, from the bottom up: nodes,
 * path, contexts, tree, shadow, bookings, bundles, simulation, log_queue, tally, renewal,
 * callstack, life.
 */
#ifndef FINEGRIND_COLLECTOR_TRACK_H
#define FINEGRIND_COLLECTOR_TRACK_H

#include "collector/session.h"
#include "collector/table.h"

enum meter {
    METER_INSTRUCTIONS,
    METER_BLOCKS,
    METER_KINDS
};

/* Which bits of a stack pointer index the shadow. A board's addresses leave less room for it. */
#if defined(__x86_64__)
#define SHADOW_BITS 32
#define SHADOW_GRAIN_BITS 0
#else
#define SHADOW_BITS 28
#define SHADOW_GRAIN_BITS 4
#endif

enum {
    /* Exits take turns at a meter's cells, so that one block need not wait for the last. */
    METER_CELLS = 8,
    SHADOW_CHUNK_SHIFT = 18,
    SHADOW_CHUNKS = 1 << (SHADOW_BITS - SHADOW_CHUNK_SHIFT)
};

struct track {
    int64_t meters[METER_KINDS][METER_CELLS]; /* see tally.h */
    uint64_t instructions_run, blocks_run;    /* as of the last reading; never reset */
    uint64_t blocks_at_dump;

    /* These seldom change. A follower reads them all the time, so they have their own lines of the
     * host's cache. */
    _Alignas(64) struct recording_area *area;
    uint32_t area_index;
    bool is_foreign; /* a process of its own that shares the program's memory, as after vfork */
    struct simulator *simulator;
    struct cycles_ledger *cycles;
    struct log_queue *queue; /* these two are NULL until it has had a follower */
    struct bundle_ring *bundles;

    uint64_t nodes_made;    /* in the arenas that it has left */
    uint64_t chained_nodes; /* made by long chains of tail calls, since a loop was found wide */

    /* Of the arena in use. */
    struct recording_arena *arena;
    char *nodes, *bookings;
    uint32_t *booking_index;
    uint32_t booking_mask;
    bool bookings_are_full;
    _Alignas(64) struct table unlinked; /* nodes that are sought by a key */
    struct path *path;

    struct recording_node *node; /* the running function's */
    uint64_t root_pointer;       /* the stack pointer in the oldest function known */
    bool collecting_when_bare;   /* at other times the node's context says */
    /* Not 0 once it has had a coroutine, a client's toggle or a dump after a function. Ending calls
     * may then take more than a move to their caller. Generated code reads it. */
    uint32_t has_special_calls;

    char *shadow;
    bool shadow_is_reserved;
    uint64_t shadow_chunks[SHADOW_CHUNKS / 64]; /* a bit for each that is mapped */

    /* Under --heap and --data; see memory/. */
    struct heap_thread *heap;
    struct heap_record *heap_cursor;
    struct origin_note *origin_notes;
    struct data_uses *data_uses;

    struct track *next, *next_free; /* see life.h */
};

#endif
