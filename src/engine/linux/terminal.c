#include "engine/linux/terminal.h"

#include "engine/linux/guest_memory.h"

#include <asm/ioctls.h>
#include <sys/uio.h>

static bool given_up;

static bool is_terminal(int descriptor)
{
    return descriptor >= 0 && descriptor <= 2 && settings.terminal_fds >> descriptor & 1 &&
           !given_up;
}

static void hold(void)
{
    static const char erase_line[] = "\r\033[K";
    enum {
        PATIENCE = 100000
    };
    uint32_t state = session->progress;
    for (int tries = 0; (state == PROGRESS_DRAWING && tries < PATIENCE) ||
                        !atomic_compare_exchange_strong(&session->progress, &state, PROGRESS_HELD);
         tries++) {
        KERNEL(SYS_sched_yield);
        state = session->progress;
    }
    if (state == PROGRESS_SHOWN)
        KERNEL(SYS_write, 2, erase_line, sizeof erase_line - 1);
}

void terminal_give_up(int descriptor)
{
    if (!is_terminal(descriptor))
        return;
    hold();
    given_up = true;
}

void terminal_note_control(int descriptor, uint64_t request)
{
    if (request == TCSETS || request == TCSETSW || request == TCSETSF)
        terminal_give_up(descriptor);
}

/* Where the last byte written is, or 0 if that is not simply told. */
static uint64_t last_byte(const struct call *call, long written)
{
    const uint64_t *a = call->arguments;
    if (call->number == SYS_write)
        return a[1] + (uint64_t)written - 1;
    struct iovec piece = {0};
    for (uint64_t i = 0; i < a[2] && guest_read(&piece, a[1] + i * sizeof piece, sizeof piece);
         i++) {
        if ((size_t)written <= piece.iov_len)
            return (uint64_t)piece.iov_base + (uint64_t)written - 1;
        written -= (long)piece.iov_len;
    }
    return 0;
}

long terminal_write(struct call *call)
{
    static unsigned writers;
    if (!is_terminal((int)call->arguments[0]))
        return syscalls_pass(call);
    hold();
    writers++;
    long written = syscalls_pass(call);
    char last = 0;
    if (--writers == 0 && !given_up && written > 0 &&
        guest_read(&last, last_byte(call, written), 1) && last == '\n')
        session->progress = PROGRESS_CLEAR;
    return written;
}
