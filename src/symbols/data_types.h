/* The types of variables and of heap blocks, from DWARF, as lists of fields. Each function leaves
 * the type as it was if it finds none. */
#ifndef FINEGRIND_SYMBOLS_DATA_TYPES_H
#define FINEGRIND_SYMBOLS_DATA_TYPES_H

#include "symbols/lines.h"

/* Nested structures are taken apart, in arrays too. Any other array, a union or a run of bit fields
 * is one field. */
struct data_field {
    char *name; /* ".position.x", ".parts[].mass" */
    uint64_t offset, bytes;
    uint64_t period,
        reach; /* in an array, it comes again at multiples of the one up to the other */
};

/* Of one element, where the data is an array. A zeroed type is unknown. */
struct data_type {
    char *name;
    uint64_t bytes;        /* with an open-ended last field, those of the largest block */
    uint64_t first_offset; /* of the first element */
    uint64_t whole_bytes;  /* of the variable, or of the largest block */
    VECTOR(struct data_field) fields; /* in order; none unless it is a structure */
    struct source_line declared;      /* of a variable */
};

void data_type_free(struct data_type *type);

/* The first call walks all of the object's debug information. */
void data_type_of_variable(struct object *object, uint64_t address, struct data_type *type);

struct code_place {
    struct object *object; /* may be NULL */
    uint64_t address;
};

/* DWARF gives a heap block no type, so that is inferred from what is known of the blocks. */
struct block_evidence {
    const struct code_place *calls; /* that allocated them, innermost first */
    size_t call_count;
    uint64_t size_divisor; /* the greatest common one of their sizes */
    uint64_t largest;
    struct code_place user; /* the instruction that accesses them most */
    uint64_t user_stride;   /* by which that steps through a block, or 0 */
};

/* The type is that of a pointer declared on the line of the call, or of a container's elements.
 * Otherwise it is a structure that the allocating or the using function can point to, if only one
 * has the size of a block or of the stride; its name then says that it is a guess. */
void data_type_of_blocks(const struct block_evidence *evidence, struct data_type *type);

#endif
