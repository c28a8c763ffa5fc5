/* Prints a command's --help from its tables. */
#include "cli/options.h"

#include <string.h>

enum {
    HELP_WIDTH = 80,
    HELP_TEXT_COLUMN = 28
};

/* The cursor stands at column `indent`, where every further line starts too. */
static void print_wrapped(FILE *out, const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > HELP_WIDTH) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n') {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        text += *text != '\0';
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const struct command_option *option)
{
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "  ");
    column += fprintf(out, "--%s", option->name);
    if (option->value)
        column += fprintf(out, option_value_is_optional(option) ? "[=%s" : "=%s",
                          option->value + option_value_is_optional(option));
    if (column + 2 > HELP_TEXT_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_TEXT_COLUMN - column, "");
    print_wrapped(out, option->help, HELP_TEXT_COLUMN);
}

void options_print_help(const struct command *command, FILE *out)
{
    for (const char *form = command->usage; *form;) {
        int length = (int)strcspn(form, "\n");
        fprintf(out, "%s %s%s %.*s\n",
                form == command->usage ? "Usage:" : "   or:", command->is_link ? "" : "finegrind ",
                command->name, length, form);
        form += length + (form[length] == '\n');
    }
    fputc('\n', out);
    print_wrapped(out, command->description ? command->description : command->summary, 0);
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        if (group->title || group == command->groups)
            fprintf(out, "\n%s:\n", group->title ? group->title : "Options");
        for (const struct command_option *option = group->options; option->name; option++)
            if (option->help)
                print_option(out, option);
    }
    if (command->examples)
        fputs("\nExamples:\n", out);
    for (const struct command_example *example = command->examples; example && example->line;
         example++) {
        fprintf(out, "  %s\n      ", example->line);
        print_wrapped(out, example->purpose, 6);
    }
}
