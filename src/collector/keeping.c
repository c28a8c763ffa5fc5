#include "collector/keeping.h"

#include "base/kernel.h"
#include "collector/session.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static long file = -1; /* while restoring */
static bool has_failed;
static void (*accepted)(void);
static uint64_t total_bytes, bytes_sent;

bool keeping_is_restoring(void)
{
    return file >= 0 && !has_failed;
}

static void read_state(char *state, size_t bytes)
{
    /* One call costs less than a fault for each page. */
    if (bytes > PAGE_BYTES)
        KERNEL(SYS_madvise, page_down((uint64_t)state), bytes, MADV_POPULATE_WRITE);
    while (bytes && !has_failed) {
        long got = KERNEL(SYS_read, file, state, bytes);
        has_failed = got <= 0;
        state += got;
        bytes -= (size_t)got;
    }
}

static void send_state(const char *state, size_t bytes)
{
    for (size_t piece; bytes; state += piece, bytes -= piece) {
        while (session->kept.taken != session->kept.sent && !session_lacks_recorder())
            session_wait_while(&session->kept.taken, session->kept.sent - 1);
        size_t at = bytes_sent % RECORDING_PIECE_BYTES, room = RECORDING_PIECE_BYTES - at;
        memcpy(session->text + at, state, piece = bytes < room ? bytes : room);
        bytes_sent += piece;
        if (piece == room || bytes_sent == total_bytes) {
            session->kept.sent++;
            KERNEL(SYS_futex, &session->kept.sent, FUTEX_WAKE, 1);
        }
    }
}

void keeping_pass(void *state, size_t bytes)
{
    if (file >= 0)
        read_state(state, bytes);
    else if (accepted)
        send_state(state, bytes);
    else
        total_bytes += bytes;
}

enum keeping_start keeping_restore(void (*list)(void))
{
    int64_t inode = session_request(REQUEST_KEPT_CODE, 0, 0, 0);
    file = inode > 0 ? KERNEL(SYS_openat, AT_FDCWD, session->text, O_RDONLY | O_NONBLOCK) : -1;
    if (file < 0)
        return inode < 0 ? KEEPING_OFF : KEEPING_ON;
    /* Another run may have replaced the file that the recorder has checked. */
    struct stat status = {0};
    struct recording_counts before = session->count;
    if (!KERNEL(SYS_fstat, file, &status) && status.st_ino == (uint64_t)inode)
        list();
    KERNEL(SYS_close, file);
    file = -1;
    if (has_failed)
        session->count = before;
    return has_failed ? KEEPING_BROKEN : KEEPING_ON;
}

void keeping_offer(void (*list)(void))
{
    if (list)
        list();
    if (session_request(REQUEST_KEEP_CODE, total_bytes, 0, 0) >= 0)
        accepted = list;
}

void keeping_send(void)
{
    if (accepted)
        accepted();
}
