#include "engine/linux/system_files.h"

#include "collector/format.h"
#include "collector/pages.h"
#include "engine/linux/address_space.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/identity.h"
#include "engine/linux/isolation/ids.h"
#include "engine/linux/isolation/isolation.h"
#include "engine/linux/isolation/machine.h"
#include "engine/linux/isolation/paths.h"
#include "engine/linux/mappings.h"
#include "engine/linux/regions.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/text.h"

#include <fcntl.h>
#include <string.h>

#ifdef __x86_64__
#define CPU_DESCRIPTION                                                                            \
    "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 60\nmodel name\t: Haswell\n"           \
    "cpu MHz\t\t: 2900.000\nflags\t\t: fpu tsc cx8 cmov mmx fxsr sse sse2 lm pni ssse3 fma cx16 "  \
    "sse4_1 sse4_2 movbe popcnt aes xsave avx f16c bmi1 avx2 bmi2\n"
#else
#define CPU_DESCRIPTION                                                                            \
    "Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x1\n"     \
    "CPU part\t: 0xd07\nCPU revision\t: 0\n"
#endif

enum {
    /* Enough for the most mappings that a process may have by default, with long names. */
    TEXT_BYTES = 64 << 20,
    CLOSED_ON_EXEC = 1,
    KILOBYTE = 1024
};

static const char *next_field(const char *text)
{
    while (*text && *text != ' ' && *text != '\n')
        text++;
    while (*text == ' ')
        text++;
    return text;
}

/* The kernel's line may reach beyond the program's memory, where the engine's is alike. */
static void write_mapping(struct text *out, uint64_t start, uint64_t end, const char *line)
{
    const char *permissions = next_field(line);
    const char *device = next_field(next_field(permissions));
    const char *name = next_field(next_field(device));
    char path[RECORDING_PATH_BYTES];
    struct text real_name = text_in(path, sizeof path);
    text_add_bytes(&real_name, name, (size_t)(text_next_line(name) - name - 1));
    /* Without its padding, the narrowest address would break readers that count columns. */
    text_add(out, start >> 28 ? "%x-" : start >> 24 ? "0%x-" : "00%x-", start);
    text_add(out, end >> 28 ? "%x " : end >> 24 ? "0%x " : "00%x ", end);
    text_add_bytes(out, permissions, (size_t)(device - permissions));
    text_add(out, *name == '/' ? "00:01 1 " : "00:00 0 ");
    char shown[RECORDING_PATH_BYTES];
    paths_show_file(shown, sizeof shown, path);
    text_add(out, "%s\n",
             end == ADDRESS_OF_STACK_TOP          ? "[stack]"
             : mappings_is_heap(end - PAGE_BYTES) ? "[heap]"
                                                  : shown);
}

static void write_maps(struct text *out, const char *real)
{
    for (const char *line = real, *rest; *line; line = text_next_line(line)) {
        uint64_t start = text_number(line, 16, &rest);
        uint64_t end = text_number(rest + 1, 16, &rest);
        const struct region *region;
        while (start < end && (region = regions_from(start)) && region->start < end) {
            start = region->start > start ? region->start : start;
            uint64_t reached = region->end;
            while (reached < end && (region = regions_from(reached)) && region->start == reached)
                reached = region->end;
            write_mapping(out, start, reached < end ? reached : end, line);
            start = reached;
        }
    }
}

/* All that the program has mapped and may use, which also stands for what it has touched. */
static uint64_t program_bytes(void)
{
    uint64_t bytes = 0;
    for (const struct region *region = regions_from(0); region; region = regions_from(region->end))
        if (region->protection && region->end != ADDRESS_OF_STACK_TOP)
            bytes += region->end - region->start;
    return bytes;
}

static void write_statm(struct text *out, const char *real)
{
    (void)real;
    uint64_t pages = program_bytes() / PAGE_BYTES;
    text_add(out, "%u %u 0 0 0 %u 0\n", pages, pages, pages);
}

static uint64_t live_threads(void)
{
    uint64_t count = 0;
    for (const struct thread *thread = thread_first(); thread; thread = thread_next(thread))
        count += thread_is_live(thread) && !thread_is_foreign(thread);
    return count;
}

/* The fields are numbered as in proc(5). Of another task they give only its ids, and whether it has
 * ended. */
static void write_stat(struct text *out, const char *real)
{
    const char *name = next_field(real), *field = real + strlen(real);
    while (field > name && field[-1] != ')')
        field--;
    const char *end;
    uint32_t id = (uint32_t)text_number(real, 10, &end);
    bool is_own = !isolation || id == KERNEL(SYS_getpid);
    text_add(out, "%u ", (uint64_t)ids_shown(id));
    text_add_bytes(out, name, (size_t)(field - name));
    text_add(out, is_own ? " R" : field[1] == 'Z' ? " Z" : " S");
    field = next_field(field + 1);
    for (int number = 4; *field && *field != '\n'; number++, field = next_field(field)) {
        uint64_t value = text_number(field, 10, &end);
        bool is_layout = (number >= 25 && number <= 28) || number >= 45;
        text_add(out, " %u",
                 number <= 6    ? ids_adopt((uint32_t)value)
                 : !is_own      ? number == 20
                 : number == 14 ? repeatable_work() / NANOSECONDS_PER_TICK
                 : number == 20 ? live_threads()
                 : number == 23 ? program_bytes()
                 : number == 24 ? program_bytes() / PAGE_BYTES
                 : is_layout || (number == 7 && !isolation) ? value
                                                            : 0);
    }
    text_add(out, "\n");
}

static bool has_any_prefix(const char *line, const char *const *prefixes)
{
    while (*prefixes && !text_after(line, *prefixes))
        prefixes++;
    return *prefixes;
}

static void write_status(struct text *out, const char *real)
{
    static const char *const drifting[] = {"Vm",   "Rss",     "Huge",      "State",        "FDSize",
                                           "SigQ", "Threads", "voluntary", "nonvoluntary", NULL};
    static const char *const on_every_kernel[] = {
        "Name",   "Umask",  "TracerPid", "Uid", "Gid",        "Groups",   "SigPnd", "ShdPnd",
        "SigBlk", "SigIgn", "SigCgt",    "Cap", "NoNewPrivs", "Seccomp:", NULL};
    static const char *const sizes[] = {"VmPeak", "VmSize", "VmHWM", "VmRSS", "RssAnon", "VmData"};
    for (const char *line = real; *line; line = text_next_line(line))
        if (isolation ? has_any_prefix(line, on_every_kernel) : !has_any_prefix(line, drifting))
            text_add_bytes(out, line, (size_t)(text_next_line(line) - line));
    uint64_t pid = ids_shown(session->pid);
    if (isolation)
        text_add(out, "Tgid:\t%u\nPid:\t%u\nPPid:\t%u\nCpus_allowed_list:\t0-%u\n", pid, pid,
                 (uint64_t)ids_adopt((uint32_t)KERNEL(SYS_getppid)), (uint64_t)isolation->cpus - 1);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        text_add(out, "%s:\t%u kB\n", sizes[i], program_bytes() / KILOBYTE);
    text_add(out,
             "VmLck:\t0 kB\nVmPin:\t0 kB\nRssFile:\t0 kB\nRssShmem:\t0 kB\nVmStk:\t0 kB\n"
             "VmExe:\t0 kB\nVmLib:\t0 kB\nVmPTE:\t0 kB\nVmSwap:\t0 kB\nHugetlbPages:\t0 kB\n"
             "State:\tR (running)\nFDSize:\t64\nSigQ:\t0/0\nThreads:\t%u\n"
             "voluntary_ctxt_switches:\t0\nnonvoluntary_ctxt_switches:\t0\n",
             live_threads());
}

static void write_cpu_range(struct text *out, const char *real)
{
    (void)real;
    text_add(out, isolation->cpus > 1 ? "0-%u\n" : "0\n", (uint64_t)isolation->cpus - 1);
}

static void write_cpus(struct text *out, const char *real)
{
    (void)real;
    for (uint64_t cpu = 0; cpu < isolation->cpus; cpu++)
        text_add(out,
                 "processor\t: %u\n" CPU_DESCRIPTION "physical id\t: 0\ncore id\t\t: %u\n"
                 "cpu cores\t: %u\n\n",
                 cpu, cpu, (uint64_t)isolation->cpus);
}

static void write_cpu_times(struct text *out, const char *real)
{
    (void)real;
    text_add(out, "cpu  0 0 0 0 0 0 0 0 0 0\n");
    for (uint64_t cpu = 0; cpu < isolation->cpus; cpu++)
        text_add(out, "cpu%u 0 0 0 0 0 0 0 0 0 0\n", cpu);
    text_add(out, "ctxt 0\nbtime %u\nprocesses 1\n", repeatable_boot_time());
}

static void write_memory(struct text *out, const char *real)
{
    (void)real;
    uint64_t all = MACHINE_MEMORY_BYTES / KILOBYTE;
    text_add(out,
             "MemTotal: %u kB\nMemFree: %u kB\nMemAvailable: %u kB\nBuffers: 0 kB\n"
             "Cached: 0 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n",
             all, all / 2, all / 2);
}

static void write_uptime(struct text *out, const char *real)
{
    (void)real;
    text_add(out, "%u.00 0.00\n", repeatable_uptime_seconds());
}

static void write_random_id(struct text *out, const char *real)
{
    (void)real;
    for (const char *place = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx\n"; *place; place++)
        text_add_bytes(out, *place == 'x' ? &"0123456789abcdef"[repeatable_random() % 16] : place,
                       1);
}

static const struct system_file {
    const char *path;
    file_writer *write; /* NULL if `text` is all */
    const char *text;
    bool only_isolated;
} files[] = {
    {"/proc/self/maps", write_maps, NULL, false},
    {"/proc/self/stat", write_stat, NULL, false},
    {"/proc/self/statm", write_statm, NULL, false},
    {"/proc/self/status", write_status, NULL, false},
    {"/proc/uptime", write_uptime, NULL, false},
    {"/proc/sys/kernel/random/uuid", write_random_id, NULL, false},
    {"/proc/cpuinfo", write_cpus, NULL, true},
    {"/proc/stat", write_cpu_times, NULL, true},
    {"/proc/meminfo", write_memory, NULL, true},
    {"/proc/loadavg", NULL, "0.00 0.00 0.00 1/1 1\n", true},
    {"/proc/version", NULL, "Linux version " MACHINE_KERNEL " #1\n", true},
    {"/proc/filesystems", NULL, "nodev\tproc\n\text4\n", true},
    {"/proc/cgroups", NULL, "#subsys_name\thierarchy\tnum_cgroups\tenabled\n", true},
    {"/proc/mounts", NULL, "/dev/root / ext4 rw 0 0\n", true},
    {"/proc/self/mounts", NULL, "/dev/root / ext4 rw 0 0\n", true},
    {"/proc/self/mountinfo", NULL, "1 1 0:1 / / rw - ext4 /dev/root rw\n", true},
    {"/proc/self/cgroup", NULL, "0::/\n", true},
    {"/proc/sys/kernel/hostname", NULL, MACHINE_NAME "\n", true},
    {"/proc/sys/kernel/osrelease", NULL, MACHINE_KERNEL "\n", true},
    {"/proc/sys/kernel/random/boot_id", NULL, "00000000-0000-4000-8000-000000000000\n", true},
    {"/proc/sys/net/core/somaxconn", NULL, "4096\n", true},
    {"/proc/sys/vm/overcommit_memory", NULL, "0\n", true},
    {"/proc/sys/vm/max_map_count", NULL, "65530\n", true},
    {"/sys/devices/system/cpu/online", write_cpu_range, NULL, true},
    {"/sys/devices/system/cpu/possible", write_cpu_range, NULL, true},
    {"/sys/devices/system/cpu/present", write_cpu_range, NULL, true},
};

/* Sets `path` to the whole path, in which the process is called self. */
static void find_path(char *path, size_t capacity, int folder, uint64_t address)
{
    char given[RECORDING_PATH_BYTES], whole[RECORDING_PATH_BYTES];
    guest_read_text(given, address, sizeof given);
    identity_whole_path(whole, sizeof whole, folder, given);
    const char *rest = text_after(whole, "/proc/thread-self");
    const char *id = text_after(whole, "/proc/");
    if (!rest && id && text_number(id, 10, &rest) != session->pid)
        rest = NULL;
    format_text(path, capacity, rest ? "/proc/self%s" : "%s", rest ? rest : whole);
}

static void read_whole(const char *path, char *text)
{
    long file = KERNEL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    for (long length = 0, got;
         (got = KERNEL(SYS_read, file, text + length, TEXT_BYTES - 1 - length)) > 0;)
        length += got;
    KERNEL(SYS_close, file);
}

static long open_made_up(const struct system_file *file, uint64_t flags)
{
    char *memory = pages_allocate(2UL * TEXT_BYTES);
    struct text out = text_in(memory + TEXT_BYTES, TEXT_BYTES);
    if (file->write && !file->only_isolated)
        read_whole(file->path, memory);
    if (file->write)
        file->write(&out, memory);
    else
        text_add(&out, "%s", file->text);
    long descriptor = KERNEL(SYS_memfd_create, file->path, flags & O_CLOEXEC ? CLOSED_ON_EXEC : 0);
    KERNEL(SYS_pwrite64, descriptor, out.start, strlen(out.start), 0);
    pages_free(memory, 2UL * TEXT_BYTES);
    return descriptor;
}

long system_files_open_rewritten(const char *path, file_writer *write, uint64_t flags)
{
    long refusal = KERNEL(SYS_faccessat, AT_FDCWD, path, R_OK);
    return refusal ? refusal : open_made_up(&(struct system_file){path, write, NULL, false}, flags);
}

/* /proc/PID/stat or /proc/PID/task/TID/stat, for a task of an isolated run. */
static bool is_stat_of_relative(const char *path)
{
    const char *rest = text_after(path, "/proc/self");
    uint32_t id = session->pid;
    if (!rest && (rest = text_after(path, "/proc/")))
        id = (uint32_t)text_number(rest, 10, &rest);
    if (rest && text_after(rest, "/task/"))
        text_number(text_after(rest, "/task/"), 10, &rest);
    return rest && strcmp(rest, "/stat") == 0 && ids_shown(id) != id;
}

long system_files_follow_path(struct call *call)
{
    struct path_call asked = identity_path_call(call);
    char path[RECORDING_PATH_BYTES];
    find_path(path, sizeof path, asked.folder, *asked.path);
    bool reads = asked.opens && !(asked.flags & (O_ACCMODE | O_PATH | O_DIRECTORY));
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (strcmp(path, files[i].path) == 0 && (isolation || !files[i].only_isolated))
            return reads ? open_made_up(&files[i], asked.flags) : identity_follow_path(call);
    if (reads && is_stat_of_relative(path))
        return system_files_open_rewritten(path, write_stat, asked.flags);
    return isolation && text_after(path, "/sys/") ? -ENOENT : identity_follow_path(call);
}
