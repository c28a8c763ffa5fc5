#include "naming/debian_package.h"

#include "base/hash_index.h"
#include "base/memory.h"
#include "base/vector.h"
#include "symbols/table_cache.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILE_LISTS "/var/lib/dpkg/info"

static const char *without_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* A list is PACKAGE.list or PACKAGE:ARCH.list. Cross libraries have no debug packages. */
static bool may_hold(const char *list, const char *path)
{
    if (!strstr(list, ".list") || strstr(list, "-cross."))
        return false;
    const char *file = without_prefix(basename(path), "lib");
    size_t stem = strcspn(file, ".-_");
    return strncasecmp(without_prefix(list, "lib"), file, stem < 3 ? stem : 3) == 0 ||
           fnmatch("@(libc6|zlib1g|coreutils|util-linux)[:.]*", list, FNM_EXTMATCH) == 0;
}

/* The lists say /lib and /bin where the kernel says /usr/lib and /usr/bin. */
static bool holds(const char *list, const char *path)
{
    char *list_path = memory_format(FILE_LISTS "/%s", list);
    FILE *stream = fopen(list_path, "re");
    free(list_path);
    if (!stream)
        return false;
    bool found = false;
    char *line = NULL;
    for (size_t capacity = 0; !found && getline(&line, &capacity, stream) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        found = strcmp(without_prefix(line, "/usr"), without_prefix(path, "/usr")) == 0;
    }
    free(line);
    fclose(stream);
    return found;
}

static char *look_up(const char *path)
{
    DIR *folder = opendir(FILE_LISTS);
    if (!folder)
        return NULL;
    char *package = NULL;
    for (struct dirent *entry; !package && (entry = readdir(folder));) {
        char *list = entry->d_name;
        if (!may_hold(list, path) || !holds(list, path))
            continue;
        const char *end = strchr(list, ':') ? strchr(list, ':') : strrchr(list, '.');
        bool is_libc = strncmp(list, "libc6:", strlen("libc6:")) == 0;
        package = memory_format("%.*s-%s", (int)(end - list), list, is_libc ? "dbg" : "dbgsym");
    }
    closedir(folder);
    return package;
}

/* To search the lists takes as long as to record a short program. */
static char *recall(const char *path)
{
    struct table_cache *cache = table_cache_open_for("packages", FILE_LISTS);
    uint64_t key = hash_bytes(path, strlen(path));
    const char *package = table_cache_find(cache, key).iov_base;
    char padded[NAME_MAX + 1] = "";
    if (!package) {
        char *found = look_up(path);
        snprintf(padded, sizeof padded, "%s", found ? found : "");
        free(found);
        table_cache_add(cache, key, padded, sizeof padded);
        table_cache_save(cache);
        package = padded;
    }
    char *copy = *package ? memory_copy_text(package) : NULL;
    table_cache_close(cache);
    return copy;
}

struct answer {
    char *path, *package;
};

const char *debian_debug_package(const char *path)
{
    static VECTOR(struct answer) answers; /* each of a run's parts asks again */
    size_t i = 0;
    while (i < answers.count && strcmp(answers.items[i].path, path) != 0)
        i++;
    if (i == answers.count)
        VECTOR_PUSH(&answers, (struct answer){memory_copy_text(path), recall(path)});
    return answers.items[i].package;
}
