/* Finding profiles in a folder, by their names and their first lines. */
#ifndef FINEGRIND_CLI_PROFILE_FILES_H
#define FINEGRIND_CLI_PROFILE_FILES_H

#include "cli/options.h"

/* For commands whose FILE may be left out before other operands: whether this one is the FILE. */
bool profile_files_is_one(const char *path);

/* The newest profile in the current folder, released with free(); or NULL. */
char *profile_files_newest(void);

/* The other files of the process that wrote NAME: NAME.1, NAME-01, NAME.1-01 and so on. */
text_list profile_files_beside(const char *path);

/* Of NAME and those files, the one whose header gives the most cost, released with free(). Sets how
 * many there are. An empty NAME stands for itself. */
char *profile_files_costliest_part(const char *path, size_t *count);

/* Those files if NAME itself is empty, as --separate-threads=yes leaves it; otherwise none. */
text_list profile_files_in_place_of(const char *path);

void profile_files_free(text_list *files);

#endif
