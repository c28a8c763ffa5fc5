#include "process/procfs.h"

#include "base/map.h"
#include "base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

int procfs_open(struct task task, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", (int)task.process, (int)task.thread, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static ssize_t read_and_close(int descriptor, char *text, size_t capacity)
{
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, capacity - 1);
    text[length > 0 ? length : 0] = '\0';
    if (descriptor >= 0)
        close(descriptor);
    return length;
}

ssize_t procfs_read(struct task task, const char *name, char *text, size_t capacity)
{
    return read_and_close(procfs_open(task, name), text, capacity);
}

/* Returns the state and sets the parent. They follow the name, which may hold any character. */
static char read_stat(struct task task, pid_t *parent)
{
    char text[160];
    procfs_read(task, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < 5)
        return 0;
    *parent = (pid_t)strtol(name_end + 3, NULL, 10);
    return name_end[2];
}

char procfs_state(struct task task)
{
    pid_t parent;
    return read_stat(task, &parent);
}

long procfs_status_number(pid_t thread, const char *key)
{
    char text[8192];
    char label[32];
    snprintf(label, sizeof label, "\n%s:", key);
    procfs_read((struct task){thread, thread}, "status", text, sizeof text);
    const char *line = strstr(text, label);
    return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

bool procfs_has_ended(pid_t process)
{
    /* The first thread stays a zombie while the others run on. */
    char state = procfs_state((struct task){process, process});
    return !state || (state == 'Z' && procfs_status_number(process, "Threads") <= 1);
}

bool procfs_has_root(pid_t thread)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/root", (int)thread);
    return access(path, F_OK) == 0;
}

static bool leads_where_ours_does(pid_t process, const char *link)
{
    char theirs[64], ours[64];
    snprintf(theirs, sizeof theirs, "/proc/%d/%s", (int)process, link);
    snprintf(ours, sizeof ours, "/proc/self/%s", link);
    struct stat one = {0}, other = {0};
    return stat(theirs, &one) == stat(ours, &other) && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

bool procfs_has_our_rights(pid_t process)
{
    static const char *const labels[] = {
        "\nUid:",        "\nGid:",     "\nGroups:",         "\nCapEff:",
        "\nNoNewPrivs:", "\nSeccomp:", "\nSeccomp_filters:"};
    char theirs[8192], ours[8192];
    if (procfs_read((struct task){process, process}, "status", theirs, sizeof theirs) <= 0)
        return false;
    procfs_read((struct task){getpid(), getpid()}, "status", ours, sizeof ours);
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *one = strstr(theirs, labels[i]), *other = strstr(ours, labels[i]);
        if (one && other ? strncmp(one, other, strcspn(one + 1, "\n") + 2) != 0 : one != other)
            return false;
    }
    return leads_where_ours_does(process, "root") && leads_where_ours_does(process, "ns/user");
}

/* A field of the stat file, numbered as in proc(5); 0 if the process is gone. */
static uint64_t stat_number(pid_t process, int number)
{
    char text[512];
    procfs_read((struct task){process, process}, "stat", text, sizeof text);
    const char *field = strrchr(text, ')');
    for (int i = 2; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

double procfs_age(pid_t process)
{
    enum {
        FIELD_START = 22
    };
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    double start = (double)stat_number(process, FIELD_START) / (double)sysconf(_SC_CLK_TCK);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9 - start;
}

/* An orphan has a parent that it did not come from, and so another start of the stack. */
pid_t procfs_original(pid_t process)
{
    enum {
        FIELD_PARENT = 4,
        FIELD_FLAGS = 9,
        FIELD_STACK = 28,
        FORKED_WITHOUT_EXEC = 0x40
    };
    pid_t parent = (pid_t)stat_number(process, FIELD_PARENT);
    return stat_number(process, FIELD_FLAGS) & FORKED_WITHOUT_EXEC &&
                   stat_number(process, FIELD_STACK) == stat_number(parent, FIELD_STACK)
               ? parent
               : 0;
}

char *procfs_command(pid_t process)
{
    char text[4096];
    ssize_t length = procfs_read((struct task){process, process}, "cmdline", text, sizeof text);
    for (ssize_t i = 0; i + 1 < length; i++)
        text[i] = text[i] ? text[i] : ' ';
    return memory_copy_text(text);
}

static id_list numbered_entries(const char *path)
{
    id_list ids = {0};
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            VECTOR_PUSH(&ids, id);
    }
    if (folder)
        closedir(folder);
    return ids;
}

id_list procfs_processes(void)
{
    return numbered_entries("/proc");
}

static void add_threads(task_list *tasks, pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", (int)process);
    id_list threads = numbered_entries(path);
    for (size_t i = 0; i < threads.count; i++)
        VECTOR_PUSH(tasks, (struct task){process, threads.items[i]});
    VECTOR_FREE(&threads);
}

/* The `children` files would be quicker, but many kernels are built without them. */
static void add_descendants(task_list *tasks, const struct map *roots)
{
    id_list processes = procfs_processes();
    struct map parents = {0};
    for (size_t i = 0; i < processes.count; i++) {
        pid_t process = processes.items[i];
        pid_t parent;
        if (process != getpid() && map_get(roots, (uint64_t)process, 0) == MAP_ABSENT &&
            read_stat((struct task){process, process}, &parent))
            *map_slot(&parents, (uint64_t)process, 0) = (uint32_t)parent;
    }
    for (size_t i = 0; i < processes.count; i++) {
        uint32_t ancestor = map_get(&parents, (uint64_t)processes.items[i], 0);
        for (size_t step = 0; ancestor != MAP_ABSENT && step < processes.count; step++) {
            if (map_get(roots, ancestor, 0) != MAP_ABSENT)
                add_threads(tasks, processes.items[i]);
            ancestor = map_get(&parents, ancestor, 0);
        }
    }
    map_free(&parents);
    VECTOR_FREE(&processes);
}

task_list procfs_threads(const id_list *roots, bool descendants)
{
    task_list tasks = {0};
    struct map root_set = {0};
    for (size_t i = 0; i < roots->count; i++) {
        add_threads(&tasks, roots->items[i]);
        *map_slot(&root_set, (uint64_t)roots->items[i], 0) = 0;
    }
    if (descendants)
        add_descendants(&tasks, &root_set);
    map_free(&root_set);
    return tasks;
}

/* The file reads "running", or the call's number, any arguments, the stack pointer and the pc. */
bool procfs_blocked_at(struct task task, struct blocked_thread *blocked)
{
    char text[256];
    procfs_read(task, "syscall", text, sizeof text);
    char *last = strrchr(text, ' ');
    const char *before_last = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;
    if (!before_last)
        return false;
    *blocked = (struct blocked_thread){strtol(text, NULL, 10), strtoull(before_last, NULL, 16),
                                       strtoull(last, NULL, 16)};
    return true;
}

bool procfs_kernel_text(const char *name, char *text, size_t capacity)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    return read_and_close(open(path, O_RDONLY | O_CLOEXEC), text, capacity) > 0;
}

long procfs_kernel_setting(const char *name, long otherwise)
{
    char text[32];
    return procfs_kernel_text(name, text, sizeof text) ? strtol(text, NULL, 10) : otherwise;
}
