/* Output that is whole or absent. A regular file is written under a temporary name beside it and
 * renamed at the end, so a failure leaves the old contents. Devices and pipes are written in place.
 * A NULL path or "-" is standard output. */
#ifndef FINEGRIND_BASE_OUTPUT_H
#define FINEGRIND_BASE_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

struct output {
    FILE *stream; /* write here; output_commit() notices any failed write */
    char *name;   /* for messages */
    char *target, *temporary;
};

/* Says whether output_open() is likely to succeed, without creating or changing anything. */
bool output_check(const char *path, struct error *error);

/* Whether the path stands for a device, pipe or descriptor, beside which no file belongs. */
bool output_is_stream(const char *path);

/* After success, end with exactly one of output_commit() and output_abandon(). */
bool output_open(struct output *output, const char *path, struct error *error);

/* Adds to the end of an existing file. Committing or abandoning only closes it. */
bool output_append(struct output *output, const char *path, struct error *error);

bool output_commit(struct output *output, struct error *error);
void output_abandon(struct output *output);

#endif
