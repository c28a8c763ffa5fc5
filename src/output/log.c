#include "output/log.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int log_copy_descriptor(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int log_move_descriptor(int descriptor)
{
    if (descriptor < 0)
        return -1;
    int copy = log_copy_descriptor(descriptor);
    close(descriptor);
    return copy;
}

static int open_nowhere(void)
{
    return log_move_descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC));
}

static int open_file(const char *pattern, struct output_name_values values, struct error *error)
{
    char *path = output_name_expand(pattern, values, error);
    if (!path)
        return -1;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        error_set(error, "cannot write the log %s: %s; give --log-file another path", path,
                  strerror(errno));
    free(path);
    return log_move_descriptor(descriptor);
}

static int open_socket(const char *place, struct error *error)
{
#ifdef FINEGRIND_BOARD
    /* A static program cannot have getaddrinfo. */
    error_set(error, "--log-socket=%s is not in the build for boards; use --log-file", place);
    return -1;
#else
    const char *colon = strrchr(place, ':');
    char *host = memory_format("%.*s", colon ? (int)(colon - place) : (int)strlen(place), place);
    struct addrinfo *address;
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                             .ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(host, colon ? colon + 1 : "1500", &hints, &address);
    free(host);
    if (failure) {
        error_set(error, "--log-socket=%s: give a numeric ADDRESS:PORT", place);
        return -1;
    }
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0 || connect(descriptor, address->ai_addr, address->ai_addrlen) != 0) {
        error_set(error, "--log-socket=%s: %s; start the listener first", place, strerror(errno));
        close(descriptor);
        descriptor = -1;
    }
    freeaddrinfo(address);
    return log_move_descriptor(descriptor);
#endif
}

static int open_descriptor(int wanted, struct error *error)
{
    int descriptor = log_copy_descriptor(wanted);
    if (descriptor >= 0)
        return descriptor;
    if (wanted < 0 || wanted == STDERR_FILENO)
        return open_nowhere();
    error_set(error, "--log-fd=%d: that descriptor is not open; redirect it, as in %d>FILE", wanted,
              wanted);
    return -1;
}

static bool attach(struct log *log, int descriptor)
{
    log->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (log->stream)
        setvbuf(log->stream, NULL, _IOFBF, BUFSIZ);
    return log->stream != NULL;
}

bool log_open(struct log *log, const struct record_options *options,
              struct output_name_values values, struct error *error)
{
    *log = (struct log){.options = options, .pid = values.pid};
    clock_gettime(CLOCK_MONOTONIC, &log->start);
    error_set(error, "cannot open the log for writing; choose another with --log-file");
    if (options->log_file)
        return attach(log, open_file(options->log_file, values, error));
    if (options->log_socket)
        return attach(log, open_socket(options->log_socket, error));
    return attach(log, open_descriptor(options->log_fd, error));
}

void log_copy(struct log *log, const struct log *source, pid_t pid)
{
    *log = (struct log){.options = source->options, .pid = pid, .start = source->start};
    if (!attach(log, log_copy_descriptor(fileno(source->stream))))
        log->stream = stderr;
}

void log_restart(struct log *log)
{
    if (ftruncate(fileno(log->stream), 0) != 0)
        log_blank(log);
}

void log_close(struct log *log)
{
    if (log->stream && log->stream != stderr)
        fclose(log->stream);
    log->stream = NULL;
}

static void print_time_stamp(struct log *log)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long ms =
        (now.tv_sec - log->start.tv_sec) * 1000 + (now.tv_nsec - log->start.tv_nsec) / 1000000;
    fprintf(log->stream, "%02ld:%02ld:%02ld:%02ld.%03ld ", ms / 86400000, ms / 3600000 % 24,
            ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
}

/* `mark` is Valgrind's: "==" for the user, "--" for a warning, "**" for the client. */
static void start_line(struct log *log, const char *mark)
{
    if (log->in_client_line)
        fputc('\n', log->stream);
    log->in_client_line = false;
    bool plain = log->options->compat_mode == COMPAT_NONE && mark[0] != '*';
    fputs(plain ? "finegrind: " : mark, log->stream);
    if (log->options->time_stamps)
        print_time_stamp(log);
    if (!plain)
        fprintf(log->stream, "%d%s ", (int)log->pid, mark);
}

static void write_line(struct log *log, const char *mark, const char *lead, const char *text)
{
    start_line(log, mark);
    fputs(lead, log->stream);
    log->options->write_text(log->stream, text);
    fputc('\n', log->stream);
}

void log_line(struct log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    write_line(log, "==", "", text);
    free(text);
}

void log_blank(struct log *log)
{
    write_line(log, "==", "", "");
}

void log_warning(struct log *log, const char *text)
{
    write_line(log, "--", "warning: ", text);
}

void log_client_text(struct log *log, const char *text)
{
    /* The program could write these bytes to the terminal itself, so they are not escaped. */
    for (; *text; text++) {
        if (!log->in_client_line)
            start_line(log, "**");
        fputc(*text, log->stream);
        log->in_client_line = *text != '\n';
    }
}

void log_flush(struct log *log)
{
    fflush(log->stream);
}
