/* What a JIT compiler's name for a piece of code says of the function that it was compiled from. */
#ifndef FINEGRIND_NAMING_SCRIPT_NAMES_H
#define FINEGRIND_NAMING_SCRIPT_NAMES_H

#include <stdint.h>

/* The texts are released with free(). */
struct script_function {
    char *name; /* the same for each tier to which the function is compiled */
    char *file; /* or NULL */
    uint32_t line;
};

struct script_function script_function_of(const char *code_name);

#endif
