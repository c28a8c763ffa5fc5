/* What --heap and --data add to a session. It lies just behind it, and only in such runs.
 *
 * The heap is counted by *origin*: a call path that outlasts the nodes of a thread's tree. Accesses
 * are counted by *use*: some code and one datum. The collector's heap lock guards the counters of
 * origins; a use has one writer. Freestanding. */
#ifndef FINEGRIND_PROTOCOL_MEMORY_H
#define FINEGRIND_PROTOCOL_MEMORY_H

#include "protocol/layout.h"
#include "protocol/offset_set.h"

enum {
    RECORDING_ALLOCATOR_LIMIT = 1 << 8,
    RECORDING_ORIGIN_LIMIT = 1 << 22,
    RECORDING_VARIABLE_LIMIT = 1 << 22,
    RECORDING_USE_LIMIT = 1 << 23,
    RECORDING_CURSOR_LIMIT = 1 << 20,
    RECORDING_PLACE_BYTES = 1 << 22,
    RECORDING_HEAP_SPANS = 256,
    ALLOCATOR_ARGUMENTS = 6,
};

enum allocator_action {
    ALLOCATOR_NONE,
    ALLOCATOR_RETURNS,          /* the block */
    ALLOCATOR_RETURNS_TEXT,     /* which is as long as the block */
    ALLOCATOR_STORES,           /* it through `block`, and returns 0 */
    ALLOCATOR_RESIZES,          /* `block`, and returns the new one */
    ALLOCATOR_RESIZES_IN_PLACE, /* and returns its size */
    ALLOCATOR_FREES,
    ALLOCATOR_HIDES,   /* a part of an allocator, whose calls of others do not count */
    ALLOCATOR_REVEALS, /* no part of one: its calls count wherever it is called */
    /* --alloc-fn and --free-fn, which may be wrappers or pools. */
    ALLOCATOR_OWN_RETURNS,
    ALLOCATOR_OWN_FREES,
};

/* Arguments are numbered from 1. With 0 there is none, or the values decide for the user's own. */
struct recording_allocator {
    uint8_t action;
    uint8_t size, count, block;
    bool is_library; /* its own object may free what it never handed out */
};

/* What a block, or the end of one, adds to. */
struct heap_counters {
    uint64_t blocks, bytes, short_lived, resized; /* the recorder takes these */
    uint64_t live_bytes;
    uint64_t peak_bytes, peak_number; /* see heap_counters_at_peak */
};

/* A copy of a node's header; parents come first. With context 0 it is an allocation by the parent,
 * at the arc's address. Origin 0 is none. */
struct recording_origin {
    struct heap_counters counters;
    uint64_t largest, size_divisor; /* of the blocks, with --data; the greatest common one */
    uint32_t parent, arc, context;
    uint32_t return_address; /* its low half; the collector's own */
    uint32_t thread;         /* 0 unless threads are kept apart */
    uint16_t added_bytes;    /* by its allocator, in the call of another; the collector's own */
    bool is_first, is_member, is_counted;
    bool hosts_blocks; /* the collector's own, as in a variable */
};

/* The clock counts the bytes allocated and freed so far. */
struct heap_moment {
    uint64_t clock, live_bytes;
};

struct heap_totals {
    struct heap_moment now;
    uint64_t peak_bytes, peak_number;
    /* The extremes of each 2^span_shift ticks of the clock; zeroed where nothing happened. */
    uint32_t span_shift;
    struct heap_span {
        struct heap_moment least, most;
    } spans[RECORDING_HEAP_SPANS];
};

/* Counters are brought up to date with the latest peak only when they next change. */
static inline uint64_t heap_counters_at_peak(const struct heap_counters *counters,
                                             const struct heap_totals *totals)
{
    return counters->peak_number == totals->peak_number ? counters->peak_bytes
                                                        : counters->live_bytes;
}

/* A datum is one of these plus an index. */
enum {
    DATUM_OF_PLACE = 1 << 28, /* the offset of a name in `places`, or an enum recording_place */
    DATUM_OF_ORIGIN = 2 << 28,
    DATUM_OF_VARIABLE = 3 << 28,
    DATUM_INDEX_MASK = DATUM_OF_PLACE - 1,
};

enum recording_place {
    PLACE_ANONYMOUS,
    PLACE_STACK,
    PLACE_BETWEEN_BLOCKS,
    PLACE_THREAD_LOCALS, /* the executable's, of one thread */
    PLACE_MERGED,        /* the table of uses was nearly full */
    PLACE_UNKNOWN,       /* the recorder's, for accesses whose log was lost */
    PLACE_FIRST_NAMED
};

/* Added to a thread-local variable's offset, in place of an address. */
#define RECORDING_THREAD_LOCAL (1ULL << 62)

/* Sorted and disjoint within an object; written by the recorder. */
struct recording_variable {
    uint64_t start, end;
    bool may_have_type;
    bool hosts_blocks; /* the collector's own */
};

struct recording_image {
    struct recording_range extent;
    uint32_t first_variable, variable_count;
};

enum {
    USE_OF_VFORK_CHILD = 1 << 23 /* plus its area, in place of a thread */
};

/* With an exit, `count` is for each of its reads and writes that share a word with `site`. The
 * two sets have the offsets of all of that site's accesses, in the block or variable. A use may
 * begin in the middle of a run, which would spoil the period, so the first is set aside. */
struct recording_use {
    uint64_t count, misses[2];
    uint32_t site, exit, datum, thread;
    struct offset_set offsets, first_run;
};

/* The sites that a use counts for are those from its own to this end that it holds. */
static inline uint32_t recording_use_end(const struct recording_session *shared, uint32_t exit,
                                         uint32_t site)
{
    const struct recording_exit *taken = &shared->exits[exit];
    return exit && shared->sites[site].word ? shared->blocks[taken->block].first_site + taken->sites
                                            : site + 1;
}

static inline bool recording_use_holds(const struct recording_session *shared, uint32_t site,
                                       uint32_t other)
{
    uint8_t kind = shared->sites[other].kind;
    return (kind == SITE_READ || kind == SITE_WRITE) &&
           shared->sites[other].word == shared->sites[site].word;
}

struct recording_memory {
    uint32_t allocator_count, variable_count; /* the recorder's */
    uint32_t origin_count, place_bytes;
    uint32_t inherited_origins; /* those up to this are of a parent process, and count nothing */
    _Atomic uint32_t use_count; /* recycled with the sites */
    uint64_t allocator_calls, bad_frees, failures;
    uint64_t unsized_blocks; /* of --alloc-fn */
    bool has_missed_blocks;  /* while instrumentation was off */
    struct heap_totals totals;
    struct recording_allocator allocators[RECORDING_ALLOCATOR_LIMIT]; /* by a rule's `allocator` */
    struct recording_origin origins[RECORDING_ORIGIN_LIMIT];

    /* Only with --data. */
    struct recording_image images[RECORDING_OBJECT_LIMIT]; /* by object */
    struct recording_variable variables[RECORDING_VARIABLE_LIMIT];
    char places[RECORDING_PLACE_BYTES];
    struct recording_use uses[RECORDING_USE_LIMIT];
};

/* Some code's way to count for the use that it has had of late, without a look-up. Each area has a
 * table of them, at settings.area.cursors. */
struct recording_cursor {
    union {
        struct {
            uint64_t first, span; /* the logged words that it takes; none if `span` is 0 */
        };
        struct {
            uint64_t factor, limit; /* the collector's own; see data_cursors.h */
        };
    };
    uint64_t count; /* still to be added to the use */
    uint32_t use;
    uint32_t next; /* from cursor 0, all that have had a use are in one list */
};

static inline struct recording_cursor *recording_cursors_of(const struct recording_settings *chosen,
                                                            struct recording_area *area)
{
    return (struct recording_cursor *)((char *)area + chosen->area.cursors);
}

static inline void recording_cursor_settle(struct recording_cursor *cursor,
                                           struct recording_memory *memory)
{
    if (cursor->count)
        memory->uses[cursor->use % RECORDING_USE_LIMIT].count += cursor->count;
    cursor->count = 0;
}

static inline bool recording_follows_heap(const struct recording_settings *chosen)
{
    return chosen->heap || chosen->data;
}

static inline struct recording_memory *recording_memory_of(const struct recording_session *shared)
{
    return shared->memory;
}

static inline size_t recording_memory_bytes(const struct recording_settings *chosen)
{
    return chosen->data   ? sizeof(struct recording_memory)
           : chosen->heap ? offsetof(struct recording_memory, images)
                          : 0;
}

#endif
