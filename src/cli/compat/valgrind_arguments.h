/* Where the `valgrind` link finds its options, and where it sends other tools. */
#ifndef FINEGRIND_CLI_COMPAT_VALGRIND_ARGUMENTS_H
#define FINEGRIND_CLI_COMPAT_VALGRIND_ARGUMENTS_H

#include "cli/options.h"

/* Appends the options in ~/.valgrindrc, VALGRIND_OPTS and ./.valgrindrc, in that order. The texts
 * are never released. */
void valgrind_default_arguments(text_list *arguments);

/* Execs the next `valgrind` on PATH that is not finegrind. Returns only if there is none. */
void valgrind_hand_on(char **argv);

#endif
