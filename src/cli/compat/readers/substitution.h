/* The s/OLD/NEW/ expressions of --mod-filename and --mod-funcname. OLD is a POSIX extended regular
 * expression that may also use \d; NEW may hold $1, ${1} or \1; the flags are g and i. */
#ifndef FINEGRIND_CLI_COMPAT_READERS_SUBSTITUTION_H
#define FINEGRIND_CLI_COMPAT_READERS_SUBSTITUTION_H

#include "cli/options.h"

#include <regex.h>

/* A zeroed one changes nothing. */
struct substitution {
    regex_t pattern;
    char *replacement;
    bool global;
};

struct renaming {
    struct substitution files, functions;
};

extern const struct command_option renaming_options[];

/* Returns the changed text, to be freed. */
char *substitution_apply(const struct substitution *substitution, const char *text);

void renaming_free(struct renaming *renaming);

#endif
