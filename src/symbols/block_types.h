/* DWARF gives a heap block no type, so that is inferred from what is known of the blocks. */
#ifndef FINEGRIND_SYMBOLS_BLOCK_TYPES_H
#define FINEGRIND_SYMBOLS_BLOCK_TYPES_H

#include "symbols/data_types.h"

struct code_place {
    struct object *object; /* may be NULL */
    uint64_t address;
};

struct block_evidence {
    const struct code_place *calls; /* that allocated them, innermost first */
    size_t call_count;
    uint64_t size_divisor; /* the greatest common one of their sizes */
    uint64_t largest;
    bool is_from_array_new;  /* which may keep a count before the elements */
    struct code_place user;  /* the instruction that accesses them most */
    uint64_t user_stride;    /* by which that steps through a block, or 0 */
    uint64_t user_run_bytes; /* that it goes through without a gap */
    uint64_t widest_stride;  /* of any instruction */
};

/* The type is that of a container's elements or of a pointer declared on the line of the call, if
 * the blocks hold one or are stepped through as an array of them. Otherwise it is a guess, and its
 * name says so: a structure that begins with that type and fills the blocks; that type after all,
 * unless the blocks are gone through without a gap; or the only structure, of those that the
 * allocating or the using function can point to, which has the size of a block or of the stride.
 * Leaves the type as it was if it finds none. */
void block_type_infer(const struct block_evidence *evidence, struct data_type *type);

#endif
