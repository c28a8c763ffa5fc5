/* The machine code of a profile's objects, each opened when it is first needed. */
#ifndef FINEGRIND_REPORT_MACHINE_CODE_H
#define FINEGRIND_REPORT_MACHINE_CODE_H

#include "analysis/sources.h"
#include "symbols/disassembly.h"

/* An object's code, or why there is none. */
struct code {
    bool tried;
    const char *doubt; /* as from source_binary_doubt */
    struct object *object;
    struct disassembler *disassembler;
    char *problem;
};

/* Set the first four fields, and zero the last. */
struct machine_code {
    const struct profile *profile;
    struct object_search *search;
    enum assembly_syntax syntax;
    const struct source_finder *sources;
    struct code *codes; /* by object; NULL until one is opened */
};

/* Opens the profile's object `index` on the first call. The result lasts until machine_code_free.
 */
const struct code *machine_code_open(struct machine_code *all, uint32_t index);
void machine_code_free(struct machine_code *all);

/* Returns the instruction as text, to be freed, and its size; NULL if there is no code. */
char *machine_code_describe(const struct code *code, uint64_t address, size_t *size);

#endif
