#include "engine/linux/tasks.h"

#include "base/kernel.h"
#include "collector/format.h"
#include "engine/linux/text.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

enum {
    FIELDS_FROM_STATE_TO_THREADS = 17
};

static uint64_t thread_count(const char *field)
{
    for (int blanks = 0; *field && blanks < FIELDS_FROM_STATE_TO_THREADS; field++)
        blanks += *field == ' ';
    return text_number(field, 10, &field);
}

enum task_state tasks_state(uint32_t pid, uint32_t tid)
{
    char text[384];
    if (pid)
        format_text(text, sizeof text, "/proc/%u/task/%u/stat", (uint64_t)pid, (uint64_t)tid);
    else
        format_text(text, sizeof text, "/proc/self/task/%u/stat", (uint64_t)tid);
    long file = KERNEL(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return KERNEL(SYS_kill, tid, 0) == -ESRCH ? TASK_ENDED : TASK_STOPPED;
    long end = KERNEL(SYS_read, file, text, sizeof text - 1);
    KERNEL(SYS_close, file);
    /* The state follows the name, which is in parentheses and may hold some. */
    long i = end - 3;
    while (i > 0 && text[i] != ')')
        i--;
    if (i <= 0)
        return TASK_ENDED;
    text[end] = '\0';
    switch (text[i + 2]) {
    case 'R':
    case 'D':
        return TASK_BUSY;
    case 'T':
    case 't':
        return TASK_STOPPED;
    case 'Z':
    case 'X':
        return thread_count(text + i + 2) > 1 ? TASK_ENDING : TASK_ENDED;
    default:
        return TASK_ASLEEP;
    }
}

void tasks_give_way(void)
{
    KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000}, 0);
}
