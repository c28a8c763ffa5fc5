/* A thread's call tree, which holds all of its counts. Freestanding.
 *
 * A *node* is one function on one call path: a header, then 64-bit *slots*. Each exit that is not
 * implied has a counter in one slot, and each arc a *link* to the next node in another.
 * Slots are handed out as code is translated, so every node of a function has the same layout, but
 * a node is only as large as its path has needed. Sizes double from class to class.
 *
 * Nodes never move. One that is too small gets a larger *twin*, which takes over its parent, links
 * and counts. No call is ever closed: inclusive cost is a sum over the tree. */
#ifndef FINEGRIND_PROTOCOL_TREE_H
#define FINEGRIND_PROTOCOL_TREE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    NODE_UNIT_BYTES = 64, /* the size of class 0. Nodes are numbered in these units, from 1 */
    NODE_FIRST_SLOT = 4,
    NODE_CLASSES = 15,
    NODE_SLOT_LIMIT = 8 << (NODE_CLASSES - 1),
    NODE_DEPTH_LIMIT = UINT16_MAX,
    /* Added to a link, so that an empty one leads to a word which is no tag. */
    NODE_LINK_SKEW = 8,
};

/* The upper half of a slot tells what it is: only a counter is positive. */
#define NODE_TAG_MARK 0x80000000U
#define NODE_LINK_MARK 0xc0000000U

/* A minus_return that no address matches. */
#define NODE_NO_RETURN 0x1d6b37a5c94e82f1U

struct recording_node {
    union {
        struct {
            uint64_t parent : 24; /* always an older node; 0 for a root */
            uint64_t depth : 16;
            uint64_t arc : 22; /* by which it was first entered */
        };
        uint64_t place;
    };
    union {
        struct {
            uint32_t context : 22, size_class : 5;
            uint32_t is_first : 1; /* no node above it has the same arc between the same contexts */
            uint32_t is_member : 1; /* of a wide loop of tail calls; see collector/tree.h */
            uint32_t is_detached : 1, is_inverted : 1, in_coroutine : 1; /* the collector's own */
        };
        uint32_t traits;
    };
    uint32_t tag;          /* of class 0; or the number of a larger twin */
    uint64_t minus_return; /* the return address, negated, if generated code may return there */
    const void *landing;   /* where the collector then goes on */
};

_Static_assert(sizeof(struct recording_node) == NODE_FIRST_SLOT * sizeof(uint64_t), "");

union recording_slot {
    uint64_t count;
    struct {
        int32_t distance; /* of a link: in bytes from this node, plus NODE_LINK_SKEW */
        uint32_t mark;
    };
};

static inline union recording_slot *node_slots(const struct recording_node *node)
{
    return (union recording_slot *)node;
}

static inline uint32_t node_class_slots(unsigned size_class)
{
    return NODE_UNIT_BYTES / sizeof(uint64_t) << size_class;
}

/* The smallest class that has the slot. */
static inline unsigned node_class_of(uint32_t slot)
{
    return 29U - (unsigned)__builtin_clz(slot | 7);
}

/* Each class begins with a tag, so one comparison shows that a node is current, belongs to a
 * function and is large enough. Past a smaller node's end, no such tag lies at the same place. */
static inline uint32_t node_tag_slot(unsigned size_class)
{
    return size_class ? node_class_slots(size_class - 1) : 1;
}

static inline uint32_t node_tag(uint32_t function, unsigned size_class)
{
    return NODE_TAG_MARK | function << 4 | size_class;
}

/* The counters of one simulated site on one path. They are too sparse to lie in nodes. */
struct recording_booking {
    uint32_t node, site;
    uint64_t counters[]; /* settings.site_counters */
};

/* Room for one generation of a tree. When it is full the collector copies the open calls to a
 * second arena and goes on there, while the recorder takes the counts and zeroes the first. */
struct recording_arena {
    _Alignas(64) uint32_t node_units; /* in use; 0 once it is zeroed */
    /* Twins and sizes depend on what was translated when. So a generation is measured in nodes
     * without twins, and ends at the same point of a program whether or not its code was kept. */
    uint32_t node_count, full_nodes;
    uint32_t milestone; /* the collector's own: the size at which it next asks for pages */
    _Alignas(64) uint32_t booking_count; /* apart, since another core may add to it */
};

#endif
