/* Where a recording's messages go: standard error, a descriptor, a file or a socket. Lines carry
 * Valgrind's prefix in its modes. Each process has a log of its own, on a descriptor above 2. */
#ifndef FINEGRIND_OUTPUT_LOG_H
#define FINEGRIND_OUTPUT_LOG_H

#include "base/error.h"
#include "output/output_name.h"
#include "protocol/options.h"

#include <time.h>

struct log {
    const struct record_options *options;
    FILE *stream;
    pid_t pid;
    struct timespec start;
    bool in_client_line; /* the client's last message did not end its line */
};

/* `values` expand the name of a log file. */
bool log_open(struct log *log, const struct record_options *options,
              struct output_name_values values, struct error *error);

/* A log that goes where `source` does. */
void log_copy(struct log *log, const struct log *source, pid_t pid);

/* Drops what a log file holds so far. */
void log_restart(struct log *log);

void log_close(struct log *log);

/* One line, escaped. Lines are held until log_flush, so that those of processes do not mix. */
void log_line(struct log *log, const char *format, ...) __attribute__((format(printf, 2, 3)));
void log_blank(struct log *log);
void log_warning(struct log *log, const char *text);

/* Text from the program, which has its own newlines. */
void log_client_text(struct log *log, const char *text);

void log_flush(struct log *log);

/* A close-on-exec copy above the standard streams, or -1. */
int log_copy_descriptor(int descriptor);

/* Likewise, and closes the original. */
int log_move_descriptor(int descriptor);

#endif
