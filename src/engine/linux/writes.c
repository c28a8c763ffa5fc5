#include "engine/linux/writes.h"

#include "collector/format.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/isolation/machine.h"
#include "engine/linux/isolation/rota.h"
#include "engine/linux/polls.h"
#include "engine/linux/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool is_send(const struct call *call)
{
    return call->number == SYS_sendto || call->number == SYS_sendmsg;
}

static long pass(struct call *call)
{
    return is_send(call) ? syscalls_pass(call) : terminal_write(call);
}

/* Others may share the descriptor's flags, so the pipe is opened again. */
static long try_pipe(const struct call *call)
{
    const uint64_t *a = call->arguments;
    char path[48];
    format_text(path, sizeof path, "/proc/thread-self/fd/%u", (uint64_t)(uint32_t)a[0]);
    long pipe = KERNEL(SYS_openat, AT_FDCWD, path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (pipe < 0)
        return POLLS_LEFT_TO_KERNEL;
    KERNEL(SYS_fcntl, pipe, F_SETFL, O_NONBLOCK | (KERNEL(SYS_fcntl, a[0], F_GETFL) & O_DIRECT));
    long result = KERNEL(call->number, pipe, a[1], a[2]);
    KERNEL(SYS_close, pipe);
    return result;
}

static long try_socket(const struct call *call)
{
    const uint64_t *a = call->arguments;
    if (call->number == SYS_sendto)
        return KERNEL(SYS_sendto, a[0], a[1], a[2], a[3] | MSG_DONTWAIT, a[4], a[5]);
    if (call->number == SYS_sendmsg)
        return KERNEL(SYS_sendmsg, a[0], a[1], a[2] | MSG_DONTWAIT);
    if (call->number == SYS_write)
        return KERNEL(SYS_sendto, a[0], a[1], a[2], MSG_DONTWAIT, 0, 0);
    const struct msghdr message = {.msg_iov = (struct iovec *)a[1], .msg_iovlen = a[2]};
    return KERNEL(SYS_sendmsg, a[0], &message, MSG_DONTWAIT);
}

/* The bytes that follow the first `done`, as far as they lie together; none at the end. */
static struct iovec rest_of(const struct call *call, uint64_t done)
{
    const uint64_t *a = call->arguments;
    if (call->number == SYS_write || call->number == SYS_sendto)
        return (struct iovec){(char *)a[1] + done, a[2] - done};
    struct msghdr message = {.msg_iov = (struct iovec *)a[1], .msg_iovlen = a[2]};
    if (call->number == SYS_sendmsg && !guest_read(&message, a[1], sizeof message))
        return (struct iovec){0};
    struct iovec piece;
    for (size_t i = 0; i < message.msg_iovlen &&
                       guest_read(&piece, (uint64_t)(message.msg_iov + i), sizeof piece);
         i++) {
        if (done < piece.iov_len)
            return (struct iovec){(char *)piece.iov_base + done, piece.iov_len - done};
        done -= piece.iov_len;
    }
    return (struct iovec){0};
}

long writes_call(struct call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t flags = !is_send(call) ? 0 : a[call->number == SYS_sendto ? 3 : 2];
    struct stat status = {0};
    if (rota_is_shared() && !(flags & MSG_DONTWAIT))
        KERNEL(SYS_fstat, a[0], &status);
    bool is_pipe = S_ISFIFO(status.st_mode) && !is_send(call);
    /* How fast a standard stream is read must not change whose turn it is. */
    if ((!is_pipe && !S_ISSOCK(status.st_mode)) || !polls_may_wait(a[0], O_WRONLY) ||
        machine_stream_of(a[0]) >= 0)
        return pass(call);
    uint64_t deadline = polls_socket_deadline(call->thread, a[0], SO_SNDTIMEO);
    struct call next = *call;
    for (long done = 0;;) {
        long result = polls_try(&next, is_pipe ? try_pipe : try_socket, deadline);
        if (result == POLLS_LEFT_TO_KERNEL)
            result = pass(&next);
        if (result <= 0)
            return done ? done : result;
        turns_collect_returned();
        done += result;
        struct iovec rest = rest_of(call, (uint64_t)done);
        if (!rest.iov_len)
            return done;
        next = (struct call){call->thread,
                             is_send(call) ? SYS_sendto : SYS_write,
                             {a[0], (uint64_t)rest.iov_base, rest.iov_len, flags}};
    }
}
