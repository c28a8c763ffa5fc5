/* Table-driven command lines. Each option is written once, in a table that says where its value is
 * stored; parsing, --help, man pages and shell completion all read that table. */
#ifndef FINEGRIND_CLI_OPTIONS_H
#define FINEGRIND_CLI_OPTIONS_H

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

typedef VECTOR(const char *) text_list;

/* Each kind names the type of the field that it sets. */
enum option_kind {
    OPTION_FLAG,    /* bool; takes no value */
    OPTION_YES_NO,  /* bool; the bare option means yes and --no-NAME means no */
    OPTION_TEXT,    /* const char *, pointing into argv */
    OPTION_LIST,    /* text_list; may be repeated; the command frees it */
    OPTION_COUNT,   /* uint64_t */
    OPTION_REAL,    /* double, not negative */
    OPTION_PERCENT, /* double, not negative: both 2 and 2% give 2.0 */
    OPTION_CHOICE,  /* int or enum: the position of the word in `value`, which reads "a|b|c" */
    OPTION_CUSTOM   /* whatever `parse` stores */
};

/* A table ends with an entry whose name is NULL. Values are given as --name=VALUE, --name VALUE,
 * -x VALUE or -xVALUE. A name that ends in <N> matches --name3=VALUE, and gets "3=VALUE". */
struct command_option {
    const char *name;  /* without the dashes */
    char letter;       /* the short form, or 0 */
    const char *value; /* how help shows the value: "FILE", "DIR", "N", "a|b"; NULL for none */
    enum option_kind kind;
    size_t offset;    /* of the field in the group's struct */
    const char *help; /* NULL hides the option */
    bool (*parse)(void *field, const char *value, struct error *error);
};

/* A `value` such as "[MODEL]" may be left out, and is given only after `=`. */
static inline bool option_value_is_optional(const struct command_option *option)
{
    return option->value && option->value[0] == '[';
}

/* A table that several commands may share. A list of groups ends with NULL `options`. */
struct option_group {
    const char *title;
    const struct command_option *options;
    size_t offset; /* of the group's struct in the command's settings */
};

struct command_example {
    const char *line, *purpose;
};

struct command {
    const char *name;
    const char *summary;     /* one line, for the list of commands */
    const char *usage;       /* what follows the name; a newline starts another form */
    const char *description; /* paragraphs, wrapped when printed */
    const struct option_group *groups;
    const struct command_example *examples; /* ends with a NULL line; may be NULL */
    bool is_link;                           /* runs under its own name, from build/compat */
    bool runs_program;                      /* the first operand ends the options */
    /* argv[0] is the command's name; the result is the exit status. */
    int (*run)(int argc, char **argv);
};

/* Stores the options in `settings`, whose fields already hold their defaults. Moves the operands
 * to argv[0], argv[1], ..., ends them with NULL and returns their number. Exits with status 0 after
 * --help, and with STATUS_BAD_USAGE after a message for a wrong option. */
int options_parse(const struct command *command, int argc, char **argv, void *settings);

enum option_result {
    OPTION_STORED,
    OPTION_UNKNOWN,
    OPTION_REFUSED /* the error says why */
};

/* Stores one option that stands whole in one argument, for a link with its own ways of failing. */
enum option_result options_apply(const struct option_group *groups, const char *argument,
                                 void *settings, struct error *error);

void options_print_help(const struct command *command, FILE *out);

#endif
