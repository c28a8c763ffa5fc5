/* The commands and links, and how they report failure. Each is defined in its own file, declared
 * here and listed in main.c. */
#ifndef FINEGRIND_CLI_COMMANDS_H
#define FINEGRIND_CLI_COMMANDS_H

#include "cli/options.h"

enum {
    STATUS_OK = 0,
    STATUS_BAD_INPUT = 1,
    STATUS_BAD_USAGE = 2,
    STATUS_REGRESSION = 3
};

extern const struct command record_command, valgrind_command, callgrind_control_command;
extern const struct command report_command, calls_command, tree_command;
extern const struct command annotate_command, diff_command;
extern const struct command callgrind_annotate_command, cg_annotate_command, cg_diff_command,
    cg_merge_command;
extern const struct command merge_command;
extern const struct command convert_command;
extern const struct command sample_command;
extern const struct command control_command;
extern const struct command symbolize_command;
extern const struct command view_command, browse_command;

/* Each prints one line on standard error after the program's name, with control bytes escaped. */
void command_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns STATUS_BAD_INPUT. */
int command_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Also points to --help. Returns STATUS_BAD_USAGE. */
int command_misused(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
