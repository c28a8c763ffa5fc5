/* Completion scripts for bash and zsh. */
#include "cli/manuals.h"

#include "base/prefix.h"

#include <ctype.h>
#include <string.h>

enum value_kind {
    VALUE_NONE,
    VALUE_WORDS,
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_OTHER
};

static enum value_kind value_kind(const struct command_option *option)
{
    const char *value = option->value;
    if (option->kind == OPTION_YES_NO || (value && strchr(value, '|') && islower(*value)))
        return VALUE_WORDS;
    if (!value)
        return VALUE_NONE;
    if (strstr(value, "DIR"))
        return VALUE_FOLDER;
    static const char *const files[] = {"FILE", "OUT", "PAGE", "PATH", "PROGRAM", "OLD", NULL};
    return starts_with_any(value, files) ? VALUE_FILE : VALUE_OTHER;
}

/* A switch takes its value only after `=`. */
static bool is_switch(const struct command_option *option)
{
    return option->kind == OPTION_YES_NO || option_value_is_optional(option) ||
           (option->value && strcmp(option->value, "yes|no") == 0);
}

static void put_words(FILE *out, const struct command_option *option)
{
    for (const char *c = option->kind == OPTION_YES_NO ? "yes|no" : option->value; *c; c++)
        fputc(*c == '|' ? ' ' : *c, out);
}

static void for_each_option(const struct command *command, FILE *out,
                            void (*put)(FILE *, const struct command_option *))
{
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct command_option *option = group->options; option->name; option++)
            if (option->help && !strchr(option->name, '<'))
                put(out, option);
}

static void put_bash_name(FILE *out, const struct command_option *option)
{
    fprintf(out, " --%s%s", option->name, value_kind(option) == VALUE_NONE ? "" : "=");
}

static void put_bash_spaced(FILE *out, const struct command_option *option)
{
    if (value_kind(option) == VALUE_NONE || is_switch(option))
        return;
    fprintf(out, "--%s ", option->name);
    if (option->letter)
        fprintf(out, "-%c ", option->letter);
}

static void put_bash_value(FILE *out, const struct command_option *option)
{
    enum value_kind kind = value_kind(option);
    if (kind == VALUE_NONE || kind == VALUE_OTHER)
        return;
    fprintf(out, "        --%s", option->name);
    if (option->letter)
        fprintf(out, "|-%c", option->letter);
    if (kind == VALUE_WORDS) {
        fputs(") values=(-W '", out);
        put_words(out, option);
        fputs("') ;;\n", out);
    } else {
        fprintf(out, ") values=(-%c) ;;\n", kind == VALUE_FILE ? 'f' : 'd');
    }
}

/* Bash splits --name=value into three words, and the value again at each colon. */
static const char bash_driver[] =
    "_finegrind_reply() {\n"
    "    [[ $1 == -W ]] || compopt -o filenames 2>/dev/null\n"
    "    mapfile -t COMPREPLY < <(compgen \"$@\" -- \"$current\")\n"
    "    [[ ${#COMPREPLY[@]} == 1 && $COMPREPLY == *= ]] && compopt -o nospace 2>/dev/null\n"
    "    return 0\n"
    "}\n\n"
    "_finegrind() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
    "    local commands options spaced runs_program values=() option= word i\n"
    "    COMPREPLY=()\n"
    "    if [[ $current == = ]]; then\n"
    "        option=$previous current=\n"
    "    elif [[ $previous == = ]]; then\n"
    "        option=${COMP_WORDS[COMP_CWORD-2]}\n"
    "    fi\n"
    "    _finegrind_tables \"${COMP_WORDS[1]}\" \"${option:-$previous}\"\n"
    "    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then\n"
    "        _finegrind_reply -W \"$commands help --help --version\"\n"
    "        return\n"
    "    fi\n"
    "    for ((i = 2; runs_program && i < COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        if [[ $word == [=:] || ($spaced == *\" $word \"* && ${COMP_WORDS[i+1]} != =) ]]; "
    "then\n"
    "            ((++i))\n"
    "        elif [[ $word != -* ]]; then\n"
    "            if declare -F _command_offset >/dev/null; then _command_offset $i\n"
    "            else _finegrind_reply -f; fi\n"
    "            return\n"
    "        fi\n"
    "    done\n"
    "    if [[ $option || $spaced == *\" $previous \"* ]]; then\n"
    "        ((${#values[@]} == 0)) || _finegrind_reply \"${values[@]}\"\n"
    "    elif [[ $current == -* ]]; then\n"
    "        _finegrind_reply -W \"$options\"\n"
    "    elif ((runs_program)); then\n"
    "        _finegrind_reply -c\n"
    "    else\n"
    "        _finegrind_reply -f\n"
    "    fi\n"
    "}\n\n"
    "complete -F _finegrind finegrind\n";

void completion_write_bash(const struct command *const *commands, FILE *out)
{
    fputs("# bash completion for finegrind, generated from its option tables.\n\n"
          "# Takes a command and an option. `spaced` lists the options whose value may be the next "
          "word.\n"
          "_finegrind_tables() {\n    commands='",
          out);
    for (const struct command *const *command = commands; *command; command++)
        if (!(*command)->is_link)
            fprintf(out, "%s ", (*command)->name);
    fputs("'\n    case $1 in\n", out);
    for (; *commands; commands++) {
        const struct command *command = *commands;
        if (command->is_link)
            continue;
        fprintf(out, "    %s)\n        runs_program=%d\n        options='--help", command->name,
                command->runs_program);
        for_each_option(command, out, put_bash_name);
        fputs("'\n        spaced=' ", out);
        for_each_option(command, out, put_bash_spaced);
        fputs("'\n        case $2 in\n", out);
        for_each_option(command, out, put_bash_value);
        fputs("        esac\n        ;;\n", out);
    }
    fprintf(out, "    esac\n}\n\n%s", bash_driver);
}

/* For the inside of single quotes, in a specification of _arguments or _describe. */
static void put_zsh_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
}

static void put_zsh_form(FILE *out, const struct command_option *option, bool is_short)
{
    enum value_kind kind = value_kind(option);
    if (is_short)
        fprintf(out, "            '*-%c%s[", option->letter, kind == VALUE_NONE ? "" : "+");
    else
        fprintf(out, "            '*--%s%s[", option->name,
                kind == VALUE_NONE  ? ""
                : is_switch(option) ? "=-"
                                    : "=");
    put_zsh_text(out, option->help);
    fputc(']', out);
    if (kind == VALUE_WORDS) {
        fputs(":value:(", out);
        put_words(out, option);
        fputc(')', out);
    } else if (kind != VALUE_NONE) {
        fputc(':', out);
        put_zsh_text(out, option->value);
        fputs(kind == VALUE_FILE ? ":_files" : kind == VALUE_FOLDER ? ":_files -/" : ": ", out);
    }
    fputs("' \\\n", out);
}

static void put_zsh_option(FILE *out, const struct command_option *option)
{
    put_zsh_form(out, option, false);
    if (option->letter)
        put_zsh_form(out, option, true);
}

void completion_write_zsh(const struct command *const *commands, FILE *out)
{
    fputs("#compdef finegrind\n# Generated from finegrind's option tables.\n\n"
          "local -a subcommands=(\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        if (!(*command)->is_link) {
            fprintf(out, "    '%s:", (*command)->name);
            put_zsh_text(out, (*command)->summary);
            fputs("'\n", out);
        }
    fputs(")\nif (( CURRENT == 2 )) || [[ $words[2] == help ]]; then\n"
          "    _describe command subcommands\n    return\nfi\n"
          "shift words\n(( CURRENT-- ))\ncase $words[1] in\n",
          out);
    for (; *commands; commands++) {
        const struct command *command = *commands;
        if (command->is_link)
            continue;
        fprintf(out, "    %s)\n        _arguments -S \\\n", command->name);
        fputs("            '--help[show the options and examples]' \\\n", out);
        for_each_option(command, out, put_zsh_option);
        fprintf(out, "            %s\n        ;;\n",
                command->runs_program ? "'(-)1:program:_command_names -e' '*::argument:_normal'"
                                      : "'*:file:_files'");
    }
    fputs("esac\n", out);
}
