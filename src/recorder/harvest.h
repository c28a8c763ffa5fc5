/* One arena's nodes, read into plain arrays with their self and inclusive cost. Nodes that are
 * malformed are left out, and what does not collect has no cost. */
#ifndef FINEGRIND_RECORDER_HARVEST_H
#define FINEGRIND_RECORDER_HARVEST_H

#include "recorder/balance.h"
#include "recorder/slots.h"

enum harvest_effect {
    HARVEST_LOOKS,
    HARVEST_TAKES,  /* zeroes the counts; the thread must be stopped or dead */
    HARVEST_EMPTIES /* zeroes all of an arena that the thread has left */
};

/* Parents come first, and twins are one. Node 0 stands above the roots. */
struct harvested_node {
    uint32_t parent, arc, context, function;
    bool is_first, is_hosted, collects;
    bool is_member;     /* of a wide loop of tail calls, and so entered by many arcs */
    uint64_t own_calls; /* from its parent, by its arc */
    uint64_t entries;
};

/* A counter's, or what an implied exit's lacks. Listed node by node, and only where a profile's
 * stacks may tell parts of the function apart. */
struct harvested_count {
    uint64_t count;
    uint32_t node;
    uint32_t exit; /* in its function's list */
};

typedef VECTOR(uint64_t) count_vector;
typedef VECTOR(count_vector)
    counts_by_context; /* for each, by the places in its function's list; see balance_complete */

/* Calls that are no node's own_calls. */
struct harvested_call {
    uint64_t count;
    uint32_t from, to;
    uint32_t exit; /* in its function's list */
};

struct harvested_booking {
    uint32_t node, site;
};

/* What the nodes of one context have in common, so that each needs only one look. */
struct context_note {
    const struct function_layout *layout;
    const struct slot_use *uses;
    const struct work *work; /* these two may be NULL */
    uint64_t *sums;
    uint32_t use_count, function;
    uint32_t reading; /* of which it holds */
    bool is_hosted, collects, is_listed;
};

/* A zeroed one is empty. It keeps its memory from one arena to the next. */
struct harvest {
    size_t columns; /* of a row: the events, and one for those that are not collected */
    VECTOR(struct harvested_node) nodes;
    VECTOR(uint64_t) self, inclusive;
    VECTOR(struct harvested_count) counts;
    VECTOR(struct harvested_call) calls;
    VECTOR(struct harvested_booking) bookings;
    uint32_t site_count; /* of the session, when those were read */
    count_vector booked; /* settings.site_counters for each of those */
    VECTOR(struct context_note) contexts;
    uint32_t readings;
    VECTOR(uint32_t) indices; /* for each node's number */
    VECTOR(uint8_t) map;      /* of the counters at hand; see counter_map.h */
    struct balance balance;
    uint64_t blocks;
    /* Unless NULL, called about once a millisecond while nodes are read. */
    void (*meanwhile)(void *data);
    void *meanwhile_data;
};

/* Adds the counts of exits to `sums`, unless that is NULL. */
void harvest_read(struct harvest *harvest, struct session *session, struct area *area,
                  unsigned arena, enum harvest_effect effect, counts_by_context *sums);
void harvest_free(struct harvest *harvest);

/* For a harvest that is put together otherwise. The first returns the node, which has no cost yet;
 * the second sets `inclusive` from `self`. */
uint32_t harvest_add_node(struct harvest *harvest, struct harvested_node node);
void harvest_sum_subtrees(struct harvest *harvest);

static inline uint64_t *harvest_self(const struct harvest *harvest, size_t node)
{
    return harvest->self.items + node * harvest->columns;
}

/* The index of the node with this number, or 0. */
static inline uint32_t harvest_index(const struct harvest *harvest, uint64_t number)
{
    return number < harvest->indices.count ? harvest->indices.items[number] : 0;
}

/* What an area has counted in its life. Approximate while its thread runs. */
uint64_t harvest_instructions(struct session *session, struct area *area);

#endif
