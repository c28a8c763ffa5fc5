/* Types from DWARF, as lists of fields. */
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

/* Leaves the type as it was if it finds none. The first call walks all of the object's debug
 * information. */
void data_type_of_variable(struct object *object, uint64_t address, struct data_type *type);

#endif
