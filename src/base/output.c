#include "base/output.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(struct error *error, const char *name, int cause)
{
    const char *cure = "choose another output path";
    if (cause == ENOSPC || cause == EDQUOT)
        cure = "free some space or write to another disk";
    else if (cause == ENOENT)
        cure = "create its folder first";
    else if (cause == EFBIG)
        cure = "raise `ulimit -f`";
    else if (cause == EPIPE)
        cure = "its reader has gone";
    return error_set(error, "cannot write %s: %s; %s", name, strerror(cause), cure);
}

static bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

/* A path such as /dev/stdout may lead to a regular file, which its opener expects to stay put. */
static bool is_written_in_place(const char *path, const struct stat *status)
{
    static const char *const descriptors[] = {"/dev/std", "/dev/fd/", "/proc/self/fd/", NULL};
    return starts_with_any(path, descriptors) || !S_ISREG(status->st_mode);
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return is_standard_output(path) ||
           (stat(path, &status) == 0 && is_written_in_place(path, &status));
}

static int folder_length(const char *path)
{
    return (int)(path_suffix(path, 1) - path);
}

/* Renaming onto a symbolic link would replace the link. Its target need not exist yet. */
static char *resolve(const char *path)
{
    char *resolved = memory_copy_text(path);
    char link[PATH_MAX];
    for (int step = 0; step < MAXSYMLINKS; step++) {
        ssize_t length = readlink(resolved, link, sizeof link);
        if (length <= 0)
            break;
        char *next = memory_format("%.*s%.*s", link[0] == '/' ? 0 : folder_length(resolved),
                                   resolved, (int)length, link);
        free(resolved);
        resolved = next;
    }
    return resolved;
}

bool output_check(const char *path, struct error *error)
{
    if (is_standard_output(path))
        return true;
    if (!*path)
        return error_set(error, "the output path is empty; name a file");
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return fail(error, path, EISDIR);
        if (access(path, W_OK) != 0)
            return fail(error, path, errno);
        if (is_written_in_place(path, &status))
            return true;
    } else if (errno != ENOENT) {
        return fail(error, path, errno);
    }
    char *target = resolve(path);
    char *folder = memory_format("%.*s.", folder_length(target), target);
    int cause = access(folder, W_OK | X_OK) == 0 ? 0 : errno;
    free(folder);
    free(target);
    return !cause || fail(error, path, cause);
}

static void release(struct output *output)
{
    free(output->name);
    free(output->target);
    free(output->temporary);
    *output = (struct output){0};
}

static FILE *open_temporary(struct output *output)
{
    for (unsigned attempt = 0;; attempt++) {
        free(output->temporary);
        output->temporary = memory_format("%.*s.finegrind-%d-%u.tmp", folder_length(output->target),
                                          output->target, getpid(), attempt);
        FILE *stream = fopen(output->temporary, "wxe");
        if (stream || errno != EEXIST)
            return stream;
    }
}

static bool finish_opening(struct output *output, struct error *error)
{
    if (!output->stream) {
        fail(error, output->name, errno);
        release(output);
        return false;
    }
    /* Past the file size limit, a write must fail instead of ending the program. */
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    *output = (struct output){0};
    if (is_standard_output(path)) {
        output->name = memory_copy_text("standard output");
        output->stream = stdout;
        return true;
    }
    if (!output_check(path, error))
        return false;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && is_written_in_place(path, &status))
        return output_append(output, path, error);
    output->name = memory_copy_text(path);
    output->target = resolve(path);
    output->stream = open_temporary(output);
    if (output->stream && exists)
        fchmod(fileno(output->stream), status.st_mode & 0777);
    return finish_opening(output, error);
}

bool output_append(struct output *output, const char *path, struct error *error)
{
    *output = (struct output){.name = memory_copy_text(path)};
    output->stream = fopen(path, "ae");
    return finish_opening(output, error);
}

bool output_commit(struct output *output, struct error *error)
{
    int cause = 0;
    if (fflush(output->stream) != 0 || ferror(output->stream))
        cause = errno ? errno : EIO;
    clearerr(output->stream); /* so that nobody reports it again */
    if (output->stream != stdout && fclose(output->stream) != 0 && !cause)
        cause = errno;
    output->stream = NULL;
    if (!cause && output->temporary && rename(output->temporary, output->target) != 0)
        cause = errno;
    if (cause) {
        fail(error, output->name, cause);
        output_abandon(output);
        return false;
    }
    release(output);
    return true;
}

void output_abandon(struct output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    release(output);
}
