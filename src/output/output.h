/* All that a recording gives its user: profile files under the right names, and the log. One
 * output serves one program in one process. The mode in the options decides names, layout and
 * wording, so the recorder need not look at it. Every function may be called after a fork. */
#ifndef FINEGRIND_OUTPUT_OUTPUT_H
#define FINEGRIND_OUTPUT_OUTPUT_H

#include "base/error.h"
#include "profile/profile.h"
#include "protocol/options.h"

#include <sys/types.h>

struct recording_output;

/* Call it in the process that will become the program, before the recorder is forked. It notes the
 * starting directory, opens the log, and checks that the profile can be written; NULL means that
 * the program must not start. Its descriptors are close-on-exec. The options are borrowed. */
struct recording_output *recording_output_open(const struct record_options *options, pid_t pid,
                                               struct error *error);
void recording_output_free(struct recording_output *output);

/* Whether the output needs this descriptor. It has copies of its own, above 2, so the recorder may
 * close or redirect every other. */
bool recording_output_uses(const struct recording_output *output, int descriptor);

/* Whether all profiles of the run go to one device or pipe. */
bool recording_output_is_stream(const struct recording_output *output);

/* Keeps in `leftovers` the files that must go if this process dies. Derived outputs do not. */
void recording_output_list_leftovers(struct recording_output *output,
                                     struct recording_leftovers *leftovers);

/* At REQUEST_START, with that request's text: notes the command and prints any banner. */
void recording_output_start(struct recording_output *output, const char *arguments, size_t bytes);

/* Each returns a new output, and leaves the old one usable. The first is for a fork or vfork child,
 * and is started already. The second is for the profiled program that follows an exec; make it
 * after the DUMP_EXEC dump. */
struct recording_output *recording_output_for_child(const struct recording_output *parent,
                                                    pid_t child);
struct recording_output *recording_output_for_exec(const struct recording_output *before);

/* Each adds a `desc:` line to the part that the next dump writes: the program's own text, or, if
 * the options ask for a spawn_tree, the pid of a process that it has started. */
void recording_output_describe(struct recording_output *output, const char *text);
void recording_output_note_child(struct recording_output *output, pid_t child);

/* A killed program's parent goes on before the profile is written, and must not take an earlier
 * run's file for it. Empties that. */
void recording_output_note_kill(struct recording_output *output);

enum dump_cause {
    DUMP_CLIENT,  /* text: the client's hint, or NULL */
    DUMP_BEFORE,  /* text: the function */
    DUMP_AFTER,   /* text: the function */
    DUMP_BLOCKS,  /* --dump-every-bb */
    DUMP_TIMER,   /* --dump-every */
    DUMP_CONTROL, /* text: the user's hint, or NULL */
    /* These two end the program's profile, and print the closing summary. */
    DUMP_EXEC, /* text: the new program's path */
    DUMP_EXIT,
};

struct dump_reason {
    enum dump_cause cause;
    const char *text; /* borrowed until the dump ends */
    int signal;       /* DUMP_EXIT: the fatal signal, or 0 */
    bool followed;    /* DUMP_EXEC: the new program will be profiled */
    uint64_t blocks;  /* blocks run since the program began, for `Timerange`; 0 if not known */
};

/* A dump is one begin, a write for each thread (or one for all), and an end. If begin returns
 * false no file is due, as before an exec in Valgrind's modes: keep the counts, and call neither
 * write nor end. */
bool recording_output_begin(struct recording_output *output, struct dump_reason reason);

/* Does profile_init, and adds the events in the order of settings.column. */
void recording_output_init_profile(const struct recording_output *output, struct profile *profile);

/* Writes the cost since the previous dump; `thread` is 0 for all threads. Rows belong to part 0,
 * system times are in nanoseconds, and the warnings (naming_advise) go into the summary. It adds
 * the part, notes and creator itself and may change any row, so only free the profile afterwards.
 */
void recording_output_write(struct recording_output *output, struct profile *profile,
                            uint32_t thread);

/* False if any file of this output, in this dump or an earlier one, could not be written; the log
 * has the cause already. */
bool recording_output_end(struct recording_output *output);

/* The exec of the last DUMP_EXEC failed, and the program goes on. */
void recording_output_exec_failed(struct recording_output *output);

/* The file last written, or NULL, and how many dumps there were: for replies to `control`. */
const char *recording_output_last_file(const struct recording_output *output);
unsigned recording_output_dump_count(const struct recording_output *output);

/* The program's arguments, joined by blanks. */
const char *recording_output_command(const struct recording_output *output);

/* Logs a message of the collector or the recorder. Only a client's text needs its own newlines. */
void recording_output_message(struct recording_output *output, enum recording_message kind,
                              const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
