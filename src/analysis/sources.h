/* Finds and reads the source files that a profile names, wherever they are now.
 *
 * A path is tried after each matching --path-map, then as it stands, then by its longest matching
 * suffix: anywhere below a source folder, or starting at the current folder. There, a file with the
 * recorded digest comes first, and one that fits another path of the profile better is never taken.
 * A path from Windows matches in any case, and with either kind of slash. */
#ifndef FINEGRIND_ANALYSIS_SOURCES_H
#define FINEGRIND_ANALYSIS_SOURCES_H

#include "profile/source_text.h"

/* Paths, sorted by base name. */
typedef VECTOR(const char *) path_index;

/* Zero it and set the public fields, which must stay valid. */
struct source_finder {
    const char *const *folders; /* searched recursively, once, at the first need */
    size_t folder_count;
    const char *const *path_maps; /* each reads OLD=NEW */
    size_t path_map_count;
    struct profile *profile; /* it only gains names */
    time_t profile_time;     /* when it was written, or 0 */

    bool indexed;
    struct arena arena;
    path_index files, recorded; /* below the folders; in the profile */
};

struct source_file {
    char *path; /* where it was found */
    char *text; /* NUL-terminated, without a byte order mark */
    size_t length;
    bool stale; /* it is not the version that ran; without a digest, it is newer than the profile */
    /* Why its lines may not be those that ran, as words to follow its name; or NULL. It is set for
     * a stale file, and for one that may only share the name. Whoever quotes the file shows it. */
    const char *doubt;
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

/* The doubt about a program or library, found at `path`, whose code is quoted; or NULL. Where the
 * profile has its build id, that has been checked. */
const char *source_binary_doubt(const struct source_finder *finder, uint32_t object,
                                const char *path);

void source_close(struct source_file *file);
void source_finder_free(struct source_finder *finder);

#endif
