#include "symbols/cache_folder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/vector.h"
#include "symbols/address_table.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_MEGABYTES = 1024,
    LARGEST_FILES = 4, /* that the limit has room for */
    LEAST_FREE_BYTES = 512 << 20,
    MOST_FILES = 1000, /* every write looks at them all */
    RENEWED_AFTER_SECONDS = 60
};

static struct {
    char *path; /* NULL if there is to be no cache */
    uint64_t limit_bytes;
} folder;

/* Benchmark harnesses clear the environment. getpwuid would load libraries, which costs a
 * millisecond and fails in a static program. */
static char *home_folder(void)
{
    const char *home = getenv("HOME");
    if (home && home[0] == '/')
        return memory_copy_text(home);
    FILE *users = fopen("/etc/passwd", "re");
    if (!users)
        return NULL;
    char *found = NULL, line[1024];
    uid_t self = geteuid();
    for (struct passwd user, *read; !found && !fgetpwent_r(users, &user, line, sizeof line, &read);)
        if (user.pw_uid == self && user.pw_dir && user.pw_dir[0] == '/')
            found = memory_copy_text(user.pw_dir);
    fclose(users);
    return found;
}

static void choose_folder(void)
{
    const char *size = getenv("FINEGRIND_CACHE");
    uint64_t megabytes = size && *size ? strtoull(size, NULL, 10) : DEFAULT_MEGABYTES;
    folder.limit_bytes = MIN(megabytes, UINT32_MAX) << 20;
    if (megabytes == 0)
        return;
    const char *caches = getenv("XDG_CACHE_HOME");
    if (caches && caches[0] == '/') {
        folder.path = memory_format("%s/finegrind", caches);
        return;
    }
    char *home = home_folder();
    if (home && access(home, X_OK) == 0)
        folder.path = memory_format("%s/.cache/finegrind", home);
    free(home);
}

bool cache_folder_is_wanted(void)
{
    static pthread_once_t chosen = PTHREAD_ONCE_INIT;
    pthread_once(&chosen, choose_folder);
    return folder.path != NULL;
}

static int open_own(int parent, const char *name, int flags, struct stat *status)
{
    int descriptor = openat(parent, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (descriptor < 0 || (fstat(descriptor, status) == 0 && status->st_uid == geteuid() &&
                           !(status->st_mode & (S_IWGRP | S_IWOTH))))
        return descriptor;
    close(descriptor);
    return -1;
}

static int open_folder(void)
{
    return open_own(AT_FDCWD, folder.path, O_DIRECTORY, &(struct stat){0});
}

const char *cache_folder_path(void)
{
    return folder.path;
}

struct cached_file cache_folder_map(const char *name)
{
    int parent = open_folder();
    if (parent < 0)
        return (struct cached_file){0};
    struct stat status;
    int descriptor = open_own(parent, name, O_NOFOLLOW, &status);
    close(parent);
    if (descriptor < 0)
        return (struct cached_file){0};
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (time(NULL) - status.st_mtime > RENEWED_AFTER_SECONDS)
        futimens(descriptor, NULL);
    close(descriptor);
    return bytes == MAP_FAILED
               ? (struct cached_file){0}
               : (struct cached_file){{bytes, (size_t)status.st_size}, status.st_ino};
}

void cache_folder_remove(const char *name)
{
    int parent = open_folder();
    if (parent < 0)
        return;
    unlinkat(parent, name, 0);
    close(parent);
}

/* Under sudo, HOME may be somebody's who could not remove what root makes there. */
static void make_folder(void)
{
    char *path = memory_format("%s/", folder.path);
    bool may_add = geteuid() == 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        struct stat status;
        *slash = '\0';
        if (stat(path, &status) == 0)
            may_add = geteuid() != 0 || status.st_uid == 0;
        else if (!may_add || (mkdir(path, S_IRWXU) != 0 && errno != EEXIST))
            break;
        *slash = '/';
    }
    free(path);
}

struct stored_file {
    uint64_t used_at, bytes;
    char *name;
};

static void trim(int parent)
{
    DIR *listing = opendir(folder.path);
    if (!listing)
        return;
    VECTOR(struct stored_file) files = {0};
    uint64_t total_bytes = 0;
    for (struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (!strstr(entry->d_name, CACHE_FOLDER_SUFFIX) ||
            fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        VECTOR_PUSH(&files, (struct stored_file){clock_nanoseconds(status.st_mtim),
                                                 (uint64_t)status.st_size,
                                                 memory_copy_text(entry->d_name)});
        total_bytes += (uint64_t)status.st_size;
    }
    closedir(listing);
    ADDRESS_TABLE_SORT(&files);
    for (size_t i = 0; i < files.count; i++) {
        if (total_bytes > folder.limit_bytes || files.count - i > MOST_FILES)
            unlinkat(parent, files.items[i].name, 0);
        total_bytes -= files.items[i].bytes;
        free(files.items[i].name);
    }
    VECTOR_FREE(&files);
}

/* To pass `ulimit -f` is fatal. */
static bool may_write(uint64_t bytes)
{
    struct rlimit largest;
    return getrlimit(RLIMIT_FSIZE, &largest) == 0 && bytes <= largest.rlim_cur;
}

bool cache_draft_begin(struct cache_draft *draft, const char *name, uint64_t bytes)
{
    if (bytes > folder.limit_bytes / LARGEST_FILES || !may_write(bytes))
        return false;
    make_folder();
    int parent = open_folder();
    if (parent < 0)
        return false;
    /* The profile may be bound for the same disk. */
    struct statvfs disk;
    if (fstatvfs(parent, &disk) != 0 ||
        (uint64_t)disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES + LARGEST_FILES * bytes) {
        close(parent);
        return false;
    }
    char *temporary = memory_format("%s.%d", name, (int)gettid());
    int descriptor =
        openat(parent, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    *draft = (struct cache_draft){name, temporary, parent, descriptor, 0, descriptor < 0};
    return true;
}

void cache_draft_append(struct cache_draft *draft, const struct iovec *pieces, size_t count)
{
    uint64_t left = 0;
    for (size_t i = 0; i < count; i++)
        left += pieces[i].iov_len;
    draft->has_failed |= !may_write(draft->bytes += left);
    for (size_t done = 0; done < count && !draft->has_failed; done += IOV_MAX)
        left -= (uint64_t)writev(draft->descriptor, pieces + done, (int)MIN(count - done, IOV_MAX));
    draft->has_failed |= left != 0;
}

void cache_draft_end(struct cache_draft *draft)
{
    if (!draft->name)
        return;
    /* ext4 writes a file out to the disk at once if it is renamed over another. */
    if (draft->descriptor >= 0 && close(draft->descriptor) == 0 && !draft->has_failed &&
        (unlinkat(draft->folder, draft->name, 0) == 0 || errno == ENOENT))
        renameat(draft->folder, draft->temporary, draft->folder, draft->name);
    unlinkat(draft->folder, draft->temporary, 0);
    trim(draft->folder);
    free(draft->temporary);
    close(draft->folder);
    *draft = (struct cache_draft){0};
}
