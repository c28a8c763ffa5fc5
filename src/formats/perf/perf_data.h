/* The files of `perf record`, whose layout Linux documents in perf.data-file-format.txt.
 *
 *     record_stream --> record_queue --> stacks/ --> perf_data.c
 *           '--> recording: the events, build ids and machine
 *
 * Memory follows the distinct stacks, and not the samples. */
#ifndef FINEGRIND_FORMATS_PERF_PERF_DATA_H
#define FINEGRIND_FORMATS_PERF_PERF_DATA_H

#include "formats/loader.h"

bool perf_data_detect(const struct input *input);
bool perf_data_read(struct loader *loader, struct input *input);

/* `perf record --threads` writes a folder. Returns its main file, released with free(), or NULL if
 * the path is no such folder. */
char *perf_data_in_folder(const char *path);

/* The names under which a profile holds one of perf's events, for either form of its files. The
 * first event's samples are "samples", which margins of error go by. Free both. */
struct perf_column_names {
    char *count, *samples;
};
struct perf_column_names perf_column_names(const char *event, bool is_first);

#endif
