/* The call paths of a profile, in bounded memory. Calls of one function from the same inlined frame
 * share a path. When there are too many, the cheapest are merged into one child of their caller.
 *
 * A path that is merged and comes back starts from nothing, so it gets as credit the most that it
 * can have lost (Manku and Motwani's lossy counting). A path that is costly over the whole run is
 * thus kept, however slowly or late it grows. A zeroed one is empty. */
#ifndef FINEGRIND_RECORDER_PATH_TABLE_H
#define FINEGRIND_RECORDER_PATH_TABLE_H

#include "base/hash_index.h"
#include "recorder/spot_sums.h"

enum {
    PATH_MERGED /* in place of a function */
};

/* Parents come first. Path 0 stands above the roots. */
struct path {
    uint64_t spot; /* of the call, in the parent */
    uint64_t entries;
    uint32_t parent, function;
    uint32_t arc; /* of all its calls, or 0 if they differ */
    float credit;
};

/* The part of a path's self cost in one spot. Part 0 stands for none. */
struct path_part {
    uint64_t spot;
    uint32_t next; /* of the same path */
};

struct path_table {
    size_t events;
    VECTOR(struct path) all;
    VECTOR(uint64_t) self;
    struct hash_index index;
    VECTOR(uint32_t) first_parts; /* by path */
    VECTOR(struct path_part) parts;
    VECTOR(uint64_t) part_values;
    size_t survivors; /* of the last merging */
    float floor;      /* the weight below which paths have been merged, or 0 */
    bool has_dropped_sites;
};

/* Finds or adds one. */
uint32_t path_table_child(struct path_table *paths, uint32_t parent, uint32_t function,
                          uint64_t spot, uint32_t arc);

/* Leaves some of the sums at 0. */
void path_table_add_parts(struct path_table *paths, uint32_t path, struct spot_sums *sums);

static inline uint64_t *path_table_part(const struct path_table *paths, uint32_t part)
{
    return paths->part_values.items + part * paths->events;
}

static inline uint64_t *path_table_self(const struct path_table *paths, uint32_t path)
{
    return paths->self.items + path * paths->events;
}

/* Adds path 0 if there is none. */
void path_table_begin(struct path_table *paths, size_t events);

/* Leaves about so many, but every path with 0.01% of an event. Unless this is the last time, that
 * includes what it may have lost, and half the room is left free; if it cannot be, the table
 * may double before the next time. Numbers change. */
void path_table_prune(struct path_table *paths, size_t most, bool is_last);

void path_table_free(struct path_table *paths);

#endif
