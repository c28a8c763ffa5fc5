/* A request is one packet, "COMMAND HINT". The reply is one packet, '+' or '-' and the text. */
#include "process/control_channel.h"

#include "base/memory.h"
#include "process/procfs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define NAME_PREFIX "finegrind-control-"

enum {
    REPLY_BYTES = 32768,
    SILENT_CLIENT_MS = 5000, /* on a busy machine it may lose its turn just after connecting */
    START_UP_SECONDS = 5,
    RETRY_MICROSECONDS = 5000,
    BACKLOG = 16
};

static const char *const command_names[CONTROL_COMMAND_COUNT] = {
    [CONTROL_DUMP] = "dump", [CONTROL_ZERO] = "zero",     [CONTROL_ON] = "on",
    [CONTROL_OFF] = "off",   [CONTROL_STATUS] = "status", [CONTROL_KILL] = "kill",
};

bool control_parse_command(const char *name, enum control_command *command)
{
    for (size_t i = 0; i < COUNT_OF(command_names); i++) {
        if (strcmp(name, command_names[i]) == 0) {
            *command = (enum control_command)i;
            return true;
        }
    }
    return false;
}

static socklen_t socket_address(pid_t pid, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, NAME_PREFIX "%d", (int)pid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static bool peer_is_same_user(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}

int control_listen(pid_t profiled_pid, struct error *error)
{
    struct sockaddr_un address;
    socklen_t size = socket_address(profiled_pid, &address);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
        listen(listener, BACKLOG) == 0)
        return listener;
    error_set(error, "`finegrind control %d` will not reach this run: %s", (int)profiled_pid,
              errno == EADDRINUSE ? "another run has that process id" : strerror(errno));
    if (listener >= 0)
        close(listener);
    return -1;
}

static bool read_request(struct control_request *request)
{
    char packet[CONTROL_HINT_BYTES + 16];
    struct pollfd waiting = {.fd = request->connection, .events = POLLIN};
    while (poll(&waiting, 1, SILENT_CLIENT_MS) < 0 && errno == EINTR)
        continue;
    ssize_t length = recv(request->connection, packet, sizeof packet - 1, 0);
    if (length <= 0)
        return false;
    packet[length] = '\0';
    char *hint = strchr(packet, ' ');
    if (!hint || strlen(hint) > sizeof request->hint)
        return false;
    memcpy(request->hint, hint + 1, strlen(hint));
    *hint = '\0';
    return control_parse_command(packet, &request->command);
}

bool control_receive(int listener, struct control_request *request)
{
    request->connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (request->connection < 0)
        return false;
    if (peer_is_same_user(request->connection) && read_request(request))
        return true;
    control_reply(request, false, "the request was refused");
    return false;
}

void control_reply(struct control_request *request, bool succeeded, const char *format, ...)
{
    char packet[REPLY_BYTES];
    packet[0] = succeeded ? '+' : '-';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(packet + 1, sizeof packet - 1, format, arguments);
    va_end(arguments);
    send(request->connection, packet, strlen(packet), MSG_NOSIGNAL);
    close(request->connection);
    request->connection = -1;
}

/* A script may steer a run that it has only just put in the background. */
static bool may_be_starting(pid_t pid)
{
    return errno == ECONNREFUSED && !procfs_has_ended(pid) && procfs_age(pid) < START_UP_SECONDS;
}

/* Returns a connection to this user's collector for the process, or -1. */
static int connect_to(pid_t pid, int socket_flags, struct error *error)
{
    struct sockaddr_un address;
    socklen_t size = socket_address(pid, &address);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | socket_flags, 0);
    if (connection < 0) {
        error_set(error, "cannot make a socket: %s", strerror(errno));
        return -1;
    }
    bool connected;
    while (!(connected = connect(connection, (struct sockaddr *)&address, size) == 0) &&
           !(socket_flags & SOCK_NONBLOCK) && may_be_starting(pid))
        usleep(RETRY_MICROSECONDS);
    if (connected) {
        if (peer_is_same_user(connection))
            return connection;
        error_set(error, "process %d is profiled by another user; only that user can steer it",
                  (int)pid);
    } else if (kill(pid, 0) != 0 && errno == ESRCH) {
        error_set(error, "there is no process %d; `finegrind control` lists the profiled ones",
                  (int)pid);
    } else {
        error_set(error,
                  "process %d is not under `finegrind record` or `finegrind sample`; "
                  "`finegrind control` lists those that are",
                  (int)pid);
    }
    close(connection);
    return -1;
}

char *control_send(pid_t profiled_pid, enum control_command command, const char *hint,
                   struct error *error)
{
    if (hint && strlen(hint) >= CONTROL_HINT_BYTES) {
        error_set(error, "the label is too long; the limit is %d bytes", CONTROL_HINT_BYTES - 1);
        return NULL;
    }
    int connection = connect_to(profiled_pid, 0, error);
    if (connection < 0)
        return NULL;
    char *request = memory_format("%s %s", command_names[command], hint ? hint : "");
    char reply[REPLY_BYTES];
    ssize_t length = send(connection, request, strlen(request), MSG_NOSIGNAL);
    if (length > 0)
        length = TEMP_FAILURE_RETRY(recv(connection, reply, sizeof reply - 1, 0));
    free(request);
    close(connection);
    if (length <= 0) {
        error_set(error, "the run of process %d ended before it answered", (int)profiled_pid);
        return NULL;
    }
    reply[length] = '\0';
    if (reply[0] == '+')
        return memory_copy_text(reply + 1);
    error_set(error, "%s", reply + 1);
    return NULL;
}

static int compare_pids(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

void control_list(control_pids *pids)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return;
    char line[512];
    size_t first = pids->count;
    while (fgets(line, sizeof line, sockets)) {
        /* Accepted connections carry the name too; only a listener has the flag 0x10000. */
        const char *name = strstr(line, " @" NAME_PREFIX);
        if (!name || !strstr(line, " 00010000 "))
            continue;
        pid_t pid = (pid_t)strtol(name + strlen(" @" NAME_PREFIX), NULL, 10);
        struct error ignored;
        int connection = pid > 0 ? connect_to(pid, SOCK_NONBLOCK, &ignored) : -1;
        if (connection >= 0) {
            VECTOR_PUSH(pids, pid);
            close(connection);
        }
    }
    fclose(sockets);
    if (pids->count > first)
        qsort(pids->items + first, pids->count - first, sizeof *pids->items, compare_pids);
}
