/* The process that serves one session: it answers the collector's requests, takes commands from
 * the user, and writes the profile however the program ends.
 *
 * The main thread does all of that. The watcher only wakes it, and the prereader is paused from
 * when the main thread needs lines or forks until it is next idle. */
#ifndef FINEGRIND_RECORDER_RECORDER_H
#define FINEGRIND_RECORDER_RECORDER_H

#include "process/control_channel.h"
#include "recorder/code_map.h"
#include "recorder/kept_file.h"
#include "recorder/pending_counts.h"
#include "recorder/prereader.h"
#include "recorder/progress.h"
#include "recorder/watcher.h"

/* The session's own process, or a vfork child that runs in its memory. */
struct process {
    pid_t pid; /* in the recorder's pid namespace; `pending` has the process's own view */
    struct pending_counts pending;
    bool ended;      /* by an exit, or by an exec that has not been heard to fail */
    pid_t successor; /* the recorder for the program of that exec, or 0 */
};

/* What `finegrind control` and --dump-every have asked for. */
struct steering {
    bool open;
    int listener;                   /* or -1 */
    bool waiting;                   /* `command` waits for the lock */
    struct control_request command; /* its connection is -1 if the timer made it */
    double give_up, next_dump;
};

/* Must not move. */
struct recorder {
    const struct record_options *options;
    struct session session;
    struct code_map code;
    struct kept_file kept;
    bool reads_ahead;        /* the exits of that file, until all are read */
    double end_of_foresight; /* see foresight.h */
    uint32_t foreseen_node;
    struct prereader *prereader;
    struct watcher watcher;
    struct progress progress;
    struct steering steering;
    char *collector_path;
    int late_profiles; /* see late_profiles.h */
    bool is_first;     /* its process is the one that the user started */

    struct process process;
    VECTOR(struct process *) vfork_children;
    int pidfd;    /* -1 where the kernel gives none */
    bool started; /* the collector has the session attached */
    double next_check, check_interval;
};

/* Becomes the recorder of a new session for the process `pid`, and never returns. Once it is ready
 * it closes the descriptor `ready`, after writing a message there if it cannot start. */
_Noreturn void recorder_main(const struct record_options *options, struct session session,
                             struct recording_output *output, pid_t pid, int ready);

/* The rest is shared by the recorder's own files. */

double recorder_now(void);

/* Starts watching a process, in a recorder that has just begun or forked. */
bool recorder_watch(struct recorder *recorder, pid_t pid, struct error *error);

/* Has the object's debug information read while the program runs. */
void recorder_preread(struct recorder *recorder, uint32_t object);

/* While the collector of a new session starts: checks what was kept from the program's last run. */
void recorder_await_program(struct recorder *recorder, const char *program);

/* The collector is running: looks at its mappings, and starts taking commands. */
void recorder_mark_started(struct recorder *recorder);

/* Looks often, for a while, whether the program has left the session. */
void recorder_expect_departure(struct recorder *recorder);

/* The process whose thread has the area; a vfork child is entered when it is first met. */
struct process *recorder_process_of(struct recorder *recorder, const struct area *area);

/* Dumps through the process's pending, with the prereader paused and the progress line erased. */
bool recorder_dump(struct recorder *recorder, struct process *process, uint32_t thread,
                   struct dump_reason reason);

/* Writes the last profile of a process unless it has ended before; false if any was not written. */
bool recorder_end_process(struct recorder *recorder, struct process *process, int signal);

/* Ends every process of the session, as recorder_end_process does, and fills the cache. */
bool recorder_end_all(struct recorder *recorder, int signal);

/* Lets go of the log at once, because its reader waits for that, and exits. */
_Noreturn void recorder_exit(void);

/* Answers the collector's request, if there is one. Returns true if that took more than the
 * answer: time has passed, or this is a recorder that was forked for another session. */
bool requests_serve(struct recorder *recorder);

void steering_open(struct recorder *recorder);
void steering_close(struct recorder *recorder);

/* Takes and carries out commands as far as it can without waiting for the lock, and returns when to
 * call again. */
double steering_update(struct recorder *recorder, bool command_arrived, double now);

#endif
