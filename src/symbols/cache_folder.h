/* The user's folder of derived tables: `finegrind` in XDG_CACHE_HOME, or in ~/.cache.
 *
 * Files appear whole and never change, so any number of runs may share the folder. Only a folder
 * and files that nobody else can write are used. Every failure just means that there is no file. */
#ifndef FINEGRIND_SYMBOLS_CACHE_FOLDER_H
#define FINEGRIND_SYMBOLS_CACHE_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

#define CACHE_FOLDER_SUFFIX ".tables" /* of every name; other files are left alone */

/* False where FINEGRIND_CACHE turns it off, or the user has no home. */
bool cache_folder_is_wanted(void);

/* Maps a file for reading; release it with munmap. The base is NULL if there is none. */
struct iovec cache_folder_map(const char *name);

/* Adds or replaces a file, and drops the least recently used ones to stay within the limit. */
void cache_folder_write(const char *name, const struct iovec *pieces, size_t count);

#endif
