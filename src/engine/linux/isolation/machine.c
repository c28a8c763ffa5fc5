#include "engine/linux/isolation/machine.h"

#include "collector/pages.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/isolation/isolation.h"
#include "engine/linux/repeatable.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

enum {
    BLOCK_BYTES = 4096,
    SECTOR_BYTES = 512,
    FIRST_NUMBER = 1000,
    MOST_PROBES = 64,
    CPU_MASK_WORDS = ISOLATION_MOST_CPUS / 64
};

static long get_affinity(uint64_t bytes, uint64_t address)
{
    uint64_t mask[CPU_MASK_WORDS] = {0};
    size_t used = (isolation->cpus + 63) / 64 * sizeof *mask;
    for (uint32_t cpu = 0; cpu < isolation->cpus; cpu++)
        mask[cpu / 64] |= 1ULL << cpu % 64;
    if (bytes < used || bytes % sizeof *mask)
        return -EINVAL;
    return guest_write(address, mask, used) ? (long)used : -EFAULT;
}

/* The program stays where it is, but must name a processor that it has. */
static long set_affinity(uint64_t bytes, uint64_t address)
{
    uint64_t mask[CPU_MASK_WORDS] = {0};
    if (!guest_read(mask, address, bytes < sizeof mask ? bytes : sizeof mask))
        return -EFAULT;
    for (uint32_t cpu = 0; cpu < isolation->cpus; cpu++)
        if (mask[cpu / 64] >> cpu % 64 & 1)
            return 0;
    return -EINVAL;
}

static bool is_task(uint64_t id)
{
    return (int32_t)id >= 0 && KERNEL(SYS_sched_getscheduler, id) != -ESRCH;
}

int machine_stream_of(uint64_t descriptor)
{
    struct stat status;
    if ((uint32_t)descriptor > 2 || KERNEL(SYS_fstat, descriptor, &status))
        return -1;
    const struct isolation_file *stream = &isolation->streams[(uint32_t)descriptor];
    return stream->device == status.st_dev && stream->inode == status.st_ino ? (int)descriptor : -1;
}

bool machine_answer(struct call *call, long *result)
{
    uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_sched_getaffinity:
        *result = is_task(a[0]) ? get_affinity((uint32_t)a[1], a[2]) : -ESRCH;
        return true;
    case SYS_sched_setaffinity:
        *result = is_task(a[0]) ? set_affinity((uint32_t)a[1], a[2]) : -ESRCH;
        return true;
    /* What is shown is worked out from fields that the program may not have asked for. */
    case SYS_statx:
        a[3] |= STATX_BASIC_STATS;
        return false;
    /* The made-up name must not become the real one. */
    case SYS_sethostname:
        *result = -EPERM;
        return true;
    case SYS_lseek:
        *result = -ESPIPE;
        return machine_stream_of(a[0]) >= 0;
    case SYS_ioctl:
        *result = -ENOTTY;
        return ((uint32_t)a[1] == TCGETS || (uint32_t)a[1] == TIOCGWINSZ ||
                (uint32_t)a[1] == TIOCGPGRP || _IOC_NR(a[1]) == 0x2a /* TCGETS2 */) &&
               machine_stream_of(a[0]) >= 0;
    default:
        return false;
    }
}

static uint64_t key_of(uint64_t device, uint64_t inode)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t key = ((device * odd ^ device * odd >> 29) + inode) * odd;
    return key + !key;
}

/* Files are numbered in the order in which the run meets them, whatever their devices. Returns NULL
 * if the table is full. */
static struct isolation_number *meet(uint64_t device, uint64_t inode)
{
    uint64_t key = key_of(device, inode);
    for (uint64_t i = 0; i < MOST_PROBES; i++) {
        struct isolation_number *entry =
            &isolation->numbers[((key >> 32) + i) % ISOLATION_NUMBER_LIMIT];
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&entry->key, &found, key)) {
            entry->number = FIRST_NUMBER + isolation->numbers_given++;
            found = key;
        }
        while (found == key && !entry->number)
            KERNEL(SYS_sched_yield);
        if (found == key)
            return entry;
    }
    return NULL;
}

static uint64_t number_of(uint64_t device, uint64_t inode)
{
    const struct isolation_number *file = meet(device, inode);
    return file ? file->number : key_of(device, inode) >> 33 | 1U << 31;
}

/* The time of the last change must stay, since caches such as Python's go by it. It also stands for
 * the last access, unless the run has set that. */
static struct timespec access_time(uint64_t device, uint64_t inode, struct timespec changed)
{
    const struct isolation_number *file = meet(device, inode);
    return file && memcmp(&file->changed, &changed, sizeof changed) == 0 ? file->accessed : changed;
}

static void keep_access_time(uint64_t folder, uint64_t path, uint64_t flags)
{
    struct stat status;
    if (path ? KERNEL(SYS_newfstatat, folder, path, &status, flags)
             : KERNEL(SYS_fstat, folder, &status))
        return;
    struct isolation_number *file = meet(status.st_dev, status.st_ino);
    if (file) {
        file->accessed = status.st_atim;
        file->changed = status.st_mtim;
    }
}

void machine_note_change(const struct call *call)
{
    const uint64_t *a = call->arguments;
    struct timespec access = {0};
    switch (call->number) {
#ifdef SYS_utime
    case SYS_utime:
    case SYS_utimes:
        keep_access_time((uint64_t)AT_FDCWD, a[0], 0);
        break;
    case SYS_futimesat:
        keep_access_time(a[0], a[1], 0);
        break;
#endif
    case SYS_utimensat:
        guest_read(&access, a[2], sizeof access);
        if (access.tv_nsec != UTIME_OMIT)
            keep_access_time(a[0], a[1], a[3]);
        break;
    default:
        break;
    }
}

/* What file systems tell differently of the same file. */
struct description {
    uint64_t device, inode, size, links;
    uint32_t mode;
    struct timespec time; /* really of the last change, and as shown of the last access */
};

static bool is_local(uint64_t device)
{
    return device == isolation->root_device || device == isolation->work_device;
}

static struct description describe(struct description real, int stream)
{
    if (stream >= 0)
        return (struct description){1, 1 + (uint64_t)stream, 0, 1, S_IFIFO | 0600, {0}};
    bool is_folder = S_ISDIR(real.mode);
    return (struct description){FIRST_NUMBER + !is_local(real.device),
                                number_of(real.device, real.inode),
                                is_folder ? BLOCK_BYTES : real.size,
                                is_folder ? 1 : real.links,
                                real.mode,
                                access_time(real.device, real.inode, real.time)};
}

static uint64_t sectors_of(uint64_t size)
{
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * (BLOCK_BYTES / SECTOR_BYTES);
}

static void show_status(uint64_t address, int stream)
{
    struct stat status;
    if (!guest_read(&status, address, sizeof status))
        return;
    struct description shown =
        describe((struct description){status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                      status.st_nlink, status.st_mode, status.st_mtim},
                 stream);
    if (stream >= 0)
        status = (struct stat){0};
    status.st_dev = shown.device;
    status.st_ino = shown.inode;
    status.st_size = (off_t)shown.size;
    status.st_nlink = (nlink_t)shown.links;
    status.st_mode = shown.mode;
    status.st_atim = shown.time;
    status.st_ctim = status.st_mtim;
    status.st_blksize = BLOCK_BYTES;
    status.st_blocks = (blkcnt_t)sectors_of(shown.size);
    guest_write(address, &status, sizeof status);
}

static void show_extended_status(uint64_t address, int stream)
{
    struct statx status;
    if (!guest_read(&status, address, sizeof status))
        return;
    /* As stat encodes it. */
    uint64_t major = status.stx_dev_major, minor = status.stx_dev_minor;
    uint64_t device = (minor & 0xff) | major << 8 | (minor & ~0xffULL) << 12;
    struct description shown =
        describe((struct description){device,
                                      status.stx_ino,
                                      status.stx_size,
                                      status.stx_nlink,
                                      status.stx_mode,
                                      {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec}},
                 stream);
    if (stream >= 0)
        status = (struct statx){.stx_mask = STATX_BASIC_STATS};
    status.stx_dev_major = shown.device >> 8 & 0xfff;
    status.stx_dev_minor = (uint32_t)((shown.device & 0xff) | (shown.device >> 12 & ~0xffULL));
    status.stx_ino = shown.inode;
    status.stx_size = shown.size;
    status.stx_nlink = (uint32_t)shown.links;
    status.stx_mode = (uint16_t)shown.mode;
    status.stx_atime = (struct statx_timestamp){.tv_sec = shown.time.tv_sec,
                                                .tv_nsec = (uint32_t)shown.time.tv_nsec};
    status.stx_ctime = status.stx_btime = status.stx_mtime;
    status.stx_blksize = BLOCK_BYTES;
    status.stx_blocks = sectors_of(shown.size);
    guest_write(address, &status, sizeof status);
}

static int stream_named_by(uint64_t descriptor, uint64_t path)
{
    char first = 0;
    guest_read(&first, path, 1);
    return first ? -1 : machine_stream_of(descriptor);
}

/* Shell's sort, which needs no memory. */
static void sort_by_name(const struct dirent64 **entries, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            const struct dirent64 *entry = entries[i];
            size_t place = i;
            for (; place >= gap && strcmp(entries[place - gap]->d_name, entry->d_name) > 0;
                 place -= gap)
                entries[place] = entries[place - gap];
            entries[place] = entry;
        }
    }
}

/* Sorts what one call has read, which for all but large folders is everything. */
static void show_entries(uint64_t folder, uint64_t address, size_t bytes)
{
    struct stat status = {0};
    KERNEL(SYS_fstat, folder, &status);
    char *copy = pages_allocate(2 * bytes);
    const struct dirent64 **entries = (void *)(copy + bytes);
    size_t count = 0;
    off64_t next_batch = 0;
    bool is_readable = guest_read(copy, address, bytes);
    for (size_t at = 0; is_readable && at < bytes; at += entries[count++]->d_reclen) {
        entries[count] = (const void *)(copy + at);
        next_batch = entries[count]->d_off;
    }
    sort_by_name(entries, count);
    for (size_t i = 0; i < count; address += entries[i++]->d_reclen) {
        const uint64_t head[] = {number_of(status.st_dev, entries[i]->d_ino),
                                 (uint64_t)(i + 1 < count ? entries[i]->d_off : next_batch)};
        guest_write(address, entries[i], entries[i]->d_reclen);
        guest_write(address, head, sizeof head);
    }
    pages_free(copy, 2 * bytes);
}

static void show_names(uint64_t address)
{
    struct utsname names = {
        .sysname = "Linux", .nodename = MACHINE_NAME, .release = MACHINE_KERNEL, .version = "#1"};
    guest_write(address, &names, offsetof(struct utsname, machine));
}

/* The kernel derives these two from the size of memory. What the run has set shows as it is. */
static void show_limit(uint64_t resource, uint64_t address)
{
    const struct rlimit usual = {32768, 32768};
    const struct rlimit *inherited = (int)resource == RLIMIT_NPROC        ? &isolation->processes
                                     : (int)resource == RLIMIT_SIGPENDING ? &isolation->signals
                                                                          : NULL;
    struct rlimit real;
    if (inherited && guest_read(&real, address, sizeof real) &&
        memcmp(&real, inherited, sizeof real) == 0)
        guest_write(address, &usual, sizeof usual);
}

/* The kernel's own file systems keep their types, by which programs know them. */
static void show_file_system(uint64_t address, uint64_t device)
{
    const uint64_t blocks = (128ULL << 30) / BLOCK_BYTES, files = 1 << 23;
    struct statfs real;
    if (!guest_read(&real, address, sizeof real))
        return;
    const struct statfs shown = {.f_type = is_local(device) ? EXT4_SUPER_MAGIC : real.f_type,
                                 .f_bsize = is_local(device) ? BLOCK_BYTES : real.f_bsize,
                                 .f_frsize = BLOCK_BYTES,
                                 .f_blocks = blocks,
                                 .f_bfree = blocks / 2,
                                 .f_bavail = blocks / 2,
                                 .f_files = files,
                                 .f_ffree = files / 2,
                                 .f_namelen = real.f_namelen,
                                 .f_flags = real.f_flags};
    guest_write(address, &shown, sizeof shown);
}

static uint64_t device_of(const struct call *call)
{
    struct stat status = {0};
    if (call->number == SYS_fstatfs)
        KERNEL(SYS_fstat, call->arguments[0], &status);
    else
        KERNEL(SYS_newfstatat, AT_FDCWD, call->arguments[0], &status, 0);
    return status.st_dev;
}

void machine_show_result(const struct call *call, long result)
{
    const uint64_t *a = call->arguments;
    switch (call->number) {
#ifdef SYS_stat
    case SYS_stat:
    case SYS_lstat:
        show_status(a[1], -1);
        break;
#endif
    case SYS_fstat:
        show_status(a[1], machine_stream_of(a[0]));
        break;
    case SYS_newfstatat:
        show_status(a[2], stream_named_by(a[0], a[1]));
        break;
    case SYS_statx:
        show_extended_status(a[4], stream_named_by(a[0], a[1]));
        break;
    case SYS_getdents64:
        if (result)
            show_entries(a[0], a[1], (size_t)result);
        break;
    case SYS_statfs:
    case SYS_fstatfs:
        show_file_system(a[1], device_of(call));
        break;
    case SYS_getrlimit:
        show_limit(a[0], a[1]);
        break;
    case SYS_prlimit64:
        show_limit(a[1], a[3]);
        break;
    case SYS_uname:
        show_names(a[0]);
        break;
    case SYS_sysinfo:
        guest_write(a[0],
                    &(struct sysinfo){.uptime = (long)repeatable_uptime_seconds(),
                                      .totalram = MACHINE_MEMORY_BYTES,
                                      .freeram = MACHINE_MEMORY_BYTES / 2,
                                      .procs = 1,
                                      .mem_unit = 1},
                    sizeof(struct sysinfo));
        break;
    default:
        break;
    }
}
