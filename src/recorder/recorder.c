#include "recorder/recorder.h"

#include "base/clock.h"
#include "base/malloc_pages.h"
#include "base/memory.h"
#include "process/mappings.h"
#include "recorder/late_profiles.h"
#include "recorder/paging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_CHECK_SECONDS 0.001
#define LAST_CHECK_SECONDS 1.0
#define SECONDS_BETWEEN_LOOKS 0.0003

double recorder_now(void)
{
    return (double)clock_now() / SECOND;
}

bool recorder_watch(struct recorder *recorder, pid_t pid, struct error *error)
{
    recording_output_list_leftovers(recorder->process.pending.output,
                                    &recorder->session.shared->leftovers);
    session_claim(&recorder->session);
    recorder->process.pid = pid;
    recorder->check_interval = LAST_CHECK_SECONDS;
    recorder->next_check = recorder_now() + LAST_CHECK_SECONDS;
    if (!watcher_start(&recorder->watcher, &recorder->session, error))
        return false;
    recorder->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (recorder->pidfd >= 0)
        watcher_arm(&recorder->watcher, recorder->pidfd, WATCHED_PROCESS);
    else
        recorder_expect_departure(recorder);
    return true;
}

void recorder_preread(struct recorder *recorder, uint32_t object)
{
    struct loaded_object loaded = recorder->code.objects.items[object];
    prereader_add(recorder->prereader, object, loaded.file->object, loaded.load_bias);
}

void recorder_await_program(struct recorder *recorder, const char *program)
{
    kept_file_open(&recorder->kept, &recorder->code, &recorder->session, program);
    for (uint32_t object = 1; object < recorder->code.objects.count; object++)
        recorder_preread(recorder, object);
}

void recorder_mark_started(struct recorder *recorder)
{
    recorder->started = true;
    code_map_follow(&recorder->code, recorder->process.pid);
    steering_open(recorder);
}

void recorder_expect_departure(struct recorder *recorder)
{
    recorder->check_interval = FIRST_CHECK_SECONDS;
    recorder->next_check = recorder_now() + FIRST_CHECK_SECONDS;
}

struct process *recorder_process_of(struct recorder *recorder, const struct area *area)
{
    uint32_t pid = area ? area->head->pid : 0;
    if (!pid || pid == recorder->process.pending.pid)
        return &recorder->process;
    for (size_t i = 0; i < recorder->vfork_children.count; i++)
        if (recorder->vfork_children.items[i]->pending.pid == pid)
            return recorder->vfork_children.items[i];
    struct process *child = memory_zeroed(1, sizeof *child);
    child->pid =
        mappings_find_child(recorder->process.pid, (pid_t)pid, recorder->session.segment.id);
    child->pending = (struct pending_counts){
        .session = &recorder->session,
        .code = &recorder->code,
        .output = recording_output_for_child(recorder->process.pending.output, child->pid),
        .pid = pid,
    };
    recording_output_note_child(recorder->process.pending.output, child->pid);
    VECTOR_PUSH(&recorder->vfork_children, child);
    return child;
}

bool recorder_dump(struct recorder *recorder, struct process *process, uint32_t thread,
                   struct dump_reason reason)
{
    progress_erase(&recorder->progress, &recorder->session);
    prereader_pause(recorder->prereader);
    return pending_counts_dump(&process->pending, thread, reason);
}

bool recorder_end_process(struct recorder *recorder, struct process *process, int signal)
{
    if (process->ended)
        return true;
    process->ended = true;
    return recorder_dump(recorder, process, ALL_THREADS,
                         (struct dump_reason){.cause = DUMP_EXIT, .signal = signal});
}

bool recorder_end_all(struct recorder *recorder, int signal)
{
    steering_close(recorder);
    bool written = !recorder->is_first || late_profiles_wait(recorder->late_profiles, true);
    uint32_t areas = session_counts(&recorder->session).areas;
    for (uint32_t i = 0; i < areas; i++) {
        struct process *owner = recorder_process_of(recorder, session_area(&recorder->session, i));
        if (owner != &recorder->process)
            written &= recorder_end_process(recorder, owner, SIGKILL);
    }
    written &= recorder_end_process(recorder, &recorder->process, signal);
    /* Before the program ends, so that the next run finds them and a clean-up meets no writer. */
    prereader_pause(recorder->prereader);
    code_map_save_tables(&recorder->code);
    kept_file_close(&recorder->kept);
    return written;
}

void recorder_exit(void)
{
    /* The kernel would close them only after it has freed the memory. */
    closefrom(0);
    _exit(0);
}

/* A successful exec gives no sign but that the session has lost its other process. */
static bool has_departed(struct recorder *recorder, double now)
{
    if (now < recorder->next_check)
        return false;
    recorder->check_interval = fmin(recorder->check_interval * 1.5, LAST_CHECK_SECONDS);
    recorder->next_check = now + recorder->check_interval;
    if (recorder->started)
        return session_is_abandoned(&recorder->session);
    return kill(recorder->process.pid, 0) != 0 && errno == ESRCH;
}

/* The first harvest would wait while all the exits of kept code are read. Returns whether there are
 * more. */
static bool read_ahead(struct recorder *recorder)
{
    const uint32_t exits_at_a_time = 512;
    if (recorder->reads_ahead && (slots_read_exits(&recorder->session, exits_at_a_time) ||
                                  paging_prepare_names(&recorder->session)))
        return true;
    recorder->reads_ahead &= !recorder->started;
    return false;
}

/* Debug information that is not in the cache would keep the program's requests waiting. */
static bool is_foreseeing(const struct recorder *recorder)
{
    if (recorder->process.ended || recorder_now() >= recorder->end_of_foresight)
        return false;
    for (size_t i = 1; i < recorder->code.objects.count; i++) {
        const struct object_info *info = object_info(recorder->code.objects.items[i].file->object);
        if (info->has_debug_info && !info->was_cached)
            return false;
    }
    return true;
}

/* Returns whether there are more nodes. */
static bool foresee(struct recorder *recorder)
{
    prereader_pause(recorder->prereader);
    recorder->foreseen_node =
        pending_counts_foresee(&recorder->process.pending, recorder->foreseen_node);
    return recorder->foreseen_node;
}

static _Noreturn void serve(struct recorder *recorder)
{
    struct session *session = &recorder->session;
    for (;;) {
        uint32_t doorbell = session->shared->request.doorbell;
        if (requests_serve(recorder))
            continue;
        paging_supply(session);
        if (read_ahead(recorder))
            continue;
        bool foresees = is_foreseeing(recorder);
        if (foresees && foresee(recorder))
            continue;
        double now = recorder_now();
        unsigned ready = atomic_exchange(&recorder->watcher.ready, 0);
        if (ready & WATCHED_PROCESS || has_departed(recorder, now))
            break;
        pid_t pid = recorder->process.pid;
        double wake = fmin(steering_update(recorder, ready & WATCHED_CONTROL, now),
                           progress_update(&recorder->progress, session, pid, now));
        if (foresees)
            wake = fmin(wake, now + SECONDS_BETWEEN_LOOKS);
        else if (!recorder->process.ended)
            wake = fmin(wake, prereader_run(recorder->prereader));
        session_wait(session, doorbell, fmin(wake, recorder->next_check) - recorder_now());
    }
    /* The collector announces every end that it can see coming. */
    if (recorder->started && !recorder->process.ended)
        recording_output_note_kill(recorder->process.pending.output);
    if (recorder->started)
        recorder_end_all(recorder, session->shared->failed ? 0 : SIGKILL);
    recorder_exit();
}

/* A pipe of the program's that stayed open here would never show its end to the other side. */
static void close_foreign_descriptors(const struct recorder *recorder, int ready)
{
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != dirfd(folder) && descriptor != ready &&
            descriptor != recorder->progress.terminal &&
            !recording_output_uses(recorder->process.pending.output, descriptor))
            close(descriptor);
    }
    if (folder)
        closedir(folder);
    for (int standard = 0; standard <= STDERR_FILENO; standard++) {
        close(standard);
        open("/dev/null", O_RDWR);
    }
}

/* A mapped ELF file was cut short. That may cost names, but not the profile. */
static void read_zeros_instead(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    if (info->si_code != BUS_ADRERR ||
        mmap((void *)((uintptr_t)info->si_addr & -page_bytes), page_bytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        signal(number, SIG_DFL);
}

static void set_up_signals(void)
{
    signal(SIGCHLD, SIG_IGN);
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = read_zeros_instead, .sa_flags = SA_SIGINFO},
              NULL);
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &bus, NULL);
}

/* They would follow `ulimit -s`, which is for the program, and may be more than can be mapped. */
static void limit_thread_stacks(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

void recorder_main(const struct record_options *options, struct session session,
                   struct recording_output *output, pid_t pid, int ready)
{
    set_up_signals();
    limit_thread_stacks();
    prctl(PR_SET_NAME, "finegrind-rec");
    malloc_pages_keep();
    if (options->no_debuginfod)
        unsetenv("DEBUGINFOD_URLS");

    struct recorder *recorder = memory_zeroed(1, sizeof *recorder);
    recorder->options = options;
    recorder->session = session;
    recorder->collector_path = memory_copy_text(session.shared->collector_path);
    recorder->steering.listener = -1;
    recorder->process.pending = (struct pending_counts){
        .session = &recorder->session, .code = &recorder->code, .output = output};
    recorder->prereader = prereader_create(&recorder->session, options->inlines);
    code_map_init(&recorder->code, options);
    code_map_restart(&recorder->code, &recorder->session);
    progress_open(&recorder->progress, &session, recorder_now());
    close_foreign_descriptors(recorder, ready);
    recorder->late_profiles = late_profiles_open();
    recorder->is_first = true;

    struct error error;
    if (!recorder_watch(recorder, pid, &error)) {
        dprintf(ready, "%s", error.message);
        _exit(1);
    }
    close(ready);
    if (options->program)
        recorder_await_program(recorder, options->program);
    serve(recorder);
}
