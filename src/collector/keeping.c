#include "collector/keeping.h"

#include "base/kernel.h"
#include "collector/session.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    PIECE_BYTES = 256 << 10
};

static long file = -1; /* while restoring */
static enum {
    MEASURING,
    SENDING,
    REFUSED
} saving;
static uint64_t total_bytes;

bool keeping_is_restoring(void)
{
    return file >= 0;
}

static void read_state(char *state, size_t bytes)
{
    /* One call costs less than a fault for each page. */
    if (bytes > PAGE_BYTES)
        KERNEL(SYS_madvise, page_down((uint64_t)state), bytes, MADV_POPULATE_WRITE);
    for (long got; bytes; state += got, bytes -= (size_t)got)
        if ((got = KERNEL(SYS_read, file, state, bytes)) <= 0)
            session_fail("a file of the cache was cut short as it was read; run the command again");
}

static void send_state(const char *state, size_t bytes)
{
    for (size_t piece; bytes && saving == SENDING; state += piece, bytes -= piece) {
        size_t room = PIECE_BYTES - session->request.text_bytes;
        session_add_text(state, piece = bytes < room ? bytes : room);
        if (piece == room &&
            session_request(REQUEST_KEEP_CODE, KEEPING_GOES_ON, total_bytes, 0) < 0)
            saving = REFUSED;
    }
}

void keeping_pass(void *state, size_t bytes)
{
    if (keeping_is_restoring())
        read_state(state, bytes);
    else if (saving == MEASURING)
        total_bytes += bytes;
    else
        send_state(state, bytes);
}

bool keeping_restore(void (*list)(void))
{
    int64_t inode = session_request(REQUEST_KEPT_CODE, 0, 0, 0);
    file = inode > 0 ? KERNEL(SYS_openat, AT_FDCWD, session->text, O_RDONLY | O_NONBLOCK) : -1;
    if (file < 0)
        return inode >= 0;
    /* Another run may have replaced the file that the recorder has checked. */
    struct stat status = {0};
    if (!KERNEL(SYS_fstat, file, &status) && status.st_ino == (uint64_t)inode)
        list();
    KERNEL(SYS_close, file);
    file = -1;
    return true;
}

void keeping_save(void (*list)(void))
{
    if (list) {
        list();
        saving = SENDING;
        list();
    }
    if (saving != REFUSED)
        session_request(REQUEST_KEEP_CODE, list ? KEEPING_ENDS : KEEPING_REMOVES, total_bytes, 0);
}
