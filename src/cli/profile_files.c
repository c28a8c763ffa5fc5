#include "cli/profile_files.h"

#include "base/memory.h"
#include "base/prefix.h"
#include "formats/load.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#define DIGITS "0123456789"

enum {
    HEAD_BYTES = 4096,
    NO_PROFILE = -1 /* in place of a pid */
};

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, FNM_PERIOD) == 0)
            return true;
    return false;
}

static bool has_profile_name(const char *name)
{
    static const char *const profiles[] = {
        "*callgrind.out*", "*cachegrind.out*", "*.callgrind",  "*.kcg",
        "gmon.out*",       "massif.out*",      "*.cpuprofile", NULL};
    static const char *const exports[] = {"*.html", "*.json", "*.txt", "*.csv",    "*.svg",
                                          "*.dot",  "*.md",   "*.log", "*.folded", NULL};
    return matches_any(name, profiles) && !matches_any(name, exports);
}

static void read_head(const char *path, char head[HEAD_BYTES])
{
    FILE *stream = fopen(path, "re");
    head[stream ? fread(head, 1, HEAD_BYTES - 1, stream) : 0] = '\0';
    if (stream)
        fclose(stream);
}

/* A text profile says what it is, or names its events near the top. Behind a long command line, or
 * compressed, a file only may be one. */
static bool has_profile_contents(const char *path, bool maybe_suffices)
{
    static const char *const certain[] = {"# callgrind format", "gmon\x01", "PERFILE2",
                                          "events:", NULL};
    static const char *const possible[] = {
        "\x1f\x8b", "\x28\xb5\x2f\xfd", "gmon", "version:", "creator:", "desc:", "cmd:", NULL};
    char head[HEAD_BYTES];
    read_head(path, head);
    const char *text = head + strspn(head, "\xef\xbb\xbf\r\n");
    return starts_with_any(text, certain) || strstr(text, "\nevents: ") ||
           (maybe_suffices && starts_with_any(text, possible));
}

bool profile_files_is_one(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || has_profile_name(basename(path)))
        return true;
    if (stat(path, &status) != 0)
        return fnmatch("*.out", path, 0) == 0;
    return S_ISFIFO(status.st_mode) ||
           (S_ISDIR(status.st_mode) && profile_has_other_format(path)) ||
           (S_ISREG(status.st_mode) &&
            (has_profile_contents(path, true) || profile_has_other_format(path)));
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool is_default_profile(const char *name)
{
    static const char *const skipped[] = {".*", "*.y*ml", "*.md", "*.py", NULL};
    return has_profile_name(name) ||
           (!matches_any(name, skipped) && has_profile_contents(name, false));
}

static bool is_empty_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
}

/* Makes NAME of NAME-03, if that empty file is there. */
static void cut_thread_number(char *name)
{
    char *dash = strrchr(name, '-');
    if (!dash || strlen(dash) < strlen("-01") || dash[1 + strspn(dash + 1, DIGITS)])
        return;
    *dash = '\0';
    if (!is_empty_file(name))
        *dash = '-';
}

/* Whether it is ".PART", "-THREAD" or both. */
static bool is_piece_suffix(const char *suffix)
{
    const char *rest = suffix;
    if (*rest == '.' && strspn(rest + 1, DIGITS) >= 1)
        rest += 1 + strspn(rest + 1, DIGITS);
    if (*rest == '-' && strspn(rest + 1, DIGITS) >= 2)
        rest += 1 + strspn(rest + 1, DIGITS);
    return rest > suffix && !*rest;
}

static text_list list_pieces(const char *path)
{
    text_list files = {0};
    const char *name = basename(path);
    size_t length = strlen(name);
    char *folder = memory_format("%.*s.", (int)(name - path), path);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *other = entries[i]->d_name;
        if (strncmp(other, name, length) == 0 && is_piece_suffix(other + length))
            VECTOR_PUSH(&files, memory_format("%s%s", path, other + length));
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return files;
}

/* The first number of a header line, which `key` gives with its line feed; 0 if there is none. */
static int64_t number_in(const char *path, const char *key)
{
    char head[HEAD_BYTES];
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return NO_PROFILE;
    read_head(path, head);
    const char *line = strstr(head, key);
    return line ? strtoll(line + strlen(key), NULL, 10) : 0;
}

static long pid_in(const char *path)
{
    return (long)number_in(path, "\npid:");
}

/* Callgrind empties NAME at the start, and finegrind at the end. Either way the first thread's last
 * file, or else the first part, is of the same run. */
static long pid_of_run(const char *path, const text_list *pieces)
{
    long pid = pid_in(path);
    for (size_t i = 0; i < pieces->count && pid == NO_PROFILE; i++)
        if (pieces->items[i][strlen(path)] == '-')
            pid = pid_in(pieces->items[i]);
    char *first_part = memory_format("%s.1", path);
    char *first_thread = memory_format("%s.1-01", path);
    pid = pid == NO_PROFILE ? pid_in(first_part) : pid;
    pid = pid == NO_PROFILE ? pid_in(first_thread) : pid;
    free(first_thread);
    free(first_part);
    return pid;
}

text_list profile_files_beside(const char *path)
{
    /* A child's NAME.<pid>, and what earlier runs left, have the same form but another pid. */
    text_list pieces = list_pieces(path);
    long pid = pid_of_run(path, &pieces);
    size_t kept = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        if (pid != NO_PROFILE && pid_in(pieces.items[i]) == pid)
            pieces.items[kept++] = pieces.items[i];
        else
            free((void *)pieces.items[i]);
    }
    pieces.count = kept;
    return pieces;
}

/* Makes NAME of NAME.2, if the same process wrote that. A clock's tick can give both one time. */
static void cut_part_number(char *name)
{
    char *dot = strrchr(name, '.');
    long pid = pid_in(name);
    if (!dot || !is_piece_suffix(dot) || pid <= 0)
        return;
    *dot = '\0';
    if (pid_in(name) != pid)
        *dot = '.';
}

char *profile_files_newest(void)
{
    char *newest = NULL;
    struct timespec newest_time = {0};
    DIR *folder = opendir(".");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        if (stat(entry->d_name, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
            continue;
        if ((!newest || is_later(status.st_mtim, newest_time)) &&
            is_default_profile(entry->d_name)) {
            free(newest);
            newest = memory_copy_text(entry->d_name);
            newest_time = status.st_mtim;
        }
    }
    if (folder)
        closedir(folder);
    if (newest) {
        cut_thread_number(newest);
        cut_part_number(newest);
    }
    return newest;
}

char *profile_files_costliest_part(const char *path, size_t *count)
{
    text_list parts = is_empty_file(path) ? (text_list){0} : profile_files_beside(path);
    const char *best = path;
    int64_t most = number_in(path, "\nsummary:");
    for (size_t i = 0; i < parts.count; i++) {
        int64_t cost = number_in(parts.items[i], "\nsummary:");
        best = cost > most ? parts.items[i] : best;
        most = cost > most ? cost : most;
    }
    char *copy = memory_copy_text(best);
    *count = parts.count + 1;
    profile_files_free(&parts);
    return copy;
}

text_list profile_files_in_place_of(const char *path)
{
    return is_empty_file(path) ? profile_files_beside(path) : (text_list){0};
}

void profile_files_free(text_list *files)
{
    for (size_t i = 0; i < files->count; i++)
        free((void *)files->items[i]);
    VECTOR_FREE(files);
}
