#include "cli/commands.h"

#include "report/text.h"

#include <errno.h>
#include <stdarg.h>

__attribute__((format(printf, 1, 0))) static void print_message(const char *format,
                                                                va_list arguments)
{
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout);
    text_print(stderr, "%s: %s", program_invocation_short_name, message);
    fputc('\n', stderr);
}

void command_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

int command_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    return STATUS_BAD_INPUT;
}

int command_misused(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    /* Standard error is the profiled program's too, so one line must do. */
    if (!command->runs_program)
        fprintf(stderr, "Try '%s%s --help'.\n", command->is_link ? "" : "finegrind ",
                command->name);
    return STATUS_BAD_USAGE;
}
