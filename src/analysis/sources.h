/* Finds and reads the source files that a profile names, wherever they are now.
 *
 * A path is tried after each matching --path-map, then as it stands, then by its longest matching
 * suffix: anywhere below a source folder, or starting at the current folder. A profile can name any
 * path, so only regular text files of a bounded size are read. */
#ifndef FINEGRIND_ANALYSIS_SOURCES_H
#define FINEGRIND_ANALYSIS_SOURCES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>
#include <time.h>

/* Zero it and set the public fields, which must stay valid. */
struct source_finder {
    const char *const *folders; /* searched recursively, once, at the first need */
    size_t folder_count;
    const char *const *path_maps; /* each reads OLD=NEW */
    size_t path_map_count;
    time_t profile_time; /* when the profile was written, or 0 */

    bool indexed;
    struct arena arena;
    VECTOR(const char *) files; /* below the folders, sorted by base name */
};

struct source_file {
    char *path; /* where it was found */
    char *text; /* NUL-terminated, without a byte order mark */
    size_t length;
    bool stale; /* changed after the profile was written */
    VECTOR(size_t) line_starts;
};

/* On failure the error gives the cause and the cure, and there is nothing to free. */
bool source_open(struct source_finder *finder, const char *path, struct source_file *file,
                 struct error *error);

/* The same, but a file that has moved is taken from `given`, if that is not NULL and exists. */
bool source_open_given(struct source_finder *finder, const char *path, const char *given,
                       struct source_file *file, struct error *error);

/* Returns the line, counted from 1, without its line ending; NULL if there is no such line. */
const char *source_line(const struct source_file *file, uint32_t line, size_t *length);

void source_close(struct source_file *file);
void source_finder_free(struct source_finder *finder);

#endif
