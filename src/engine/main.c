/* The engine's process. It is started by `finegrind record`, or by an exec that is followed, and
 * becomes the program: see RECORDING_SESSION_VARIABLE. libc is not called after start-up. */
#include "base/kernel.h"
#include "engine/code_cache.h"
#include "engine/kept_code.h"
#include "engine/linux/address_space.h"
#include "engine/linux/loader.h"
#include "engine/linux/repeatable.h"
#include "engine/thread.h"

#include <stdlib.h>
#include <string.h>

static struct memory_limits limits;

/* Reads the numbers that an exec passes on, and returns what follows them. */
static char *read_inheritance(char *text)
{
    uint64_t time = 0;
    uint64_t *fields[] = {&limits.space.soft, &limits.space.hard, &limits.data.soft,
                          &limits.data.hard, &time};
    limits = memory_limits_of_kernel();
    for (size_t i = 0; i < sizeof fields / sizeof fields[0] && *text == ','; i++)
        *fields[i] = strtoull(text + 1, &text, 10);
    repeatable_skip_to(time);
    return text;
}

/* Returns the path of the program. */
static const char *join_session(const char *variable)
{
    const size_t name_length = sizeof RECORDING_SESSION_VARIABLE - 1;
    if (!variable || strncmp(variable, RECORDING_SESSION_VARIABLE, name_length) != 0)
        session_fail("this is a part of finegrind; run `finegrind record PROGRAM`");
    char *end = NULL;
    int segment = (int)strtol(variable + name_length, &end, 10);
    end = read_inheritance(end);
    if (*end != ':' || !life_begin(segment))
        session_fail("cannot attach the recorder's shared memory; raise `ulimit -v`");
    return end + 1;
}

/* QEMU 7.2 hands the environment over backwards. */
static void put_session_first(char **environment)
{
    size_t count = 0;
    while (environment[count])
        count++;
    if (!count || *environment[0] != RECORDING_HIDDEN_PREFIX)
        return;
    for (char **first = environment, **last = first + count - 1; first < last; first++, last--) {
        char *swapped = *first;
        *first = *last;
        *last = swapped;
    }
}

static _Noreturn void start_again(char **arguments, char **environment)
{
    session_unlock();
    KERNEL(SYS_execve, session->collector_path, arguments, environment);
    session_fail("cannot start %s again; install finegrind anew", session->collector_path);
}

int main(int argc, char **argv, char **environment)
{
    (void)argc;
    put_session_first(environment);
    const char *path = join_session(environment[0]);
    address_space_keep_clear(argv, environment);
    arch_init();
    session_lock();
    code_cache_init(ADDRESS_OF_CODE_CACHE);
    session->pid = (uint32_t)KERNEL(SYS_getpid);
    if (!kept_code_restore())
        start_again(argv, environment);
    struct thread *thread = thread_create(session->pid);
    if (!thread)
        session_fail("cannot get shared memory for the counters; %s, or raise kernel.shmmax and "
                     "kernel.shmmni",
                     recording_memory_cure(&settings));
    thread->limits = &limits;
    arch_adopt(thread);
    signals_init(thread);
    loader_start(thread, path, argv, environment + 1);
    session_unlock();

    thread_begin(thread);
    arch_start(thread);
}
