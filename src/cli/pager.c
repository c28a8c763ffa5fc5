#include "cli/pager.h"

#include "base/memory.h"
#include "base/vector.h"
#include "cli/commands.h"
#include "process/find_program.h"
#include "report/text.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Output is held until it either ends or outgrows the screen. */
static struct {
    const char *command;
    FILE *out, *errors; /* as they were */
    FILE *pipe;
    VECTOR(char) held;
    size_t shown; /* bytes of `held`: messages from before any output, which need not wait */
    size_t lines, height;
} pager;

static bool is_installed(const char *program)
{
    int status = 0;
    struct error error;
    char *path = find_program(program, &status, &error);
    bool found = path != NULL;
    free(path);
    return found;
}

/* NULL for none. */
static const char *choose_command(void)
{
    const char *chosen = getenv("FINEGRIND_PAGER") ? getenv("FINEGRIND_PAGER") : getenv("PAGER");
    if (chosen)
        return *chosen && strcmp(chosen, "cat") != 0 ? chosen : NULL;
    return is_installed("less") ? "less" : is_installed("more") ? "more" : NULL;
}

static void open_pipe(void)
{
    /* As git has them: keep colours, and leave the text on the screen. */
    setenv("LESS", "FRX", false);
    setenv("LV", "-c", false);
    setenv("LESSCHARSET", "utf-8", false);
    pager.pipe = popen(pager.command, "we"); /* NOLINT(cert-env33-c): it is the user's command */
    if (!pager.pipe) {
        pager.height = SIZE_MAX;
        return;
    }
    /* Ctrl-C is the pager's now, and the shell must not return under it. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    fwrite(pager.held.items, 1, pager.held.count, pager.pipe);
    VECTOR_FREE(&pager.held);
}

static ssize_t take(void *original, const char *bytes, size_t length)
{
    if (pager.pipe) {
        if (!ferror(pager.pipe))
            fwrite(bytes, 1, length, pager.pipe);
        return (ssize_t)length;
    }
    if (original == pager.errors && pager.shown == pager.held.count)
        pager.shown += fwrite(bytes, 1, length, pager.errors);
    VECTOR_RESERVE(&pager.held, length);
    memcpy(pager.held.items + pager.held.count, bytes, length);
    pager.held.count += length;
    for (size_t i = 0; original == pager.out && i < length; i++)
        pager.lines += bytes[i] == '\n';
    if (pager.lines >= pager.height)
        open_pipe();
    return (ssize_t)length;
}

static void finish(void)
{
    fflush(stdout);
    stdout = pager.out;
    stderr = pager.errors;
    if (!pager.pipe) {
        if (pager.held.count > pager.shown)
            fwrite(pager.held.items + pager.shown, 1, pager.held.count - pager.shown, stdout);
        VECTOR_FREE(&pager.held);
        return;
    }
    fflush(pager.pipe);
    int status = pclose(pager.pipe);
    if (WIFEXITED(status) &&
        (WEXITSTATUS(status) == STATUS_NOT_FOUND || WEXITSTATUS(status) == STATUS_CANNOT_RUN))
        _exit(command_fail("cannot run the pager '%s'; change PAGER, or give --no-pager",
                           pager.command));
}

static FILE *stream_in_place_of(FILE *original)
{
    return memory_checked(fopencookie(original, "w", (cookie_io_functions_t){.write = take}));
}

void pager_start(void)
{
    const char *kind = getenv("TERM");
    if (pager.command || !isatty(STDOUT_FILENO) || !kind || strcmp(kind, "dumb") == 0)
        return;
    pager.command = choose_command();
    if (!pager.command)
        return;
    pager.height = terminal_open(stdout, COLOR_NEVER).height;
    pager.out = stdout;
    pager.errors = stderr;
    stdout = stream_in_place_of(stdout);
    if (isatty(STDERR_FILENO)) {
        stderr = stream_in_place_of(stderr);
        setvbuf(stderr, NULL, _IONBF, 0);
    }
    atexit(finish);
}
