/* The file in the user's cache that holds a program's translations (engine/kept_code.h). There is
 * one for each program and choice of options.
 *
 * It is offered to the engine only if its checksum holds, it comes from this engine since the last
 * boot, and every object that it names is the same file and has the same description. Those objects
 * then get their former numbers. Every failure just means that there is no file. */
#ifndef FINEGRIND_RECORDER_KEPT_FILE_H
#define FINEGRIND_RECORDER_KEPT_FILE_H

#include "recorder/code_map.h"
#include "symbols/cache_folder.h"

#include <pthread.h>

struct kept_file {
    char *name; /* NULL if nothing is to be kept */
    uint64_t origin;
    struct cached_file offered;

    /* While a new one is written. */
    pthread_t writer;
    const struct session *session;
    struct cache_draft draft;
    uint64_t stream_bytes;
    VECTOR(char) ending;
};

/* For a session in which no object has been described yet. */
void kept_file_open(struct kept_file *kept, struct code_map *code, struct session *session,
                    const char *program);

/* These answer REQUEST_KEPT_CODE and REQUEST_KEEP_CODE. */
int64_t kept_file_offer(struct kept_file *kept, struct session *session);
int64_t kept_file_accept(struct kept_file *kept, const struct code_map *code,
                         const struct session *session, uint64_t bytes);

/* Waits until a file that was accepted is written. A zeroed one is closed. */
void kept_file_close(struct kept_file *kept);

#endif
