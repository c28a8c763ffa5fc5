#include "analysis/sources.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/search.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DOUBT_CHANGED "differs from the file that was recorded, so its lines may not match"
#define DOUBT_NEWER "is newer than the profile; unless it is a mere copy, it may not match"
#define DOUBT_NAMESAKE "matches only by the end of its path, so it may be another file"
#define CURE_NAMESAKE "; --path-map=OLD=NEW says which"

/* A file of the profile. */
struct wanted {
    const char *path;
    uint32_t digest;
};

/* The best file so far, and how many trailing components it shares with the wanted path. */
struct candidate {
    const char *path, *rival;
    size_t shared;
    bool has_digest, is_unsure;
};

static bool exists(const char *path)
{
    return access(path, F_OK) == 0 || errno == EACCES;
}

static bool is_from_windows(const char *path)
{
    return strchr(path, '\\') || (isalpha((unsigned char)path[0]) && path[1] == ':');
}

static char *comparable(const char *path, bool ignore_case)
{
    char *tidy = path_tidy(path);
    for (char *c = tidy; ignore_case && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return tidy;
}

static size_t shared_components(const char *recorded, const char *other)
{
    bool ignore_case = is_from_windows(recorded);
    char *a = comparable(recorded, ignore_case), *b = comparable(other, ignore_case);
    size_t shared = path_shared_components(a + (*a == '/'), b + (*b == '/'));
    free(a);
    free(b);
    return shared;
}

static size_t count_components(const char *path)
{
    return shared_components(path, path);
}

static int compare_base_names(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    int order = strcasecmp(path_suffix(a, 1), path_suffix(b, 1));
    return order ? order : strcmp(a, b);
}

/* Returns how many paths have the base name of `path`, and sets the first. */
static size_t find_namesakes(const path_index *index, const char *path, size_t *first)
{
    const char *base = path_suffix(path, 1);
    *first = SEARCH_COUNT_LEADING(index->count, i,
                                  strcasecmp(path_suffix(index->items[i], 1), base) < 0);
    size_t end = *first;
    while (end < index->count && strcasecmp(path_suffix(index->items[end], 1), base) == 0)
        end++;
    return end - *first;
}

static void sort_index(path_index *index)
{
    if (index->count > 0)
        qsort((void *)index->items, index->count, sizeof(char *), compare_base_names);
}

static void index_folders(struct source_finder *finder)
{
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
    sort_index(&finder->files);
}

static void index_profile(struct source_finder *finder)
{
    const struct profile *profile = finder->profile;
    bool *is_file = memory_zeroed(profile->names.count, sizeof *is_file);
    for (size_t i = 0; i < profile->functions.count; i++)
        is_file[profile->functions.items[i].file] = true;
    for (size_t i = 0; i < profile->costs.count; i++)
        is_file[profile->costs.items[i].place.file] = true;
    for (uint32_t name = 0; name < profile->names.count; name++)
        if (is_file[name])
            VECTOR_PUSH(&finder->recorded, profile_name(profile, name));
    free(is_file);
    sort_index(&finder->recorded);
}

/* How well the profile's other files of that name fit `found`. */
static size_t best_other_fit(const struct source_finder *finder, const char *path,
                             const char *found)
{
    size_t first, best = 0, whole = count_components(path);
    size_t count = find_namesakes(&finder->recorded, path, &first);
    for (size_t i = first; i < first + count; i++) {
        const char *other = finder->recorded.items[i];
        size_t shared = shared_components(other, found);
        size_t with_path = shared_components(other, path);
        /* A relative path can be another spelling of the same file. */
        if (shared > best && with_path < whole && with_path < count_components(other))
            best = shared;
    }
    return best;
}

static bool has_digest(const char *path, uint32_t digest)
{
    struct source_text text;
    struct error ignored;
    if (digest == SOURCE_NO_DIGEST || !source_text_read(path, &text, &ignored))
        return false;
    bool same = source_text_digest(&text) == digest;
    free(text.bytes);
    return same;
}

static void consider(const struct source_finder *finder, struct wanted wanted, const char *found,
                     struct candidate *best)
{
    size_t shared = shared_components(wanted.path, found);
    if (shared == 0 || (best->has_digest && shared <= best->shared))
        return;
    if (has_digest(found, wanted.digest)) {
        *best = (struct candidate){.path = found, .shared = shared, .has_digest = true};
        return;
    }
    if (best->has_digest || shared < best->shared)
        return;
    size_t others = best_other_fit(finder, wanted.path, found);
    bool by_name_alone = shared == 1 && count_components(wanted.path) > 1;
    if (others > shared)
        return;
    if (shared > best->shared)
        *best = (struct candidate){
            .path = found, .shared = shared, .is_unsure = by_name_alone || others == shared};
    else if (!path_same_file(found, best->path))
        best->rival = found;
}

/* `tidy` is the wanted path, and the result may point into it. */
static struct candidate search(struct source_finder *finder, struct wanted wanted, const char *tidy)
{
    if (!finder->indexed) {
        finder->indexed = true;
        index_folders(finder);
        index_profile(finder);
    }
    struct candidate best = {0};
    size_t first, count = find_namesakes(&finder->files, wanted.path, &first);
    for (size_t i = first; i < first + count; i++)
        consider(finder, wanted, finder->files.items[i], &best);
    const char *slash = strchr(tidy, '/');
    while (slash && !exists(slash + 1))
        slash = strchr(slash + 1, '/');
    struct candidate in_folders = best;
    if (slash)
        consider(finder, wanted, slash + 1, &best);
    /* The folders that were named win a tie with the current one. */
    return best.path == in_folders.path ? in_folders : best;
}

static char *with_slashes(const char *path)
{
    char *copy = memory_copy_text(path);
    for (char *c = copy; (c = strchr(c, '\\'));)
        *c = '/';
    return copy;
}

static char *apply_path_map(const char *given_map, const char *recorded)
{
    char *map = with_slashes(given_map), *path = with_slashes(recorded), *mapped = NULL;
    size_t length = strcspn(map, "=");
    if (map[length] &&
        (is_from_windows(recorded) ? strncasecmp : strncmp)(path, map, length) == 0) {
        const char *target = map[length + 1] ? given_map + length + 1 : ".";
        const char *rest = path + length;
        bool lacks_slash = (length == 0 || map[length - 1] == '/') &&
                           target[strlen(target) - 1] != '/' && *rest != '/';
        mapped = memory_format("%s%s%s", target, lacks_slash ? "/" : "", rest);
    }
    free(path);
    free(map);
    return mapped;
}

/* Sets the file's path and what doubt its place leaves, or the error. */
static void locate(struct source_finder *finder, struct wanted wanted, const char *given,
                   struct source_file *file, struct error *error)
{
    for (size_t i = 0; i < finder->path_map_count; i++) {
        file->path = apply_path_map(finder->path_maps[i], wanted.path);
        if (file->path && exists(file->path))
            return;
        free(file->path);
    }
    const char *known = exists(wanted.path) ? wanted.path : given && exists(given) ? given : NULL;
    if (known) {
        file->path = memory_copy_text(known);
        return;
    }
    char *tidy = path_tidy(wanted.path);
    struct candidate best = search(finder, wanted, tidy);
    file->path = best.path && !best.rival ? memory_copy_text(best.path) : NULL;
    file->doubt = best.is_unsure ? DOUBT_NAMESAKE CURE_NAMESAKE : NULL;
    if (best.rival)
        error_set(error, "%s could be %s or %s; choose with --path-map=OLD=NEW", wanted.path,
                  best.path, best.rival);
    else if (!best.path)
        error_set(error,
                  "%s was not found; name its folder with --source-dir=DIR or --path-map=OLD=NEW",
                  wanted.path);
    free(tidy);
}

static bool is_newer(const struct source_finder *finder, time_t modified)
{
    return finder->profile_time && modified > finder->profile_time;
}

static void check_version(const struct source_finder *finder, struct wanted wanted,
                          const struct source_text *text, struct source_file *file)
{
    bool is_known = wanted.digest != SOURCE_NO_DIGEST;
    file->stale =
        is_known ? source_text_digest(text) != wanted.digest : is_newer(finder, text->modified);
    if (file->stale && file->doubt)
        file->doubt =
            is_known ? DOUBT_NAMESAKE ", and " DOUBT_CHANGED : DOUBT_NAMESAKE ", and " DOUBT_NEWER;
    else if (file->stale)
        file->doubt = is_known ? DOUBT_CHANGED : DOUBT_NEWER;
}

bool source_open_given(struct source_finder *finder, const char *path, const char *given,
                       struct source_file *file, struct error *error)
{
    *file = (struct source_file){0};
    if (!*path || strcmp(path, "???") == 0)
        return error_set(error, "this code has no debug information; build it with -g");
    struct wanted wanted = {
        path, source_digest_of(finder->profile, profile_intern(finder->profile, path))};
    locate(finder, wanted, given, file, error);
    struct source_text text;
    if (!file->path || !source_text_read(file->path, &text, error)) {
        free(file->path);
        *file = (struct source_file){0};
        return false;
    }
    check_version(finder, wanted, &text, file);
    file->text = text.bytes;
    file->length = text.length;
    for (size_t start = 0; start < text.length; start += strcspn(text.bytes + start, "\n") + 1)
        VECTOR_PUSH(&file->line_starts, start);
    return true;
}

bool source_open(struct source_finder *finder, const char *path, struct source_file *file,
                 struct error *error)
{
    return source_open_given(finder, path, NULL, file, error);
}

const char *source_line(const struct source_file *file, uint32_t line, size_t *length)
{
    if (line == 0 || line > file->line_starts.count)
        return NULL;
    size_t start = file->line_starts.items[line - 1];
    const char *text = file->text + start;
    *length =
        (line < file->line_starts.count ? file->line_starts.items[line] : file->length) - start;
    *length -= *length > 0 && text[*length - 1] == '\n';
    *length -= *length > 0 && text[*length - 1] == '\r';
    return text;
}

const char *source_binary_doubt(const struct source_finder *finder, uint32_t object,
                                const char *path)
{
    struct stat status;
    return finder->profile->objects.items[object].build_id == PROFILE_UNKNOWN &&
                   stat(path, &status) == 0 && is_newer(finder, status.st_mtime)
               ? DOUBT_NEWER
               : NULL;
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
    VECTOR_FREE(&finder->recorded);
}
