/* Paths of files. A backslash parts components too, since profiles come from Windows as well. Only
 * path_same_file looks at the disk. */
#ifndef FINEGRIND_BASE_PATH_H
#define FINEGRIND_BASE_PATH_H

#include <stdbool.h>
#include <stddef.h>

/* The last `components` parts of a path; all of it if it has no more. */
const char *path_suffix(const char *path, size_t components);

/* Returns a copy, to be freed, that starts with a slash and has no ".", ".." or doubled slashes. */
char *path_tidy(const char *path);

/* How many trailing components two paths share. */
size_t path_shared_components(const char *a, const char *b);

/* Whether both exist and lead to one file. */
bool path_same_file(const char *a, const char *b);

#endif
