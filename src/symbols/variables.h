/* An object's symbols beyond its table of functions: its variables, and every alias. */
#ifndef FINEGRIND_SYMBOLS_VARIABLES_H
#define FINEGRIND_SYMBOLS_VARIABLES_H

#include "symbols/object.h"

/* Added to a thread-local variable's offset, in place of an address. */
#define OBJECT_THREAD_LOCAL (1ULL << 63)

struct object_variable {
    uint64_t start, size;
    const char *raw_name;
};

/* Sorted and disjoint. Read at the first call. */
const struct object_variable *object_variables(struct object *object, size_t *count);

/* Calls the visitor with each name that each function has. */
typedef void object_alias_visitor(void *data, const char *raw_name, uint64_t start);
void object_visit_aliases(struct object *object, object_alias_visitor *visit, void *data);

#endif
