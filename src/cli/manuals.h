/* Man pages and shell completion, written at build time from the commands' own tables. Each list of
 * commands ends with NULL. */
#ifndef FINEGRIND_CLI_MANUALS_H
#define FINEGRIND_CLI_MANUALS_H

#include "cli/options.h"

/* Fills `folder` with man1/, bash/ and zsh/, which must exist. Returns the exit status. */
int manuals_write(const struct command *const *commands, const char *folder);

void completion_write_bash(const struct command *const *commands, FILE *out);
void completion_write_zsh(const struct command *const *commands, FILE *out);

#endif
