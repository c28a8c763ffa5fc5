/* Finding the program that a command line names. */
#ifndef FINEGRIND_PROCESS_FIND_PROGRAM_H
#define FINEGRIND_PROCESS_FIND_PROGRAM_H

#include "base/error.h"

/* As a shell has them. */
enum {
    STATUS_BAD_OPTION = 2,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

/* Finds a program as a shell does. Returns its path, released with free(), or NULL with the status
 * to exit with. */
char *find_program(const char *name, int *status, struct error *error);

#endif
