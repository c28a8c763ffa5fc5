#include "launch/isolate.h"

#include "base/memory.h"
#include "launch/start_recorder.h"
#include "protocol/isolation.h"
#include "protocol/segment.h"

#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return length && strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* What PATH finds, like all in /usr, is taken for a part of the image, with one path everywhere. */
static void find_folders(struct isolation *isolation, const char *name, const char *program)
{
    char *work = isolation->folders[FOLDER_OF_WORK];
    if (!getcwd(work, sizeof isolation->folders[0]) || !work[1])
        *work = '\0';
    char *copy = memory_copy_text(program);
    char *own = strchr(name, '/') ? realpath(dirname(copy), NULL) : NULL;
    if (own && own[1] && !is_within(own, work) && !is_within(own, "/usr") &&
        !is_within(own, "/bin"))
        snprintf(isolation->folders[FOLDER_OF_PROGRAM], sizeof isolation->folders[0], "%s", own);
    free(own);
    free(copy);
}

/* A file on standard input is the program's input, and stays what it is. */
static void find_streams(struct isolation *isolation)
{
    for (int i = 0; i <= STDERR_FILENO; i++) {
        struct stat status;
        if (fstat(i, &status) == 0 && (i != STDIN_FILENO || !S_ISREG(status.st_mode)))
            isolation->streams[i] = (struct isolation_file){status.st_dev, status.st_ino};
    }
}

bool isolate_prepare(struct record_options *options, const char *program, struct error *error)
{
    struct segment segment;
    sigset_t before = launch_block_signals();
    struct isolation *isolation = segment_create(&segment, sizeof *isolation);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!isolation)
        return error_set(error, "cannot get shared memory: %s; check the limits in `ipcs -lm`",
                         strerror(segment.failure));
    options->settings.isolation_segment = segment.id;
    isolation->cpus = (uint32_t)options->cpus;
    find_folders(isolation, options->command[0], program);
    find_streams(isolation);
    struct stat status;
    isolation->root_device = stat("/", &status) == 0 ? status.st_dev : 0;
    isolation->work_device = stat(".", &status) == 0 ? status.st_dev : 0;
    getrlimit(RLIMIT_NPROC, &isolation->processes);
    getrlimit(RLIMIT_SIGPENDING, &isolation->signals);
    return true;
}

static void replace_environment(const record_texts *wanted)
{
    record_texts kept = {0};
    for (size_t i = 0; i < wanted->count; i++) {
        const char *name = wanted->items[i], *value = getenv(name);
        if (strchr(name, '='))
            VECTOR_PUSH(&kept, name);
        else if (value)
            VECTOR_PUSH(&kept, memory_format("%s=%s", name, value));
    }
    clearenv();
    setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 1);
    setenv("HOME", "/nonexistent", 1);
    setenv("LANG", "C.UTF-8", 1);
    setenv("TZ", "UTC", 1);
    char *folder = getcwd(NULL, 0);
    if (folder)
        setenv("PWD", folder, 1);
    free(folder);
    for (size_t i = 0; i < kept.count; i++)
        putenv((char *)kept.items[i]);
    VECTOR_FREE(&kept);
}

/* Only a privileged process could raise a hard limit, so none is raised. */
static void set_limit(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    setrlimit(resource, &(struct rlimit){MIN(soft, limit.rlim_max), MIN(hard, limit.rlim_max)});
}

void isolate_process(const struct record_options *options)
{
    const rlim_t stack_bytes = 8 << 20, descriptors = 65536;
    replace_environment(&options->variables);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    umask(S_IWGRP | S_IWOTH);
    set_limit(RLIMIT_STACK, MAX(stack_bytes, options->settings.main_stack_bytes), RLIM_INFINITY);
    set_limit(RLIMIT_NOFILE, descriptors, descriptors);
}
