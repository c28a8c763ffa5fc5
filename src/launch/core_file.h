/* Chooses the core of `--cycles=MODEL`: a named one, or one that a user's file describes.
 *
 * A file has lines of `parameter = value`, and comments from `#`. It changes the default core, or
 * the one that a first line `base = NAME` chooses. */
#ifndef FINEGRIND_LAUNCH_CORE_FILE_H
#define FINEGRIND_LAUNCH_CORE_FILE_H

#include "base/error.h"
#include "sim/core/model.h"

#include <stdio.h>

/* A name wins over a file of that name. NULL chooses the default. */
bool core_file_choose(struct core_model *model, const char *name_or_path, struct error *error);

/* Writes a file that has every parameter. */
void core_file_write(FILE *out, const struct core_model *model);

#endif
