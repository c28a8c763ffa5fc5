/* Picks the command: by the name that the program was started under, else by the first argument. */
#include "cli/commands.h"
#include "cli/manuals.h"
#include "cli/pager.h"

#include <errno.h>
#include <string.h>

/* In the order of the help text. */
/* clang-format off */
static const struct command *const commands[] = {
#ifndef FINEGRIND_NO_RECORD
    &record_command,
    &valgrind_command,
#endif
    &callgrind_control_command,
    &sample_command,
    &control_command,
    &report_command,
    &calls_command,
    &tree_command,
    &annotate_command,
    &diff_command,
    &browse_command,
    &merge_command,
    &convert_command,
    &symbolize_command,
#ifndef FINEGRIND_BOARD
    &view_command,
#endif
    &callgrind_annotate_command,
    &cg_annotate_command,
    &cg_diff_command,
    &cg_merge_command,
    NULL,
};
/* clang-format on */

static const struct command *find_command(const char *name, bool is_link)
{
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->is_link == is_link && strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static void print_overview(FILE *out)
{
    fputs("Usage: finegrind COMMAND [OPTION]... [ARGUMENT]...\n\n"
          "Profiles Linux programs, and reads the profiles of Valgrind, perf and others.\n\n"
          "Commands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        if (!(*command)->is_link)
            fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
    fputs("\nTo start:\n"
#ifdef FINEGRIND_NO_RECORD
          "  finegrind sample ./program   see where the program spends its time\n"
#else
          "  finegrind record ./program   count what the program does\n"
#endif
          "  finegrind report             list its costliest functions\n\n"
          "'finegrind COMMAND --help' gives a command's options and examples.\n",
          out);
}

static int refuse_unknown(const char *name)
{
    if (strchr(name, '/') || strncmp(name, "--tool=", strlen("--tool=")) == 0)
        command_note("'%s' is no command; profile with 'finegrind record PROGRAM' or 'finegrind "
                     "sample PROGRAM', and read with 'finegrind report FILE'",
                     name);
    else
        command_note("unknown command '%s'; 'finegrind --help' lists the commands", name);
    return STATUS_BAD_USAGE;
}

static int dispatch(int argc, char **argv)
{
    const struct command *link = find_command(program_invocation_short_name, true);
    if (link)
        return link->run(argc, argv);
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_BAD_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("finegrind " FINEGRIND_VERSION);
        return STATUS_OK;
    }
    if (argc == 3 && strcmp(argv[1], "--write-manuals") == 0) /* a step of the build */
        return manuals_write(commands, argv[2]);
    bool wants_help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
                      strcmp(argv[1], "-h") == 0;
    if (wants_help && argc == 2) {
        print_overview(stdout);
        return STATUS_OK;
    }
    const char *name = argv[wants_help ? 2 : 1];
    const struct command *command = find_command(name, false);
#ifdef FINEGRIND_BOARD
    if (!command && (strcmp(name, "record") == 0 || strcmp(name, "view") == 0)) {
        command_note("this build is for boards, and has no '%s'; use 'sample' and 'report' here, "
                     "or run it on an x86-64 workstation",
                     name);
        return STATUS_BAD_USAGE;
    }
#endif
    if (!command)
        return refuse_unknown(name);
    if (!wants_help)
        return command->run(argc - 1, argv + 1);
    pager_start();
    options_print_help(command, stdout);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
