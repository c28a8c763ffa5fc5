/* The user's folder of derived tables and translations: `finegrind` in XDG_CACHE_HOME, or in
 * ~/.cache.
 *
 * Files appear whole and never change, so any number of runs may share the folder. Only a folder
 * and files that nobody else can write are used. Every failure just means that there is no file. */
#ifndef FINEGRIND_SYMBOLS_CACHE_FOLDER_H
#define FINEGRIND_SYMBOLS_CACHE_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#define CACHE_FOLDER_SUFFIX ".tables" /* of every name; other files are left alone */

/* False where FINEGRIND_CACHE turns it off, or the user has no home. */
bool cache_folder_is_wanted(void);

const char *cache_folder_path(void);

struct cached_file {
    struct iovec contents; /* mapped for reading; release it with munmap. Empty if there is none */
    uint64_t inode;
};
struct cached_file cache_folder_map(const char *name);

void cache_folder_remove(const char *name);

/* A file that is being written. A zeroed one has not begun. */
struct cache_draft {
    const char *name;
    char *temporary;
    int folder, descriptor;
    uint64_t bytes;
    bool has_failed;
};

/* Refuses a file that is to be larger than a quarter of the limit. */
bool cache_draft_begin(struct cache_draft *draft, const char *name, uint64_t bytes);
void cache_draft_append(struct cache_draft *draft, const struct iovec *pieces, size_t count);

/* Unless it has failed, adds or replaces the file, and drops the least recently used ones to stay
 * within the limit. */
void cache_draft_end(struct cache_draft *draft);

#endif
