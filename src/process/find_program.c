#include "process/find_program.h"

#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int check_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return access(path, X_OK) == 0 ? 0 : errno;
}

char *find_program(const char *name, int *status, struct error *error)
{
    int failure = strchr(name, '/') ? check_program(name) : ENOENT;
    if (!failure)
        return memory_copy_text(name);
    const char *folders = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    for (const char *folder = folders; *name && !strchr(name, '/');) {
        int length = (int)strcspn(folder, ":");
        char *path = memory_format("%.*s%s%s", length, folder, length ? "/" : "./", name);
        int reason = check_program(path);
        if (!reason)
            return path;
        if (reason == EACCES && access(path, F_OK) == 0)
            failure = reason;
        free(path);
        if (!folder[length])
            break;
        folder += length + 1;
    }
    *status = failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    if (failure != ENOENT || strchr(name, '/'))
        error_set(error, "%s: %s", name, strerror(failure));
    else if (check_program(name) == 0)
        error_set(error, "%s: command not found; for the one in this folder, write ./%s", name,
                  name);
    else
        error_set(error, "%s: command not found", name);
    return NULL;
}
