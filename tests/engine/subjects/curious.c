/* Prints all that it can learn of its folder, its process and its machine. */
#include "subject.h"

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

static void show_file(const char *path)
{
    char line[512];
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        printf("%s: %s", path, line);
}

static void *show_ids(void *unused)
{
    printf("ids %d %d %d\n", getppid(), getpid(), gettid());
    return unused;
}

int main(int count, char **words, char **environment)
{
    for (char **word = words; *word; word++)
        printf("argument %s\n", *word);
    for (; *environment; environment++)
        printf("variable %s\n", *environment);
    printf("paths %s %s %s\n", getcwd(NULL, 0), realpath("/proc/self/exe", NULL),
           (char *)getauxval(AT_EXECFN));
    pthread_t thread;
    pthread_create(&thread, NULL, show_ids, NULL);
    pthread_join(thread, NULL);

    cpu_set_t cpus;
    struct utsname names;
    struct rlimit stack;
    sched_getaffinity(0, sizeof cpus, &cpus);
    uname(&names);
    struct statfs disk;
    char here[PATH_MAX];
    CHECK_EQUAL(statfs(getcwd(here, sizeof here), &disk), 0);
    printf("disk %lx %lu %lu\n", disk.f_type, disk.f_bavail, disk.f_ffree);
    printf("children %ld, signals %ld\n", sysconf(_SC_CHILD_MAX), sysconf(_SC_SIGQUEUE_MAX));
    getrlimit(RLIMIT_STACK, &stack);
    printf("cpus %d %d %d\n", CPU_COUNT(&cpus), get_nprocs(), get_nprocs_conf());
    printf("machine %s %s %ld\n", names.nodename, names.release, get_phys_pages());
    printf("inherited %lu %o %p\n", stack.rlim_cur, umask(0), signal(SIGINT, SIG_DFL));

    struct stat status;
    for (int i = 0; i <= 2 && !fstat(i, &status); i++)
        printf("stream %o %ld %d\n", status.st_mode, lseek(i, 0, SEEK_CUR), isatty(i));
    DIR *folder = opendir("data");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        fstatat(dirfd(folder), entry->d_name, &status, 0);
        printf("entry %s %lu %lu %ld\n", entry->d_name, status.st_dev, status.st_ino,
               status.st_size);
        printf("read after %ld\n", status.st_atim.tv_nsec - status.st_mtim.tv_nsec);
    }
    const char *files[] = {"/proc/self/maps",        "/proc/self/stat",
                           "/proc/self/statm",       "/proc/self/status",
                           "/proc/self/cgroup",      "/proc/self/mountinfo",
                           "/proc/self/cmdline",     "/proc/cpuinfo",
                           "/proc/meminfo",          "/proc/stat",
                           "/proc/loadavg",          "/proc/uptime",
                           "/sys/fs/cgroup/cpu.max", "/sys/devices/system/cpu/online"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        show_file(files[i]);
}
