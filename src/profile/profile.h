/* The profile model: flat arrays joined by indices. Readers and collectors fill it; writers and
 * analyses read it.
 *
 * Rows with equal keys may repeat, in any order; their values add up. Each cost, call, stack,
 * split, total and access row has one value for each event, in a parallel array. */
#ifndef FINEGRIND_PROFILE_PROFILE_H
#define FINEGRIND_PROFILE_PROFILE_H

#include "base/arena.h"
#include "base/graph.h"
#include "base/hash_index.h"
#include "base/map.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

/* Names are interned bytes. Name 0 is "???", and object 0 is the unknown object. */
#define PROFILE_UNKNOWN 0U
/* No inlined frame, or no parent. */
#define PROFILE_NONE UINT32_MAX

typedef int64_t cost_value;

/* A derived event has a column of values like any other; see formula.h. */
struct profile_event {
    uint32_t name, long_name; /* the long name may be PROFILE_UNKNOWN */
    uint32_t formula;         /* its text, or PROFILE_UNKNOWN for a recorded event */
    bool sampled;             /* beside others that were counted; see profile_event_is_sampled */
};

/* The path of the object that stands for all generated code. */
#define PROFILE_JIT_OBJECT "[jit]"

struct profile_object {
    uint32_t path;
    uint32_t build_id;  /* lower-case hexadecimal, or PROFILE_UNKNOWN */
    uint32_t machine;   /* ELF e_machine, or 0 */
    uint64_t load_bias; /* run-time address minus the ELF address that rows hold */
};

/* A function is identified by all three fields. The name keeps any 'context suffix. */
struct profile_function {
    uint32_t name, file, object;
};

/* One inlined call. Following `parent` leads outwards, to the real function of the row. */
struct profile_inline {
    uint32_t name, file; /* the inlined function, and where it is declared */
    uint32_t call_file, call_line;
    uint32_t parent;
};

/* A place in the code. The address is an ELF address in the function's object, or 0. */
struct profile_place {
    uint64_t address;
    uint32_t file, line;
};

struct profile_cost {
    struct profile_place place;
    uint32_t function, part, inlined;
};

/* Values are the inclusive cost of the calls. */
struct profile_call {
    struct profile_place place, target;
    uint64_t count;
    uint32_t caller, callee, part, inlined;
};

struct profile_jump {
    struct profile_place place, target;
    uint64_t executed, taken;
    uint32_t function, target_function, part;
    bool conditional;
};

/* A node of the calling-context tree; parents precede their children. Values are self cost. The
 * function carries no context suffix. */
struct profile_stack {
    uint64_t call_address; /* of the call in the parent's object, or 0 */
    uint64_t count;        /* entries into this node */
    uint32_t parent, function, part;
    uint32_t call_inlined; /* the parent's inlined frame that made the call */
};

/* The part of a node's self cost that is known to lie in one inlined frame, or in none. What a
 * node's splits leave over may lie in any. */
struct profile_split {
    uint32_t node, inlined;
};

/* The inclusive cost of an inlined function, where merged stacks cannot give it. `function` has
 * its name, its tidied file and its object. The function whose fields are all 0 has the cost that
 * these rows account for: they are whole only if that is the total. */
struct profile_total {
    uint32_t function, part;
};

enum datum_kind {
    DATUM_HEAP, /* the blocks of one stack: `name` allocated them, and `parent` is its caller */
    DATUM_GLOBAL,
    DATUM_STACK,
    DATUM_MAPPING,
    DATUM_FIELD,  /* of its `parent`, which is one of the above */
    DATUM_CALLER, /* a further frame of a heap block's stack */
    DATUM_KINDS
};

/* Something in the program's memory. A parent has a smaller index than its children. */
struct profile_datum {
    uint32_t kind, parent;
    uint32_t name, type; /* the type may be PROFILE_UNKNOWN */
    uint32_t file, line; /* of the declaration, or of the call */
    uint32_t offset;     /* of a field in its structure */
    uint32_t is_inlined; /* of a frame */
    uint64_t bytes;      /* the most seen, or 0; the only field that is no part of its identity */
};

/* The part of a place's data accesses and misses that went to one datum. The function carries no
 * context suffix. */
struct profile_access {
    struct profile_cost at;
    uint32_t datum;
};

/* The heap at one moment. The clock counts the bytes allocated and freed so far. */
struct profile_heap_point {
    uint64_t clock, live_bytes;
    uint32_t part;
};

/* One dump of one thread, or of all threads where `thread` is 0. A dump that holds several
 * programs has a part for each, and those differ only in the last two fields. */
struct profile_part {
    uint32_t number, thread, pid;
    uint32_t command, trigger;
    uint32_t program;     /* a name, or PROFILE_UNKNOWN; see profile_part_program */
    uint32_t program_pid; /* 0 if any number of processes ran it */
    uint32_t source;      /* the file that it was read from, or PROFILE_UNKNOWN */
};

/* A `desc:` line of a part, or a setting of the run. */
struct profile_note {
    uint32_t key, value, part;
};

/* A vector of rows of values. */
struct profile_values {
    cost_value *items;
    size_t count, capacity;
};

struct profile {
    struct arena arena;
    VECTOR(const char *) names;
    struct hash_index name_index, function_index, inline_index;
    struct hash_index cost_index, call_index, jump_index, stack_index, split_index;
    struct hash_index datum_index, access_index;
    struct map object_index, event_index;
    struct map source_digests; /* by the name of a file; see source_text.h */

    uint32_t creator;
    bool has_addresses, has_lines;
    bool has_call_graph;
    bool sampled;              /* call counts hold samples */
    bool is_cut;               /* a file ends early, so costs are missing */
    bool stacks_merged;        /* the node limit was reached */
    bool inlines_folded;       /* some paths lack inlined functions that were active on them */
    bool calls_estimated;      /* the cost of calls was shared out by call counts, as gprof does */
    bool tail_loops_flattened; /* nodes without a call address were not called by their parent */

    VECTOR(struct profile_event) events;
    VECTOR(struct profile_object) objects;
    VECTOR(struct profile_function) functions;
    VECTOR(struct profile_inline) inlines;
    VECTOR(struct profile_part) parts;
    VECTOR(struct profile_note) descriptions, settings;
    VECTOR(uint32_t) warnings;

    VECTOR(struct profile_cost) costs;
    VECTOR(struct profile_call) calls;
    VECTOR(struct profile_jump) jumps;
    VECTOR(struct profile_stack) stacks;
    VECTOR(struct profile_split) splits;
    VECTOR(struct profile_total) totals;
    VECTOR(struct profile_datum) data;
    VECTOR(struct profile_access) accesses;
    VECTOR(struct profile_heap_point) heap_points; /* each run's in order of time */
    struct profile_values cost_values, call_values, stack_values, split_values, access_values;
    struct profile_values total_values;
};

void profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* Each returns the index of the equal entry, adding it if it is new. */
uint32_t profile_intern(struct profile *profile, const char *text);
uint32_t profile_intern_and_free(struct profile *profile, char *text);
uint32_t profile_intern_bytes(struct profile *profile, const char *bytes, size_t length);
uint32_t profile_add_object(struct profile *profile, uint32_t path);
uint32_t profile_add_function(struct profile *profile, struct profile_function function);
uint32_t profile_add_inline(struct profile *profile, struct profile_inline frame);
uint32_t profile_add_datum(struct profile *profile, struct profile_datum datum);

/* Likewise. Rows that exist already get a zero for a new event, in time linear in their number. */
uint32_t profile_add_event(struct profile *profile, const char *name);

/* Returns the event's index, or PROFILE_NONE. */
uint32_t profile_find_event(const struct profile *profile, const char *name);

/* Each appends a row and returns its zeroed values, valid until the next row of that kind. */
cost_value *profile_add_cost(struct profile *profile, struct profile_cost cost);
cost_value *profile_add_call(struct profile *profile, struct profile_call call);
cost_value *profile_add_stack(struct profile *profile, struct profile_stack node);
cost_value *profile_add_split(struct profile *profile, struct profile_split split);
cost_value *profile_add_total(struct profile *profile, struct profile_total total);

/* Each returns the index of the row with this key, among those that these functions made, adding
 * one with zero counts and values if there is none. The argument's counts are ignored. */
uint32_t profile_cost_row(struct profile *profile, const struct profile_cost *key);
uint32_t profile_call_row(struct profile *profile, const struct profile_call *key);
uint32_t profile_jump_row(struct profile *profile, const struct profile_jump *key);
uint32_t profile_stack_row(struct profile *profile, const struct profile_stack *key);
uint32_t profile_split_row(struct profile *profile, uint32_t node, uint32_t inlined);
uint32_t profile_access_row(struct profile *profile, const struct profile_access *key);

/* As profile_cost_row, but tries the row after `previous` first, whoever made it. Keys come in the
 * same order again for each context or dump of a function. */
uint32_t profile_cost_row_after(struct profile *profile, const struct profile_cost *key,
                                uint32_t previous);

/* Releases the indexes behind those functions. Call it before moving rows or changing their keys.
 */
void profile_forget_rows(struct profile *profile);

/* The name of a part's program: its own, else that of the first word of its command. */
uint32_t profile_part_program(struct profile *profile, const struct profile_part *part);

/* The process of that program, or 0 if it is unknown or there were several. */
static inline uint32_t profile_part_pid(const struct profile_part *part)
{
    return part->program ? part->program_pid : part->pid;
}

/* The rows of splits by node. */
struct buckets profile_splits_by_node(const struct profile *profile);

/* Adds a warning, unless the same text is there already. */
void profile_warn(struct profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline const char *profile_name(const struct profile *profile, uint32_t name)
{
    return profile->names.items[name];
}

static inline bool profile_event_is_sampled(const struct profile *profile, size_t event)
{
    return profile->sampled || profile->events.items[event].sampled;
}

/* A cost row's owner is its innermost inlined function, else its real one. Owners are numbered
 * with the functions first, and the inlined frames after them. */
static inline size_t profile_owner_count(const struct profile *profile)
{
    return profile->functions.count + profile->inlines.count;
}

static inline size_t profile_cost_owner(const struct profile *profile, size_t row)
{
    const struct profile_cost *cost = &profile->costs.items[row];
    return cost->inlined == PROFILE_NONE ? cost->function
                                         : profile->functions.count + cost->inlined;
}

static inline cost_value *profile_cost_values(const struct profile *profile, size_t row)
{
    return profile->cost_values.items + row * profile->events.count;
}

static inline cost_value *profile_call_values(const struct profile *profile, size_t row)
{
    return profile->call_values.items + row * profile->events.count;
}

static inline cost_value *profile_stack_values(const struct profile *profile, size_t row)
{
    return profile->stack_values.items + row * profile->events.count;
}

static inline cost_value *profile_split_values(const struct profile *profile, size_t row)
{
    return profile->split_values.items + row * profile->events.count;
}

static inline cost_value *profile_total_values(const struct profile *profile, size_t row)
{
    return profile->total_values.items + row * profile->events.count;
}

static inline cost_value *profile_access_values(const struct profile *profile, size_t row)
{
    return profile->access_values.items + row * profile->events.count;
}

/* "heap", "global" and so on. */
extern const char *const profile_datum_kinds[DATUM_KINDS];

#endif
