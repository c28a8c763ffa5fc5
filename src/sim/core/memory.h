/* When a line of memory reaches the core: three levels of cache, two of TLB, and prefetching.
 *
 * A first cache knows when each of its lines arrives, so a later access waits for one that is on
 * its way. Each level delivers a line no more often than its interval allows, which bounds both
 * bandwidth and the misses that overlap. No line is fetched ahead: a miss that continues a stream
 * or a stride is timed as if it had been. Freestanding. */
#ifndef FINEGRIND_SIM_CORE_MEMORY_H
#define FINEGRIND_SIM_CORE_MEMORY_H

#include "sim/core/model.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MEMORY_GUESS_BITS = 12,
    MEMORY_STRIDE_BITS = 8,
    MEMORY_TAGS_IN_WORD = 4,
    MEMORY_WORDS = 4, /* enough for a first cache's ways */
    MEMORY_WHOLE_SHARE = 255,
    MEMORY_LEVELS = CAUSE_MEMORY - CAUSE_L2 + 1,
};

struct memory_line {
    uint64_t number; /* its address, less the offset's bits */
    uint64_t arrival;
    uint8_t cause;     /* of waiting for it */
    uint8_t tlb_share; /* of that wait */
    uint8_t run;       /* how many neighbours were fetched in a row before it */
    bool is_used;      /* since the set's hand last passed */
};

/* Replaces by second chance, so that a hit is one store. */
struct memory_first {
    struct memory_line *lines;
    struct memory_set {
        uint64_t free_at;
        uint64_t tags[MEMORY_WORDS]; /* of the ways, in no order */
        uint8_t hand;
    } *sets;
    uint32_t set_mask, ways;
    uint16_t guesses[1 << MEMORY_GUESS_BITS]; /* where a line was last seen */
};

/* A set is some words of short tags, in order of last use. */
struct memory_sets {
    uint64_t *tags;
    uint32_t set_mask, words;
};

struct memory_level {
    struct memory_sets cache;
    uint32_t latency, interval, stream_interval; /* the latency is beyond that of a hit */
    uint64_t free_at;
};

/* The misses of one instruction. */
struct memory_stride {
    uint64_t address, step, arrival, place;
    uint8_t run;          /* of equal steps */
    uint8_t independence; /* grows while they do not wait for each other */
};

struct memory_system {
    const struct core_model *model;
    struct memory_first code, data;
    struct memory_level levels[MEMORY_LEVELS];
    struct memory_sets tlb1, tlb2;
    uint64_t walker_free_at;
    struct memory_stride strides[1 << MEMORY_STRIDE_BITS];
};

struct memory_request {
    uint64_t address;
    uint64_t instruction; /* any number that tells it from others */
    uint64_t dispatched;  /* never much earlier than in the request before */
    uint64_t issued;
    uint64_t place; /* counts the operations dispatched */
    bool writes;
};

/* The system and the memory must be zeroed. The model must outlive them. */
size_t core_memory_bytes(const struct core_model *model);
void core_memory_init(struct memory_system *system, const struct core_model *model, void *memory);

static inline uint16_t *core_memory_guess(struct memory_first *cache, uint64_t number)
{
    return &cache->guesses[core_quick_hash(number, MEMORY_GUESS_BITS)];
}

/* Finds nearly every line that the cache has. Otherwise returns NULL. */
static inline struct memory_line *core_memory_probe(struct memory_first *cache, uint64_t address)
{
    uint64_t number = address >> CORE_LINE_SHIFT;
    struct memory_line *line = &cache->lines[*core_memory_guess(cache, number)];
    if (__builtin_expect(line->number != number, 0))
        return NULL;
    line->is_used = true;
    return line;
}

/* Finds or fetches a line, where core_memory_probe has failed. `cache` is the system's code or
 * data. */
struct memory_line *core_memory_fetch(struct memory_system *system, struct memory_first *cache,
                                      const struct memory_request *request);

#endif
