#include "cli/options.h"

#include "cli/commands.h"
#include "cli/pager.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

struct found_option {
    const struct command_option *option;
    void *field;
};

static bool has_name(const struct command_option *option, const char *name, size_t length)
{
    size_t stem = strcspn(option->name, "<");
    if (length < stem || memcmp(option->name, name, stem) != 0)
        return false;
    return option->name[stem] ? length > stem && isdigit((unsigned char)name[stem])
                              : length == stem;
}

static bool is_switch(const struct command_option *option)
{
    return option->kind == OPTION_YES_NO ||
           (option->kind == OPTION_CUSTOM && option->value && strcmp(option->value, "yes|no") == 0);
}

/* Looks for the long name if there is one, else for the letter. */
static struct found_option find_option(const struct command *command, void *settings,
                                       const char *name, size_t length, char letter)
{
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct command_option *option = group->options; option->name; option++)
            if (name ? has_name(option, name, length) : option->letter == letter)
                return (struct found_option){option,
                                             (char *)settings + group->offset + option->offset};
    return (struct found_option){0};
}

static size_t shared_prefix(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

static _Noreturn void refuse_unknown(const struct command *command, const char *argument)
{
    const char *nearest = NULL;
    size_t best = 2;
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct command_option *option = group->options; option->name; option++) {
            size_t length = shared_prefix(option->name, argument + strspn(argument, "-"));
            if (option->help && length > best) {
                best = length;
                nearest = option->name;
            }
        }
    int length = (int)strcspn(argument, "=");
    if (nearest)
        exit(command_misused(command, "unknown option %.*s; did you mean --%s?", length, argument,
                             nearest));
    exit(command_misused(command, "unknown option %.*s%s", length, argument,
                         command->runs_program ? "; --help lists them" : ""));
}

static bool parse_choice(const char *choices, const char *value, int *field, struct error *error)
{
    int position = 0;
    for (const char *word = choices; *word; position++) {
        size_t length = strcspn(word, "|");
        if (strlen(value) == length && memcmp(word, value, length) == 0) {
            *field = position;
            return true;
        }
        word += length + (word[length] == '|');
    }
    return error_set(error, "give one of %s", choices);
}

static bool parse_count(const char *value, uint64_t *field, struct error *error)
{
    char *end;
    errno = 0;
    *field = strtoull(value, &end, 10);
    if (!isdigit((unsigned char)value[0]) || *end || errno)
        return error_set(error, "give a whole number, 0 or more");
    return true;
}

static bool parse_real(const char *value, bool percent, double *field, struct error *error)
{
    char *end;
    *field = strtod(value, &end);
    bool complete = end != value && (!*end || (percent && strcmp(end, "%") == 0));
    if (!complete || !isfinite(*field) || *field < 0)
        return error_set(error, percent ? "give a percentage, such as 2%% or 0.5%%"
                                        : "give a number, 0 or more");
    return true;
}

static bool store_value(struct found_option found, const char *value, struct error *error)
{
    int choice = 1;
    switch (found.option->kind) {
    case OPTION_FLAG:
        *(bool *)found.field = true;
        return !value || error_set(error, "this option takes no value");
    case OPTION_YES_NO:
        if (value && !parse_choice("no|yes", value, &choice, error))
            return false;
        *(bool *)found.field = choice;
        return true;
    case OPTION_TEXT:
        *(const char **)found.field = value;
        return true;
    case OPTION_LIST:
        VECTOR_PUSH((text_list *)found.field, value);
        return true;
    case OPTION_COUNT:
        return parse_count(value, found.field, error);
    case OPTION_REAL:
    case OPTION_PERCENT:
        return parse_real(value, found.option->kind == OPTION_PERCENT, found.field, error);
    case OPTION_CHOICE:
        return parse_choice(found.option->value, value, found.field, error);
    case OPTION_CUSTOM:
        return found.option->parse(found.field, value, error);
    }
    return false;
}

static bool needs_value(const struct command_option *option)
{
    if (option->kind == OPTION_CUSTOM)
        return option->value && !is_switch(option) && !option_value_is_optional(option);
    return option->kind != OPTION_FLAG && option->kind != OPTION_YES_NO;
}

static struct found_option match_argument(const struct command *command, void *settings,
                                          const char *argument, const char **value)
{
    if (argument[1] != '-') {
        *value = argument[2] ? argument + 2 + (argument[2] == '=') : NULL;
        return find_option(command, settings, NULL, 0, argument[1]);
    }
    const char *name = argument + 2;
    size_t length = strcspn(name, "=");
    *value = name[length] ? name + length + 1 : NULL;
    struct found_option found = find_option(command, settings, name, length, 0);
    if (found.option && strchr(found.option->name, '<'))
        *value = name + strcspn(found.option->name, "<");
    if (found.option || *value || strncmp(name, "no-", 3) != 0)
        return found;
    found = find_option(command, settings, name + 3, length - 3, 0);
    *value = "no";
    return found.option && is_switch(found.option) ? found : (struct found_option){0};
}

enum option_result options_apply(const struct option_group *groups, const char *argument,
                                 void *settings, struct error *error)
{
    if (argument[0] != '-' || !argument[1])
        return OPTION_UNKNOWN;
    const char *value;
    struct found_option found =
        match_argument(&(struct command){.groups = groups}, settings, argument, &value);
    if (!found.option)
        return OPTION_UNKNOWN;
    if (!value && needs_value(found.option)) {
        error_set(error, "give it a value: --%s=%s", found.option->name, found.option->value);
        return OPTION_REFUSED;
    }
    return store_value(found, value, error) ? OPTION_STORED : OPTION_REFUSED;
}

/* Returns how many arguments the option took. */
static int parse_option(const struct command *command, void *settings, char **arguments)
{
    const char *value;
    struct found_option found = match_argument(command, settings, arguments[0], &value);
    if (!found.option) {
        if (strcmp(arguments[0], "--help") != 0 && strcmp(arguments[0], "-h") != 0)
            refuse_unknown(command, arguments[0]);
        if (!command->is_link)
            pager_start();
        options_print_help(command, stdout);
        exit(STATUS_OK);
    }
    int taken = 1;
    if (!value && needs_value(found.option)) {
        value = arguments[taken++];
        if (!value)
            exit(command_misused(command, "%s needs a value: --%s=%s", arguments[0],
                                 found.option->name, found.option->value));
    }
    struct error error;
    if (!store_value(found, value, &error))
        exit(command_misused(command, "--%.*s%s%s: %s", (int)strcspn(found.option->name, "<"),
                             found.option->name, strchr(found.option->name, '<') ? "" : "=",
                             value ? value : "", error.message));
    return taken;
}

int options_parse(const struct command *command, int argc, char **argv, void *settings)
{
    int operand_count = 0;
    bool options_ended = false;
    for (int i = 1; i < argc;) {
        if (options_ended || argv[i][0] != '-' || !argv[i][1]) {
            argv[operand_count++] = argv[i++];
            options_ended |= command->runs_program;
        } else if (strcmp(argv[i], "--") == 0) {
            options_ended = true;
            i++;
        } else {
            i += parse_option(command, settings, argv + i);
        }
    }
    argv[operand_count] = NULL;
    return operand_count;
}
