#include "base/path.h"

#include "base/memory.h"

#include <string.h>
#include <sys/stat.h>

const char *path_suffix(const char *path, size_t components)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if ((at[-1] == '/' || at[-1] == '\\') && --components == 0)
            return at;
    return path;
}

char *path_tidy(const char *path)
{
    char *tidy = memory_zeroed(strlen(path) + 2, 1);
    char *end = tidy;
    while (*(path += strspn(path, "/\\"))) {
        size_t length = strcspn(path, "/\\");
        if (length == 2 && memcmp(path, "..", 2) == 0) {
            end = end > tidy ? memrchr(tidy, '/', (size_t)(end - tidy)) : tidy;
        } else if (length != 1 || *path != '.') {
            *end++ = '/';
            end = mempcpy(end, path, length);
        }
        path += length;
    }
    *end = '\0';
    return tidy;
}

size_t path_shared_components(const char *a, const char *b)
{
    size_t count = 0;
    for (const char *previous = NULL;; count++) {
        const char *suffix = path_suffix(a, count + 1);
        if (suffix == previous || strcmp(suffix, path_suffix(b, count + 1)) != 0)
            return count;
        previous = suffix;
    }
}

bool path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
