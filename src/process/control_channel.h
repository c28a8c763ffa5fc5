/* How `finegrind control` reaches a running collector: an abstract Unix socket named after the
 * profiled process, which vanishes with its owner. Each side checks that the other belongs to the
 * same user, because anyone may connect to, or take, an abstract name. */
#ifndef FINEGRIND_PROCESS_CONTROL_CHANNEL_H
#define FINEGRIND_PROCESS_CONTROL_CHANNEL_H

#include "base/error.h"
#include "base/vector.h"

#include <sys/types.h>

enum control_command {
    CONTROL_DUMP,
    CONTROL_ZERO,
    CONTROL_ON,
    CONTROL_OFF,
    CONTROL_STATUS,
    CONTROL_KILL,
    CONTROL_COMMAND_COUNT
};

#define CONTROL_HINT_BYTES 1024

/* With this hint, the status of a recording is some remarks, "events: NAME...", and for each thread
 * "thread: NUMBER COST..." and its open calls, innermost first: "call: COUNT COST... FUNCTION". */
#define CONTROL_THREADS_HINT "threads"

struct control_request {
    enum control_command command;
    char hint[CONTROL_HINT_BYTES]; /* the user's label for a dump, or "" */
    int connection;
};

bool control_parse_command(const char *name, enum control_command *command);

/* The collector's side. Returns a close-on-exec descriptor that polls readable when a request
 * waits, or -1. Closing it stops listening. */
int control_listen(pid_t profiled_pid, struct error *error);

/* Takes one request. Fails if there is none, or it is malformed or from another user; waits at
 * most 0.1 s for a client that has connected and is silent. */
bool control_receive(int listener, struct control_request *request);

/* Ends a received request, once its work is done. The text is one or more lines for the user,
 * with no final newline. Never blocks, and never raises SIGPIPE. */
void control_reply(struct control_request *request, bool succeeded, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The client's side. Waits for the reply and returns its text, released with free(), or NULL. */
char *control_send(pid_t profiled_pid, enum control_command command, const char *hint,
                   struct error *error);

/* Appends the processes that this user can steer, in ascending order. */
typedef VECTOR(pid_t) control_pids;
void control_list(control_pids *pids);

#endif
