#include "engine/linux/identity.h"

#include "base/kernel.h"
#include "collector/format.h"
#include "engine/code_cache.h"
#include "engine/linux/guest_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/statfs.h>

static char program_path[RECORDING_PATH_BYTES], engine_path[RECORDING_PATH_BYTES];

void identity_note_program(int file, const char *path)
{
    char link[64];
    format_text(link, sizeof link, "/proc/self/fd/%u", (uint64_t)file);
    if (KERNEL(SYS_readlinkat, AT_FDCWD, link, program_path, sizeof program_path - 1) <= 0)
        format_text(program_path, sizeof program_path, "%s", path);
    KERNEL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", engine_path, sizeof engine_path - 1);
}

static const char *last_component(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}

void identity_assume(const char *path, const struct identity_layout *layout)
{
    KERNEL(SYS_prctl, PR_SET_NAME, last_component(path));
    struct prctl_mm_map map = {
        .start_code = layout->image.start,
        .end_code = layout->image.end,
        .start_data = layout->image.end,
        .end_data = layout->image.end,
        .start_brk = layout->image.end,
        .brk = layout->image.end,
        .start_stack = layout->stack_pointer,
        .arg_start = layout->arguments.start,
        .arg_end = layout->arguments.end,
        .env_start = layout->environment.start,
        .env_end = layout->environment.end,
        .auxv = (__u64 *)layout->auxv.start,
        .auxv_size = (uint32_t)(layout->auxv.end - layout->auxv.start),
        .exe_fd = UINT32_MAX,
    };
    KERNEL(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}

static bool is_named(uint64_t path, const char *name)
{
    char text[RECORDING_PATH_BYTES];
    guest_read_text(text, path, sizeof text);
    return strcmp(last_component(text), name) == 0;
}

const char *identity_redirect(int directory, uint64_t path)
{
    if (!is_named(path, "exe"))
        return NULL;
    char text[RECORDING_PATH_BYTES];
    long length = KERNEL(SYS_readlinkat, directory, path, text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0 && strcmp(text, engine_path) == 0 ? program_path : NULL;
}

long identity_readlink(struct call *call)
{
    bool has_directory = call->number == SYS_readlinkat;
    const uint64_t *a = call->arguments + has_directory;
    const char *path = identity_redirect(has_directory ? (int)call->arguments[0] : AT_FDCWD, a[0]);
    if (!path || (int)a[2] <= 0)
        return syscalls_pass(call);
    size_t length = strlen(path) < (uint32_t)a[2] ? strlen(path) : (uint32_t)a[2];
    return guest_write(a[1], path, length) ? (long)length : -EFAULT;
}

void identity_whole_path(char *path, size_t capacity, int folder, const char *name)
{
    char link[64];
    format_text(link, sizeof link, "/proc/self/fd/%u", (uint64_t)folder);
    long length = folder == AT_FDCWD || name[0] == '/'
                      ? 0
                      : KERNEL(SYS_readlinkat, AT_FDCWD, link, path, capacity - 1);
    length = length > 0 ? length : 0;
    format_text(path + length, capacity - (size_t)length, length && name[0] ? "/%s" : "%s", name);
}

struct path_call identity_path_call(struct call *call)
{
    uint64_t *a = call->arguments;
    struct path_call asked = {(int)a[0], &a[1], 0, false};
    switch (call->number) {
#ifdef SYS_open
    case SYS_open:
        return (struct path_call){AT_FDCWD, &a[0], (uint32_t)a[1], true};
    case SYS_stat:
    case SYS_access:
        return (struct path_call){AT_FDCWD, &a[0], 0, false};
#endif
    case SYS_openat:
        return (struct path_call){(int)a[0], &a[1], (uint32_t)a[2], true};
    case SYS_openat2:
        asked.opens = guest_read(&asked.flags, a[2], sizeof asked.flags);
        break;
    case SYS_newfstatat:
    case SYS_faccessat2:
    case SYS_statx:
        asked.flags = a[call->number == SYS_statx ? 2 : 3] & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0;
        break;
    default:
        break;
    }
    return asked;
}

/* Through /proc a program can change its code unseen. What it does so at once is translated anew.
 */
static void note_memory_file(long file)
{
    static bool is_known;
    struct statfs system;
    if (!is_known && !KERNEL(SYS_fstatfs, file, &system) && system.f_type == PROC_SUPER_MAGIC)
        is_known = code_cache.is_unwanted = true;
}

long identity_follow_path(struct call *call)
{
    struct path_call asked = identity_path_call(call);
    const char *program =
        asked.flags & O_NOFOLLOW ? NULL : identity_redirect(asked.folder, *asked.path);
    if (program)
        *asked.path = (uint64_t)program;
    long result = syscalls_pass(call);
    if (result >= 0 && asked.opens && asked.flags & O_ACCMODE && is_named(*asked.path, "mem"))
        note_memory_file(result);
    return result;
}
