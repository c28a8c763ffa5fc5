/* The mappings of a process that hold code, as the files that they came from.
 *
 * Databases and Node copy their own code to huge pages and put the copy where the file was mapped.
 * The file's other segments stay around it, and show what it is. */
#ifndef FINEGRIND_NAMING_CODE_MAPPINGS_H
#define FINEGRIND_NAMING_CODE_MAPPINGS_H

#include "base/arena.h"
#include "base/vector.h"
#include "process/mappings.h"

struct code_mappings {
    VECTOR(struct mapping) all; /* sorted; their paths are not yet clean */
    struct arena paths;
};

/* `maps` is that of `pid`, and is read from its start. */
struct code_mappings code_mappings_read(pid_t pid, FILE *maps);
void code_mappings_free(struct code_mappings *mappings);

#endif
