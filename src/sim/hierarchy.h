/* Valgrind's memory model: I1 and D1 over one LL, which sees only their misses. An access that
 * straddles two lines is one access, and at most one miss at each level. Freestanding. */
#ifndef FINEGRIND_SIM_HIERARCHY_H
#define FINEGRIND_SIM_HIERARCHY_H

#include "sim/cache.h"

enum hierarchy_access {
    ACCESS_FETCH,
    ACCESS_READ,
    ACCESS_WRITE
};
enum hierarchy_level {
    LEVEL_I1,
    LEVEL_D1,
    LEVEL_LL,
    LEVEL_COUNT
};

/* Each outcome includes those before it. */
enum hierarchy_outcome {
    OUTCOME_HIT,
    OUTCOME_FIRST_MISS,
    OUTCOME_LAST_MISS,
    OUTCOME_WRITE_BACK
};

/* Where the use of a line is added when it leaves a cache, from its owner's pointer. */
enum {
    USE_ACCESS_COST_1,
    USE_SPATIAL_LOSS_1,
    USE_ACCESS_COST_2,
    USE_SPATIAL_LOSS_2
};

struct hierarchy_config {
    struct {
        uint32_t size_bytes, ways, line_bytes; /* the line size and set count are powers of two */
    } level[LEVEL_COUNT];
    bool write_back, prefetch, line_use;
};

enum {
    PREFETCH_STREAMS = 8
};

struct hierarchy {
    struct cache level[LEVEL_COUNT]; /* cache_probe on an index may stand in for hierarchy_access */
    uint64_t clock, last_level_clock;
    bool write_back, prefetch;
    bool *dirty;                       /* for each slot of LL */
    struct line_use *use[LEVEL_COUNT]; /* for each slot, or NULL */
    struct {
        uint64_t line;
        int32_t run; /* consecutive lines so far: above 0 upwards, below 0 downwards */
    } streams[PREFETCH_STREAMS];
};

/* The zeroed memory that hierarchy_init needs. */
size_t hierarchy_bytes(const struct hierarchy_config *config);
void hierarchy_init(struct hierarchy *hierarchy, const struct hierarchy_config *config,
                    void *memory);

/* `bytes` is at most the smallest line size. With line_use, `owner` points at four counters that
 * are charged, later, for the lines that this access loads. */
enum hierarchy_outcome hierarchy_access(struct hierarchy *hierarchy, enum hierarchy_access access,
                                        uint64_t address, uint32_t bytes, uint64_t *owner);

/* The same in two steps, where the first level has an index. Each returns whether it missed. The
 * second steps must keep their order, but may lag: the host's memory then has time to answer. */
bool hierarchy_access_first(struct hierarchy *hierarchy, enum hierarchy_access access,
                            uint64_t address, uint32_t bytes);
bool hierarchy_access_last(struct hierarchy *hierarchy, uint64_t address, uint32_t bytes);

/* hierarchy_access_first for a fetch that is likely to miss, and that straddles lines only if the
 * first of them was the latest to be fetched. */
bool hierarchy_fetch_on(struct hierarchy *hierarchy, uint64_t address, uint32_t bytes);

/* Charges the use of all resident lines to their owners, and forgets the owners. */
void hierarchy_settle_use(struct hierarchy *hierarchy);

#endif
