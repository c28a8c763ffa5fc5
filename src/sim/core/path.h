/* A *path* is one straight run of instructions, from a block's start to one of its exits. It is
 * analysed once, into *steps* that the pipeline can time quickly. Whatever does not depend on the
 * run is worked out here: above all the *base*, which is the time that the path would take if it
 * never had to wait. Freestanding. */
#ifndef FINEGRIND_SIM_CORE_PATH_H
#define FINEGRIND_SIM_CORE_PATH_H

#include "sim/core/model.h"
#include "sim/core/operation.h"

#include <stddef.h>

/* Steps read and write *slots*: the registers, and these. */
enum {
    SLOT_LOADED = CORE_FLAGS + 1,
    SLOT_PARTIAL,
    SLOT_UNUSED, /* is never read, as CORE_NO_REGISTER is never written */
    SLOT_COUNT = CORE_REGISTER_LIMIT
};

enum core_step_kind {
    STEP_COMPUTE,
    STEP_LOAD,
    STEP_STORE,
    STEP_PREFETCH,
    STEP_DIVIDE,
};

struct core_step {
    uint8_t kind;
    uint8_t sources[2]; /* of an access, its address */
    union {
        uint8_t results[2];
        uint8_t stored;
    };
    uint8_t instruction;
    uint16_t latency; /* of a store, until a load can have its data */
    union {
        struct {
            uint8_t word, bytes;
            uint16_t tail; /* of a load: how long the steps that depend on it take */
            int32_t offset;
        };
        struct {
            uint8_t unit;
            uint16_t interval;
        };
    };
};

/* A branch that has to be predicted. */
struct core_branch {
    uint32_t key;   /* a hash of its address, in 31 bits */
    uint32_t base;  /* of the path, up to here */
    uint16_t steps; /* those before it */
    uint16_t latency;
    uint8_t sources[2];
    uint8_t instruction;
    uint8_t outcome; /* enum core_outcome */
};

enum core_outcome {
    BRANCH_NOT_TAKEN,
    BRANCH_TAKEN,
    BRANCH_INDIRECT
};

/* The steps are followed by the branches, and those by the base up to each instruction's end. */
struct core_path {
    uint64_t address;
    uint32_t signature; /* what it adds to the history of branches, in 31 bits */
    uint32_t base;
    uint16_t step_count, places; /* in the window */
    uint8_t branch_count, instruction_count, line_count;
    bool is_indirect; /* its last branch */
    struct core_step steps[];
};

static inline const struct core_branch *core_path_branches(const struct core_path *path)
{
    return (const struct core_branch *)(path->steps + path->step_count);
}

static inline const uint32_t *core_path_bases(const struct core_path *path)
{
    return (const uint32_t *)(core_path_branches(path) + path->branch_count);
}

/* The address is a word of the run's record plus the offset. Word 0 is the path's address. */
struct core_access {
    uint8_t word, bytes;
    bool writes;
    int32_t offset;
};

/* An operation in its place. An instruction may have several. */
struct core_item {
    const struct core_operation *operation;
    const struct core_access *accesses;
    uint8_t access_count;
    uint8_t instruction; /* its index in the path; never less than the item before has */
    uint64_t address;
};

struct core_route {
    uint64_t address;
    uint32_t bytes;
    const struct core_item *items;
    uint8_t item_count;
    bool branches; /* if the last item is a conditional branch, that it is taken */
};

/* The most memory that core_path_plan can need. */
size_t core_path_room(const struct core_route *route);

/* Returns the bytes that it has used, a multiple of 8. */
size_t core_path_plan(struct core_path *path, const struct core_route *route,
                      const struct core_model *model);

#endif
