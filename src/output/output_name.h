/* The patterns in the names of output and log files, as Valgrind has them: %p the process id,
 * %q{VAR} an environment variable, %n a sequence number, %% a percent sign. */
#ifndef FINEGRIND_OUTPUT_OUTPUT_NAME_H
#define FINEGRIND_OUTPUT_OUTPUT_NAME_H

#include "base/error.h"

#include <sys/types.h>

#define OUTPUT_NAME_DEFAULT "callgrind.out.%p"

struct output_name_values {
    pid_t pid;
    unsigned sequence;        /* %n; Valgrind counts from 1 */
    char *const *environment; /* NULL: this process's own */
    const char *directory;    /* if not NULL, a relative name is put under it */
};

/* Returns the name, released with free(), or NULL for a bad pattern or an unset variable. */
char *output_name_expand(const char *pattern, struct output_name_values values,
                         struct error *error);

/* Whether each process gets a name of its own from the pattern. */
bool output_name_has_pid(const char *pattern);

#endif
