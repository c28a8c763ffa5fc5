/* A handler for each of the collector's requests; layout.h says what they mean. */
#include "base/memory.h"
#include "process/mappings.h"
#include "recorder/late_profiles.h"
#include "recorder/paging.h"
#include "recorder/recorder.h"
#include "recorder/rules.h"
#include "symbols/names.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A longer run has its first harvest by then. */
#define FORESIGHT_SECONDS 0.02

/* A private copy, which the program cannot change. */
struct request {
    uint32_t asked;
    uint64_t a, b, c;
    char *text; /* ended by a further NUL */
    size_t text_bytes;
};

/* Returned where the answer has been given, or is the parent's to give in a forked recorder. */
#define NO_REPLY INT64_MIN

static void warn(struct recorder *recorder, const char *consequence, const struct error *error)
{
    progress_erase(&recorder->progress, &recorder->session);
    recording_output_message(recorder->process.pending.output, MESSAGE_WARNING, "%s: %s",
                             consequence, error->message);
}

static struct process *asking_process(struct recorder *recorder, const struct request *request)
{
    return recorder_process_of(recorder, session_area(&recorder->session, request->a));
}

static uint32_t asking_thread(const struct recorder *recorder, const struct request *request)
{
    const struct area *area = session_area(&recorder->session, request->a);
    return area && !recorder->options->spawn_tree ? area->head->thread : ALL_THREADS;
}

static void forget_vfork_child(struct recorder *recorder, struct process *child)
{
    size_t i = 0;
    while (recorder->vfork_children.items[i] != child)
        i++;
    recorder->vfork_children.items[i] =
        recorder->vfork_children.items[--recorder->vfork_children.count];
    pending_counts_clear(&child->pending);
    recording_output_free(child->pending.output);
    free(child);
}

static int64_t on_areas(struct recorder *recorder, const struct request *request)
{
    struct error error;
    if (!session_attach_areas(&recorder->session, (int)request->a, request->b, request->c,
                              &error)) {
        warn(recorder, "the cost of some threads will be missing", &error);
        return -1;
    }
    session_answer(&recorder->session, request->asked, 0);
    /* Kept code tells how large the tree may get; see paging_note_restored. */
    if (request->b == 0 && request->c && !recorder->reads_ahead)
        paging_start(&recorder->session, session_area(&recorder->session, 0));
    return NO_REPLY;
}

static int64_t on_object(struct recorder *recorder, const struct request *request)
{
    if (!recorder->code.maps)
        code_map_follow(&recorder->code, recorder->process.pid);
    uint32_t index =
        code_map_describe(&recorder->code, &recorder->session, request->a, request->c, request->b);
    if (index)
        recorder_preread(recorder, index);
    return index;
}

static char *name_of_function(const struct recorder *recorder, uint64_t index)
{
    if (index >= session_counts(&recorder->session).functions)
        return memory_copy_text("???");
    struct recording_function function = recorder->session.shared->functions[index];
    if (function.object == 0 || function.object >= recorder->code.objects.count)
        return name_of_offset("???", function.address);
    struct loaded_object loaded = recorder->code.objects.items[function.object];
    uint64_t address = function.address - loaded.load_bias;
    const struct object_function *symbol = object_function_at(loaded.file->object, address);
    return symbol ? name_of_symbol(symbol->raw_name, recorder->options->demangle)
                  : name_of_offset(loaded.file->path, address);
}

static int64_t on_dump(struct recorder *recorder, const struct request *request)
{
    struct dump_reason reason = {.cause = DUMP_BLOCKS};
    uint32_t thread = asking_thread(recorder, request);
    char *function = NULL;
    if (request->b == TRIGGER_CLIENT || request->b == TRIGGER_MONITOR) {
        reason.cause = request->b == TRIGGER_CLIENT ? DUMP_CLIENT : DUMP_CONTROL;
        reason.text = *request->text ? request->text : NULL;
    } else if (request->b == TRIGGER_BLOCKS) {
        thread = ALL_THREADS;
    } else {
        reason.cause = request->b == TRIGGER_BEFORE ? DUMP_BEFORE : DUMP_AFTER;
        reason.text = function = name_of_function(recorder, request->c);
    }
    recorder_dump(recorder, asking_process(recorder, request), thread, reason);
    free(function);
    return 0;
}

static int64_t on_zero(struct recorder *recorder, const struct request *request)
{
    pending_counts_zero(&asking_process(recorder, request)->pending,
                        asking_thread(recorder, request));
    return 0;
}

static int64_t on_recycle(struct recorder *recorder, const struct request *request)
{
    (void)request;
    prereader_pause(recorder->prereader);
    pending_counts_take_all(&recorder->process.pending);
    for (size_t i = 0; i < recorder->vfork_children.count; i++)
        pending_counts_take_all(&recorder->vfork_children.items[i]->pending);
    session_forget_exits(&recorder->session);
    recorder->reads_ahead = false;
    prereader_forget_blocks(recorder->prereader);
    return 0;
}

static int64_t on_release(struct recorder *recorder, const struct request *request)
{
    struct area *area = session_area(&recorder->session, request->a);
    if (!area)
        return 0;
    struct process *process = recorder_process_of(recorder, area);
    if (process == &recorder->process) {
        prereader_pause(recorder->prereader);
        pending_counts_take_area(&process->pending, area);
    } else {
        recorder_end_process(recorder, process, SIGKILL);
        pending_counts_discard_area(&recorder->session, area);
        forget_vfork_child(recorder, process);
    }
    return 0;
}

/* Forks a recorder for `session`, which the parent then lets go of. Returns as fork does. The child
 * keeps the opened objects, and still has to be given its pending counts and its process. */
static pid_t fork_recorder(struct recorder *recorder, struct session *session, struct error *error)
{
    /* Other processes write on the terminal without erasing the line first. */
    progress_close(&recorder->progress, &recorder->session);
    prereader_pause(recorder->prereader);
    pid_t child = fork();
    if (child < 0)
        error_set(error, "cannot start a recorder: %s; check `ulimit -u`", strerror(errno));
    if (child != 0) {
        session_detach(session);
        return child;
    }
    prereader_forget_threads(recorder->prereader);
    close(recorder->watcher.epoll);
    if (recorder->pidfd >= 0)
        close(recorder->pidfd);
    if (recorder->steering.listener >= 0)
        close(recorder->steering.listener);
    if (recorder->steering.waiting && recorder->steering.command.connection >= 0)
        close(recorder->steering.command.connection);
    recorder->steering = (struct steering){.listener = -1};
    session_detach(&recorder->session);
    recorder->session = *session;
    return 0;
}

/* In a forked recorder: takes over as that of `pid`, with the pending counts of the main process.
 */
static void take_over(struct recorder *recorder, pid_t pid, struct recording_output *output)
{
    recorder->is_first &= pid == recorder->process.pid;
    recorder->end_of_foresight = recorder->foreseen_node = 0;
    while (recorder->vfork_children.count)
        forget_vfork_child(recorder, recorder->vfork_children.items[0]);
    recording_output_free(recorder->process.pending.output);
    recorder->process = (struct process){.pending = recorder->process.pending};
    recorder->process.pending.output = output;
    struct error error;
    if (!recorder_watch(recorder, pid, &error)) {
        warn(recorder, "a child process is not profiled", &error);
        recorder_exit();
    }
}

static int64_t on_fork(struct recorder *recorder, const struct request *request)
{
    struct pending_counts *pending = &recorder->process.pending;
    bool inherits = recorder->session.settings.like_valgrind && !recorder->options->spawn_tree;
    struct session session;
    struct error error;
    pid_t pid = mappings_find_child(recorder->process.pid, (pid_t)request->a, (int)request->b);
    pid_t child = -1;
    if (session_attach(&session, &recorder->session.settings, (int)request->b, &error) &&
        session_attach_areas(&session, (int)request->c, 0, 1, &error)) {
        if (inherits) {
            prereader_pause(recorder->prereader);
            pending_counts_take_all(pending);
        }
        code_map_read_generated(&recorder->code, &recorder->session);
        child = fork_recorder(recorder, &session, &error);
    } else {
        session_detach(&session);
    }
    if (child < 0)
        warn(recorder, "a child process is not profiled", &error);
    if (child > 0)
        recording_output_note_child(pending->output, pid);
    if (child != 0)
        return child < 0 ? -1 : 0;

    if (!inherits)
        pending_counts_clear(pending);
    take_over(recorder, pid, recording_output_for_child(pending->output, pid));
    recorder_mark_started(recorder);
    return NO_REPLY;
}

/* Returns the segment of the new program's session, or -1. */
static int64_t follow_exec(struct recorder *recorder, struct process *process,
                           const struct request *request)
{
    struct recording_settings settings = recorder->session.settings;
    settings.terminal_fds = 0;
    pid_t pid = process->pid, successor = -1;
    struct session session;
    struct error error;
    if (session_create(&session, &settings, pid, recorder->collector_path, &error)) {
        session.shared->instrumenting = recorder->options->spawn_tree
                                            ? recorder->session.shared->instrumenting
                                            : recorder->options->instrument_at_start;
        session.shared->random_seed = request->c;
        session.shared->has_reaper = recorder->session.shared->has_reaper;
        /* The collector may read the session as soon as it has the reply. */
        session.shared->objects[0].unnamed_rule = rules_for_object(recorder->options, NULL);
        successor = fork_recorder(recorder, &session, &error);
    }
    if (successor < 0) {
        warn(recorder, "the next program is not profiled", &error);
        return -1;
    }
    if (successor > 0) {
        process->successor = successor;
        return session.segment.id;
    }
    struct recording_output *output = recording_output_for_exec(process->pending.output);
    pending_counts_clear(&recorder->process.pending);
    code_map_restart(&recorder->code, &recorder->session);
    prereader_forget_blocks(recorder->prereader);
    recorder->started = false;
    take_over(recorder, pid, output);
    char *program = *request->text == '/'
                        ? memory_copy_text(request->text)
                        : memory_format("/proc/%d/cwd/%s", (int)pid, request->text);
    recorder_await_program(recorder, program);
    free(program);
    return NO_REPLY;
}

static int64_t on_exec(struct recorder *recorder, const struct request *request)
{
    struct process *process = asking_process(recorder, request);
    bool follow =
        request->b && rules_follow_exec(recorder->options, request->text, request->text_bytes);
    progress_close(&recorder->progress, &recorder->session);
    process->ended = true;
    if (process == &recorder->process)
        steering_close(recorder);
    if (process == &recorder->process && recorder->is_first)
        late_profiles_wait(recorder->late_profiles, !follow);
    recorder_dump(recorder, process, ALL_THREADS,
                  (struct dump_reason){DUMP_EXEC, request->text, .followed = follow});
    int64_t reply = follow ? follow_exec(recorder, process, request) : -1;
    if (reply != NO_REPLY && process == &recorder->process)
        recorder_expect_departure(recorder);
    return reply;
}

static int64_t on_exec_failed(struct recorder *recorder, const struct request *request)
{
    struct process *process = asking_process(recorder, request);
    if (!process->ended)
        return 0;
    /* It has not begun, and lives as long as the asking process. */
    if (process->successor)
        kill(process->successor, SIGKILL);
    process->successor = 0;
    process->ended = false;
    recording_output_exec_failed(process->pending.output);
    if (process == &recorder->process)
        steering_open(recorder);
    return 0;
}

/* Harnesses that use Valgrind's command line read a child's file as soon as it has ended, and a
 * parent may overwrite a program that is not the system's. */
static bool may_write_late(const struct recorder *recorder)
{
    return !recorder->is_first && recorder->options->compat_mode == COMPAT_NONE &&
           !recording_output_is_stream(recorder->process.pending.output) &&
           code_map_is_all_packaged(&recorder->code);
}

static _Noreturn void exit_before_writing(struct recorder *recorder, const struct request *request)
{
    steering_close(recorder);
    code_map_read_generated(&recorder->code, &recorder->session);
    session_answer(&recorder->session, request->asked, (int64_t)request->b);
    late_profiles_end(recorder->late_profiles, recorder_end_all(recorder, (int)request->c));
    recorder_exit();
}

static int64_t on_exit_request(struct recorder *recorder, const struct request *request)
{
    struct process *process = asking_process(recorder, request);
    bool last = process == &recorder->process;
    if (last && may_write_late(recorder) && late_profiles_begin(recorder->late_profiles))
        exit_before_writing(recorder, request);
    bool written = last ? recorder_end_all(recorder, (int)request->c)
                        : recorder_end_process(recorder, process, (int)request->c);
    int64_t code = written || request->b & 0xff ? (int64_t)request->b : EXIT_FAILURE;
    if (!last)
        return code;
    session_answer(&recorder->session, request->asked, code);
    recorder_exit();
}

static int64_t on_message(struct recorder *recorder, const struct request *request)
{
    progress_erase(&recorder->progress, &recorder->session);
    recording_output_message(recorder->process.pending.output, MIN(request->a, MESSAGE_CLIENT),
                             "%s", request->text);
    return 0;
}

/* The program runs on during a harvest, and should not wait for it to load a library. */
static void serve_meanwhile(void *data)
{
    struct recorder *recorder = data;
    const struct recording_request *request = &recorder->session.shared->request;
    if (request->asked != request->answered && request->kind == REQUEST_OBJECT)
        requests_serve(recorder);
    paging_supply(&recorder->session);
}

static int64_t on_start(struct recorder *recorder, const struct request *request)
{
    recording_output_start(recorder->process.pending.output, request->text, request->text_bytes);
    recorder_mark_started(recorder);
    session_answer(&recorder->session, request->asked, 0);
    if (recorder->reads_ahead) {
        recorder->end_of_foresight = recorder_now() + FORESIGHT_SECONDS;
        paging_note_restored(&recorder->session);
    }
    return NO_REPLY;
}

static int64_t on_harvest(struct recorder *recorder, const struct request *request)
{
    struct area *area = session_area(&recorder->session, request->a);
    if (!area)
        return 0;
    session_answer(&recorder->session, request->asked, 0);
    if (recorder->session.settings.stacks)
        prereader_pause(recorder->prereader);
    struct pending_counts *pending = &recorder_process_of(recorder, area)->pending;
    pending->harvest.meanwhile = serve_meanwhile;
    pending->harvest.meanwhile_data = recorder;
    pending_counts_take_left_arena(pending, area);
    pending->harvest.meanwhile = NULL;
    return NO_REPLY;
}

static int64_t on_names(struct recorder *recorder, const struct request *request)
{
    (void)request;
    code_map_read_generated(&recorder->code, &recorder->session);
    return 0;
}

static int64_t on_skip_object(struct recorder *recorder, const struct request *request)
{
    code_map_skip(&recorder->code, &recorder->session, request->text);
    return 0;
}

static int64_t on_describe(struct recorder *recorder, const struct request *request)
{
    recording_output_describe(asking_process(recorder, request)->pending.output, request->text);
    return 0;
}

static int64_t on_kept_code(struct recorder *recorder, const struct request *request)
{
    (void)request;
    /* An engine that asks again has dropped what it had restored. */
    session_forget_exits(&recorder->session);
    int64_t inode = kept_file_offer(&recorder->kept, &recorder->session);
    recorder->reads_ahead = inode > 0;
    return inode;
}

static int64_t on_keep_code(struct recorder *recorder, const struct request *request)
{
    return kept_file_accept(&recorder->kept, &recorder->code, &recorder->session, request->a);
}

static int64_t (*const handlers[])(struct recorder *, const struct request *) = {
    [REQUEST_START] = on_start,
    [REQUEST_AREAS] = on_areas,
    [REQUEST_OBJECT] = on_object,
    [REQUEST_DUMP] = on_dump,
    [REQUEST_ZERO] = on_zero,
    [REQUEST_RECYCLE] = on_recycle,
    [REQUEST_RELEASE] = on_release,
    [REQUEST_FORK] = on_fork,
    [REQUEST_EXEC] = on_exec,
    [REQUEST_EXEC_FAILED] = on_exec_failed,
    [REQUEST_EXIT] = on_exit_request,
    [REQUEST_MESSAGE] = on_message,
    [REQUEST_HARVEST] = on_harvest,
    [REQUEST_NAMES] = on_names,
    [REQUEST_SKIP_OBJECT] = on_skip_object,
    [REQUEST_KEPT_CODE] = on_kept_code,
    [REQUEST_KEEP_CODE] = on_keep_code,
    [REQUEST_DESCRIBE] = on_describe,
};

bool requests_serve(struct recorder *recorder)
{
    const struct recording_session *shared = recorder->session.shared;
    uint32_t asked = shared->request.asked;
    recorder->process.pending.pid = shared->pid;
    if (asked == shared->request.answered)
        return false;
    uint32_t kind = shared->request.kind, text_bytes = shared->request.text_bytes;
    struct request request = {asked, shared->request.a, shared->request.b, shared->request.c,
                              .text_bytes = MIN(text_bytes, RECORDING_TEXT_BYTES)};
    request.text = memory_zeroed(request.text_bytes + 1, 1);
    memcpy(request.text, shared->text, request.text_bytes);
    int64_t reply = kind < COUNT_OF(handlers) ? handlers[kind](recorder, &request) : -1;
    free(request.text);
    if (reply != NO_REPLY)
        session_answer(&recorder->session, asked, reply);
    return reply == NO_REPLY;
}
