/* What a perf.data says about itself: its events, the build ids of its files, and its machine. A
 * file has that in its header and after its data; a pipe has it in records before the samples. */
#ifndef FINEGRIND_FORMATS_PERF_RECORDING_H
#define FINEGRIND_FORMATS_PERF_RECORDING_H

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

#include <linux/perf_event.h>
#include <stdint.h>

enum {
    RECORDING_MOST_EVENTS = 4096
};

struct recorded_event {
    struct perf_event_attr attributes;
    char *name; /* or NULL */
};

/* Starts zeroed. A text is NULL if the file lacks it. */
struct recording {
    VECTOR(struct recorded_event) events;
    struct map event_of_id;
    VECTOR(char *) build_ids;
    struct map build_id_of_path;
    char *host, *release, *machine, *command;
    bool has_more_files; /* beside it, with the samples */
};

struct file_section {
    uint64_t offset, bytes;
};

/* Reads all but the data. If perf did not finish the file, the data has 0 bytes. */
bool recording_read_file(struct recording *recording, int descriptor, const char *name,
                         struct file_section *data, struct error *error);

/* Takes note of one of perf's own records. Fails if its fields do not fit into it. */
bool recording_take(struct recording *recording, const struct perf_event_header *record);

/* The event that wrote a record of the kernel's, or MAP_ABSENT. */
uint32_t recording_event_of(const struct recording *recording,
                            const struct perf_event_header *record);

/* Returns NULL if the file does not say. */
const char *recording_build_id(const struct recording *recording, const char *path);
void recording_add_build_id(struct recording *recording, const char *path, const char *build_id);

/* Free it. */
char *recording_event_name(const struct recording *recording, uint32_t event);

void recording_free(struct recording *recording);

#endif
