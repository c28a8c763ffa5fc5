#include "engine/linux/exec.h"

#include "collector/format.h"
#include "collector/pages.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/identity.h"
#include "engine/linux/isolation/paths.h"
#include "engine/linux/isolation/rota.h"
#include "engine/linux/process.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/seccomp.h"
#include "engine/linux/terminal.h"
#include "engine/linux/timers.h"
#include "protocol/program.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The kernel takes at most 6 MB of strings and their pointers, and 32 pages in one string. */
#define LONGEST_STRING (32 * (size_t)PAGE_BYTES)
enum {
    STRINGS_BYTES = (7 << 20) + 32 * LARGEST_PAGE_BYTES,
    MOST_STRINGS = 1 << 20
};

/* What the new engine is started with. */
struct staging {
    struct program program;
    char path[RECORDING_PATH_BYTES];
    char session_variable[RECORDING_PATH_BYTES + 128];
    const char *arguments[MOST_STRINGS], *environment[MOST_STRINGS];
    const char *emulator_words[RECORDING_EMULATOR_BYTES + MOST_STRINGS];
    bool needs_emulator;
    size_t used;
    char strings[STRINGS_BYTES];
};

/* Copies a list of strings, each behind `prefix` unless that is 0. Returns 0 or a negative errno.
 */
static long copy_strings(struct staging *staging, const char **copies, uint64_t list, char prefix)
{
    for (size_t count = 0; list; count++, list += sizeof(uint64_t)) {
        uint64_t address = 0;
        if (!guest_read(&address, list, sizeof address))
            return -EFAULT;
        if (!address)
            break;
        if (count + 2 >= MOST_STRINGS || staging->used + LONGEST_STRING + 2 > STRINGS_BYTES)
            return -E2BIG;
        char *copy = staging->strings + staging->used;
        char *text = copy + (prefix != 0);
        *copy = prefix;
        size_t length = guest_read_text(text, address, LONGEST_STRING + 1);
        char end = 0;
        if (length == LONGEST_STRING)
            return -E2BIG;
        if (!guest_read(&end, address + length, 1))
            return -EFAULT;
        copies[count] = copy;
        staging->used += (size_t)(text - copy) + length + 1;
    }
    return 0;
}

/* A path to the file that is still good after the exec has closed descriptors. */
static void find_path(struct staging *staging, int directory, uint64_t path)
{
    char name[RECORDING_PATH_BYTES];
    const char *own = identity_redirect(directory, path);
    guest_read_text(name, own ? (uint64_t)own : path, sizeof name);
    identity_whole_path(staging->path, sizeof staging->path, directory, name);
}

/* A program that runs natively knows only real paths. Each string loses its first `skipped` bytes.
 */
static void reveal_paths(struct staging *staging, const char **strings, size_t skipped)
{
    for (; *strings; strings++) {
        char *copy = staging->strings + staging->used;
        size_t room = STRINGS_BYTES - staging->used;
        size_t length = paths_reveal(copy, room, *strings + skipped);
        *strings = length < room ? copy : *strings + skipped;
        staging->used += length < room ? length + 1 : 0;
    }
}

/* Why the engine cannot run a program that the kernel may; NULL if it can. */
static const char *obstacle(const struct thread *thread, const struct staging *staging,
                            int resolved)
{
    if (resolved)
        return "it is no program for this processor that can be read by its name";
    if (staging->program.changes_identity)
        return "it is set-user-ID or set-group-ID";
    if (thread->filter)
        return "it is to run under a seccomp filter";
    if (KERNEL(SYS_faccessat, AT_FDCWD, session->collector_path, X_OK))
        return "the profiler's own files are out of its reach";
    if (!session_is_reachable())
        return "it is in another IPC namespace";
    /* The next session will be the recorder's. */
    return KERNEL(SYS_geteuid) && session_owner != KERNEL(SYS_geteuid) ? "it runs as another user"
                                                                       : NULL;
}

/* No kernel here runs the file, so QEMU does. */
static long exec_in_emulator(struct staging *staging, const char *path, const void *environment)
{
    size_t count = 0;
    for (const char *word = settings.emulator; *word; word += strlen(word) + 1)
        staging->emulator_words[count++] = word;
    const char **argument = staging->arguments;
    const char *const naming[] = {"-0", *argument ? *argument++ : "", "--", path};
    for (size_t i = 0; i < sizeof naming / sizeof naming[0]; i++)
        staging->emulator_words[count++] = naming[i];
    while (*argument)
        staging->emulator_words[count++] = *argument++;
    const uint64_t arguments[6] = {(uint64_t)settings.emulator, (uint64_t)staging->emulator_words,
                                   (uint64_t)environment};
    return arch_guarded_syscall(SYS_execve, arguments);
}

static long make_exec(struct call *call, struct staging *staging, int next_session)
{
    const struct memory_limits *limits = call->thread->limits;
    if (next_session < 0) {
        struct memory_limits real = memory_limits_of_kernel();
        uint64_t *lists = call->arguments + (call->number == SYS_execveat ? 2 : 1);
        if (settings.isolate) {
            reveal_paths(staging, staging->arguments, 0);
            reveal_paths(staging, staging->environment + 1, 1);
            lists[0] = (uint64_t)staging->arguments;
            lists[1] = (uint64_t)(staging->environment + 1);
        }
        memory_limits_install(limits);
        seccomp_install_for_real(call->thread);
        long result = staging->needs_emulator
                          ? exec_in_emulator(staging, staging->path, (void *)lists[1])
                          : arch_guarded_syscall(call->number, call->arguments);
        memory_limits_install(&real);
        return result;
    }
    if (settings.isolate && session_lacks_recorder()) {
        reveal_paths(staging, staging->arguments, 0);
        reveal_paths(staging, staging->environment + 1, 0);
    }
    format_text(staging->session_variable, sizeof staging->session_variable,
                RECORDING_SESSION_VARIABLE "%u,%u,%u,%u,%u,%u:%s", (uint64_t)next_session,
                limits->space.soft, limits->space.hard, limits->data.soft, limits->data.hard,
                repeatable_last_reading(), staging->path);
    staging->environment[0] = staging->session_variable;
    if (*settings.emulator)
        return exec_in_emulator(staging, session->collector_path, staging->environment);
    const uint64_t arguments[6] = {(uint64_t)session->collector_path, (uint64_t)staging->arguments,
                                   (uint64_t)staging->environment};
    return arch_guarded_syscall(SYS_execve, arguments);
}

/* Returns only if the exec fails. */
static long hand_over(struct call *call, struct staging *staging, const char *cannot_follow)
{
    struct thread *thread = call->thread;
    uint32_t area = thread->track.area_index;
    process_await_vfork_children(thread);
    if (!signals_block_all(thread))
        return SYSCALL_NOT_MADE;
    terminal_give_up(2);
    timers_give_up();
    if (!thread_is_foreign(thread))
        life_conclude();
    if (cannot_follow && settings.follows_exec)
        session_warn("%s runs unprofiled, because %s", staging->path, cannot_follow);
    session_add_text(staging->path, strlen(staging->path) + 1);
    for (const char **argument = staging->arguments; *argument; argument++)
        session_add_text(*argument, strlen(*argument) + 1);
    /* A vfork child leaves the memory, and the lock in it, to its parent. */
    bool shares_memory = thread_is_foreign(thread);
    int next_session =
        session_announce_exec(area, !cannot_follow, shares_memory, repeatable_next_seed());
    if (next_session >= 0 && !session_lacks_recorder())
        rota_admit(thread->track.area->pid);
    else if (!shares_memory)
        rota_leave(false);
    if (shares_memory)
        process_leave_memory(thread);
    signals_prepare_exec(thread);
    long result = make_exec(call, staging, next_session);
    signals_undo_exec(thread);
    if (shares_memory)
        process_return_to_memory(thread);
    session_retract_exec(area, next_session);
    return result;
}

/* Whether the kernel will refuse a file that the engine cannot load, as it does a script without
 * `#!`, which shells try all the time. */
static bool is_plainly_refused(const struct program *program)
{
    return program->is_unknown_format &&
           KERNEL(SYS_faccessat, AT_FDCWD, "/proc/sys/fs/binfmt_misc/status", F_OK);
}

static long stage_and_exec(struct call *call, struct staging *staging)
{
    bool has_directory = call->number == SYS_execveat;
    int directory = has_directory ? (int)call->arguments[0] : AT_FDCWD;
    uint64_t *a = call->arguments + has_directory;
    char first = 0;
    if (!guest_read(&first, a[0], 1))
        return -EFAULT;
    find_path(staging, directory, a[0]);
    if (identity_redirect(directory, a[0]))
        a[0] = (uint64_t)staging->path;
    int resolved = program_resolve(&staging->program, staging->path);
    /* A descriptor's file may have no name. */
    bool may_be_nameless = has_directory && !first && KERNEL(SYS_fcntl, directory, F_GETFD) >= 0;
    if (resolved && !may_be_nameless &&
        (resolved != -ENOEXEC || is_plainly_refused(&staging->program)))
        return has_directory ? arch_guarded_syscall(call->number, call->arguments) : resolved;
    staging->needs_emulator = *settings.emulator && !resolved && !staging->program.prefix_count;
    long copied = copy_strings(staging, staging->arguments, a[1], 0);
    if (!copied)
        copied = copy_strings(staging, staging->environment + 1, a[2], RECORDING_HIDDEN_PREFIX);
    return copied ? copied : hand_over(call, staging, obstacle(call->thread, staging, resolved));
}

long exec_program(struct call *call)
{
    struct thread *thread = call->thread;
    thread->exec_bytes = sizeof(struct staging);
    thread->exec_memory = pages_allocate(thread->exec_bytes);
    long result = stage_and_exec(call, thread->exec_memory);
    pages_free(thread->exec_memory, thread->exec_bytes);
    thread->exec_memory = NULL;
    return result;
}
