#include "analysis/sources.h"

#include "base/memory.h"
#include "base/path.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_SOURCE_MIB 64

/* The best file so far, and how many trailing components it shares with the wanted path. */
struct candidate {
    const char *path, *rival;
    size_t shared;
};

static bool exists(const char *path)
{
    return access(path, F_OK) == 0 || errno == EACCES;
}

static int compare_base_names(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    int order = strcmp(path_suffix(a, 1), path_suffix(b, 1));
    return order ? order : strcmp(a, b);
}

static void index_folders(struct source_finder *finder)
{
    finder->indexed = true;
    for (size_t i = 0; i < finder->folder_count; i++) {
        char *roots[] = {(char *)finder->folders[i], NULL};
        FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
        for (FTSENT *entry; walk && (entry = fts_read(walk));) {
            if (entry->fts_info == FTS_D && strcmp(entry->fts_name, ".git") == 0)
                fts_set(walk, entry, FTS_SKIP);
            else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL ||
                     entry->fts_info == FTS_NSOK)
                VECTOR_PUSH(&finder->files,
                            arena_copy_text(&finder->arena, entry->fts_path, entry->fts_pathlen));
        }
        if (walk)
            fts_close(walk);
    }
    if (finder->files.count > 0)
        qsort(finder->files.items, finder->files.count, sizeof(char *), compare_base_names);
}

static struct candidate search_folders(struct source_finder *finder, const char *path)
{
    if (!finder->indexed)
        index_folders(finder);
    const char *base = path_suffix(path, 1);
    const char **files = finder->files.items;
    size_t low = 0;
    for (size_t high = finder->files.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(path_suffix(files[middle], 1), base) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct candidate best = {0};
    for (; low < finder->files.count && strcmp(path_suffix(files[low], 1), base) == 0; low++) {
        size_t shared = path_shared_components(files[low], path);
        if (shared > best.shared)
            best = (struct candidate){files[low], NULL, shared};
        else if (shared == best.shared && !path_same_file(files[low], best.path))
            best.rival = files[low];
    }
    return best;
}

static char *apply_path_maps(const struct source_finder *finder, const char *path)
{
    for (size_t i = 0; i < finder->path_map_count; i++) {
        const char *map = finder->path_maps[i];
        size_t length = strcspn(map, "=");
        if (!map[length] || strncmp(path, map, length) != 0)
            continue;
        const char *target = map[length + 1] ? map + length + 1 : ".";
        const char *rest = path + length;
        bool lacks_slash = (length == 0 || map[length - 1] == '/') &&
                           target[strlen(target) - 1] != '/' && *rest != '/';
        char *mapped = memory_format("%s%s%s", target, lacks_slash ? "/" : "", rest);
        if (exists(mapped))
            return mapped;
        free(mapped);
    }
    return NULL;
}

static char *locate(struct source_finder *finder, const char *path, struct error *error)
{
    char *found = apply_path_maps(finder, path);
    if (found || exists(path))
        return found ? found : memory_copy_text(path);

    char *tidy = path_tidy(path);
    struct candidate best = search_folders(finder, tidy);
    for (const char *slash = strchr(tidy, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (!exists(slash + 1))
            continue;
        size_t shared = path_shared_components(slash + 1, tidy);
        if (shared > best.shared)
            best = (struct candidate){slash + 1, NULL, shared};
        break;
    }
    if (best.rival)
        error_set(error, "%s could be %s or %s; choose with --path-map=OLD=NEW", path, best.path,
                  best.rival);
    else if (best.path)
        found = memory_copy_text(best.path);
    else
        error_set(error,
                  "%s was not found; name its folder with --source-dir=DIR or --path-map=OLD=NEW",
                  path);
    free(tidy);
    return found;
}

static bool read_text(struct source_file *file, time_t profile_time, struct error *error)
{
    /* Checked before opening, because opening a device or a pipe can have effects of its own. */
    struct stat status;
    if (stat(file->path, &status) != 0)
        return error_set(error, "cannot read %s: %s", file->path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file", file->path);
    if (status.st_size > (off_t)LARGEST_SOURCE_MIB << 20)
        return error_set(error, "%s is larger than %d MiB", file->path, LARGEST_SOURCE_MIB);
    FILE *stream = fopen(file->path, "re");
    if (!stream)
        return error_set(error, "cannot read %s: %s", file->path, strerror(errno));
    file->text = memory_zeroed((size_t)status.st_size + 1, 1);
    file->length = fread(file->text, 1, (size_t)status.st_size, stream);
    int failure = ferror(stream) ? errno : 0;
    fclose(stream);
    if (failure)
        return error_set(error, "cannot read %s: %s", file->path, strerror(failure));
    if (memchr(file->text, '\0', file->length))
        return error_set(error, "%s is not a text file", file->path);
    if (strncmp(file->text, "\xef\xbb\xbf", 3) == 0) {
        file->length -= 3;
        memmove(file->text, file->text + 3, file->length + 1);
    }
    file->stale = profile_time && status.st_mtime > profile_time;
    return true;
}

static bool load(struct source_file *file, time_t profile_time, struct error *error)
{
    if (!file->path || !read_text(file, profile_time, error)) {
        source_close(file);
        return false;
    }
    for (size_t start = 0; start < file->length; start += strcspn(file->text + start, "\n") + 1)
        VECTOR_PUSH(&file->line_starts, start);
    return true;
}

bool source_open_given(struct source_finder *finder, const char *path, const char *given,
                       struct source_file *file, struct error *error)
{
    if (!given || exists(path) || !exists(given))
        return source_open(finder, path, file, error);
    *file = (struct source_file){.path = memory_copy_text(given)};
    return load(file, finder->profile_time, error);
}

bool source_open(struct source_finder *finder, const char *path, struct source_file *file,
                 struct error *error)
{
    *file = (struct source_file){0};
    if (!*path || strcmp(path, "???") == 0)
        return error_set(error, "this code has no debug information; build it with -g");
    file->path = locate(finder, path, error);
    return load(file, finder->profile_time, error);
}

const char *source_line(const struct source_file *file, uint32_t line, size_t *length)
{
    if (line == 0 || line > file->line_starts.count)
        return NULL;
    const char *text = file->text + file->line_starts.items[line - 1];
    *length = strcspn(text, "\n");
    *length -= *length > 0 && text[*length - 1] == '\r';
    return text;
}

void source_close(struct source_file *file)
{
    free(file->path);
    free(file->text);
    VECTOR_FREE(&file->line_starts);
    *file = (struct source_file){0};
}

void source_finder_free(struct source_finder *finder)
{
    arena_free(&finder->arena);
    VECTOR_FREE(&finder->files);
}
