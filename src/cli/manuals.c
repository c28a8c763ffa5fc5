#include "cli/manuals.h"

#include "base/memory.h"
#include "base/output.h"
#include "cli/commands.h"

#include <string.h>

/* Writes text so that roff takes none of it for a request or an escape, and keeps its hyphens. */
static void put_text(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\n') {
            fputs("\n.sp\n", out);
            i += strspn(text + i, "\n") - 1;
        } else if (text[i] == '.' && (i == 0 || text[i - 1] == '\n')) {
            fputs("\\&.", out);
        } else {
            static const char special[] = "\\-'`~^";
            static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ti", "\\(ha"};
            const char *found = strchr(special, text[i]);
            if (found)
                fputs(escapes[found - special], out);
            else
                fputc(text[i], out);
        }
    }
}

static void put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_text(out, text, strlen(text));
    fputs(after, out);
}

static void put_title(FILE *out, const char *name, const char *summary)
{
    fprintf(out, ".TH \"%s\" 1 \"\" \"finegrind " FINEGRIND_VERSION "\" \"finegrind manual\"\n",
            name);
    fprintf(out, ".nh\n.ad l\n.SH NAME\n%s", name);
    put(out, " \\- ", summary, "\n");
}

static void put_synopsis(FILE *out, const struct command *command)
{
    fputs(".SH SYNOPSIS\n", out);
    for (const char *form = command->usage; *form;) {
        size_t length = strcspn(form, "\n");
        fprintf(out, "\\fB%s%s\\fR ", command->is_link ? "" : "finegrind ", command->name);
        put_text(out, form, length);
        form += length + (form[length] == '\n');
        fputs(*form ? "\n.br\n" : "\n", out);
    }
}

static void put_options(FILE *out, const struct command *command)
{
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        if (group == command->groups)
            fputs(".SH OPTIONS\n", out);
        if (group->title)
            put(out, ".SS ", group->title, "\n");
        for (const struct command_option *option = group->options; option->name; option++) {
            if (!option->help)
                continue;
            fputs(".TP\n", out);
            if (option->letter)
                fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
            put(out, "\\fB\\-\\-", option->name, "\\fR");
            if (option_value_is_optional(option))
                put(out, "[=\\fI", option->value + 1, "\\fR");
            else if (option->value)
                put(out, "=\\fI", option->value, "\\fR");
            put(out, "\n", option->help, "\n");
        }
    }
}

static void write_command_page(const struct command *const *entry, FILE *out)
{
    const struct command *command = *entry;
    char *name = memory_format("finegrind-%s", command->name);
    put_title(out, name, command->summary);
    free(name);
    put_synopsis(out, command);
    put(out, ".SH DESCRIPTION\n", command->description ? command->description : command->summary,
        "\n");
    put_options(out, command);
    if (command->examples)
        fputs(".SH EXAMPLES\n", out);
    for (const struct command_example *example = command->examples; example && example->line;
         example++) {
        put(out, ".TP\n\\fB", example->line, "\\fR\n");
        put(out, "", example->purpose, "\n");
    }
    fputs(".SH SEE ALSO\n.BR finegrind (1)\n", out);
}

static void put_command_list(FILE *out, const struct command *const *commands, bool links)
{
    for (; *commands; commands++)
        if ((*commands)->is_link == links) {
            fprintf(out, ".TP\n.BR finegrind\\-%s (1)\n", (*commands)->name);
            put(out, "", (*commands)->summary, "\n");
        }
}

static void write_overview_page(const struct command *const *commands, FILE *out)
{
    put_title(out, "finegrind", "profile Linux programs, and read their profiles");
    fputs(".SH SYNOPSIS\n\\fBfinegrind\\fR COMMAND [OPTION]... [ARGUMENT]...\n"
          ".br\n\\fBfinegrind \\-\\-version\\fR\n"
          ".SH DESCRIPTION\n"
          "finegrind counts every instruction and call of an unmodified program, or samples its\n"
          "time, and shows the result. It reads the profiles of Callgrind, Cachegrind, Massif,\n"
          "gprof, perf, pprof and V8, and folded stacks.\n"
          "To start, run \\fBfinegrind record ./program\\fR and then \\fBfinegrind report\\fR.\n"
          ".SH COMMANDS\n",
          out);
    put_command_list(out, commands, false);
    fputs(".SH IN VALGRIND'S PLACE\n"
          "With \\fIPREFIX/libexec/finegrind/compat\\fR first on PATH, scripts that call these\n"
          "programs get finegrind:\n",
          out);
    put_command_list(out, commands, true);
    fputs(
        ".SH EXIT STATUS\n"
        "\\fBrecord\\fR and \\fBsample\\fR give the status of the program. Other commands give 0,\n"
        "1 for bad input or 2 for bad usage; \\fBdiff \\-\\-fail\\-above\\fR gives 3 when the "
        "cost\n"
        "grew by more.\n"
        ".SH SEE ALSO\nThe manual in \\fIPREFIX/share/doc/finegrind/docs\\fR.\n",
        out);
}

static bool write_file(char *path, void (*write)(const struct command *const *, FILE *),
                       const struct command *const *commands, struct error *error)
{
    struct output output;
    bool opened = output_open(&output, path, error);
    free(path);
    if (opened)
        write(commands, output.stream);
    return opened && output_commit(&output, error);
}

int manuals_write(const struct command *const *commands, const char *folder)
{
    struct error error;
    bool written = write_file(memory_format("%s/man1/finegrind.1", folder), write_overview_page,
                              commands, &error) &&
                   write_file(memory_format("%s/bash/finegrind", folder), completion_write_bash,
                              commands, &error) &&
                   write_file(memory_format("%s/zsh/_finegrind", folder), completion_write_zsh,
                              commands, &error);
    for (; written && *commands; commands++)
        written = write_file(memory_format("%s/man1/finegrind-%s.1", folder, (*commands)->name),
                             write_command_page, commands, &error);
    return written ? STATUS_OK : command_fail("%s", error.message);
}
