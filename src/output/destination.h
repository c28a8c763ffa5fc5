/* The files of one process's profile: their names, and writing each whole or not at all.
 *
 * The last dump goes to NAME and earlier ones to NAME.<part>, each with -<thread> where threads
 * are kept apart. In finegrind's own mode a child whose NAME lacks %p adds .<pid>, and the dump
 * before an exec goes to NAME.exec<n>. A device, pipe or descriptor takes everything in turn. */
#ifndef FINEGRIND_OUTPUT_DESTINATION_H
#define FINEGRIND_OUTPUT_DESTINATION_H

#include "base/output.h"
#include "output/output_name.h"
#include "protocol/options.h"

#include <time.h>

struct destination {
    const struct record_options *options;
    char *name;
    char *last_file; /* or NULL */
    int descriptor;  /* of a device or pipe, or -1 */
    bool is_child;
    bool has_parts;        /* NAME holds parts that the next ones follow */
    struct timespec start; /* of the run */
    off_t bytes_before;    /* of the file being appended to, or -1 */

    struct recording_leftovers *leftovers; /* or NULL */
};

/* Which file a dump is for. With neither `part` nor `exec`, it is the last dump. */
struct destination_file {
    unsigned part, exec, thread;
};

bool destination_open(struct destination *destination, const struct record_options *options,
                      struct output_name_values values, struct error *error);

/* For the program after an exec, or with `child` for a forked process. */
void destination_copy(struct destination *destination, const struct destination *source,
                      const struct output_name_values *child);

void destination_close(struct destination *destination);

/* Keeps the leftovers up to date from now on. A copy of the destination does not. */
void destination_list_leftovers(struct destination *destination,
                                struct recording_leftovers *leftovers);

/* For a run that will not write NAME, where an earlier run's profile would pass for its own. */
void destination_remove_older(const struct destination *destination);

/* Leaves an empty file under NAME, as Callgrind does. */
bool destination_reserve(struct destination *destination, struct error *error);

/* The same, if an earlier run left a file there. */
bool destination_empty_older(struct destination *destination, struct error *error);

/* Opens the file. `continues` tells whether it holds earlier parts. */
bool destination_begin(struct destination *destination, struct destination_file file,
                       struct output *output, bool *continues, struct error *error);
bool destination_commit(struct destination *destination, struct output *output,
                        struct error *error);

/* Under --combine-dumps, moves the parts written so far to NAME.exec<n>. */
bool destination_set_aside(struct destination *destination, unsigned exec, struct error *error);

#endif
