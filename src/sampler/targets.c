#include "sampler/targets.h"

#include "base/memory.h"

#include <fts.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_cgroup(const char *folder)
{
    struct statfs status;
    return statfs(folder, &status) == 0 &&
           (status.f_type == CGROUP2_SUPER_MAGIC || status.f_type == CGROUP_SUPER_MAGIC);
}

/* A group may also be named as /proc/PID/cgroup names it. */
static bool find_cgroup(struct targets *targets, const char *name, struct error *error)
{
    static const char *const roots[] = {"", "/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/unified/",
                                        "/sys/fs/cgroup/"};
    for (size_t i = 0; i < COUNT_OF(roots) && *name; i++) {
        char *folder = memory_format("%s%s/.", roots[i], name);
        targets->cgroup = is_cgroup(folder) ? realpath(folder, NULL) : NULL;
        free(folder);
        if (targets->cgroup)
            return true;
    }
    return error_set(error,
                     "there is no control group '%s'; give its folder below /sys/fs/cgroup, or the "
                     "path that /proc/PID/cgroup shows for one of its processes",
                     name);
}

bool targets_hold(const struct targets *targets, pid_t process)
{
    for (size_t i = 0; i < targets->processes.count; i++)
        if (targets->processes.items[i] == process)
            return true;
    return false;
}

bool targets_find(struct targets *targets, const struct sample_options *options,
                  struct error *error)
{
    *targets = (struct targets){.options = options};
    for (size_t i = 0; i < options->pids.count; i++) {
        pid_t process = (pid_t)procfs_status_number(options->pids.items[i], "Tgid");
        if (process <= 0 || procfs_has_ended(process))
            return error_set(error, "there is no process %d; find the id with ps or pgrep",
                             (int)options->pids.items[i]);
        if (!targets_hold(targets, process))
            VECTOR_PUSH(&targets->processes, process);
    }
    return !options->cgroup || find_cgroup(targets, options->cgroup, error);
}

void targets_free(struct targets *targets)
{
    VECTOR_FREE(&targets->processes);
    free(targets->cgroup);
}

pid_t targets_id(const struct targets *targets)
{
    return targets->processes.count ? targets->processes.items[0] : getpid();
}

char *targets_describe(const struct targets *targets)
{
    const struct sample_options *options = targets->options;
    if (options->all)
        return memory_copy_text("the whole machine");
    if (options->cgroup)
        return memory_format("control group %s", targets->cgroup);
    if (options->command) {
        size_t count = 0;
        while (options->command[count])
            count++;
        return memory_join((const char *const *)options->command, count, " ");
    }
    char *first = procfs_command(targets_id(targets));
    size_t others = targets->processes.count - 1;
    if (others == 0)
        return first;
    char *all = memory_format("%s, and %zu more process%s", first, others, others > 1 ? "es" : "");
    free(first);
    return all;
}

bool targets_have_ended(const struct targets *targets)
{
    if (samples_processors(targets->options))
        return targets->cgroup && access(targets->cgroup, F_OK) != 0;
    for (size_t i = 0; i < targets->processes.count; i++)
        if (!procfs_has_ended(targets->processes.items[i]))
            return false;
    return true;
}

task_list targets_threads(const struct targets *targets, bool released)
{
    const struct sample_options *options = targets->options;
    return procfs_threads(&targets->processes,
                          options->children && (released || !options->command));
}

static void add_members(id_list *processes, const char *cgroup)
{
    char *path = memory_format("%s/cgroup.procs", cgroup);
    FILE *file = fopen(path, "re");
    for (char line[32]; file && fgets(line, sizeof line, file);)
        VECTOR_PUSH(processes, (pid_t)strtol(line, NULL, 10));
    if (file)
        fclose(file);
    free(path);
}

static id_list list_cgroup(char *folder)
{
    id_list processes = {0};
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            add_members(&processes, entry->fts_path);
    if (walk)
        fts_close(walk);
    return processes;
}

id_list targets_present(const struct targets *targets)
{
    if (targets->options->all)
        return procfs_processes();
    if (targets->cgroup)
        return list_cgroup(targets->cgroup);
    id_list processes = {0};
    task_list tasks = targets->options->command ? (task_list){0} : targets_threads(targets, true);
    for (size_t i = 0; i < tasks.count; i++)
        if (tasks.items[i].thread == tasks.items[i].process)
            VECTOR_PUSH(&processes, tasks.items[i].process);
    VECTOR_FREE(&tasks);
    return processes;
}
