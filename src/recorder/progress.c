#include "recorder/progress.h"

#include "recorder/harvest.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    FIRST_AFTER_SECONDS = 3,
    EVERY_SECONDS = 1
};

#define ERASE_LINE "\r\033[K"

void progress_open(struct progress *progress, const struct session *session, double now)
{
    *progress = (struct progress){.terminal = -1, .started = now, .due = now + FIRST_AFTER_SECONDS};
    int descriptors = session->settings.terminal_fds;
    int writable = descriptors & 1 << STDERR_FILENO ? STDERR_FILENO : ffs(descriptors) - 1;
    if (descriptors)
        progress->terminal = fcntl(writable, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

uint64_t progress_instructions(struct session *session)
{
    uint64_t instructions = 0;
    uint32_t count = session_counts(session).areas;
    for (uint32_t i = 0; i < count; i++)
        if (session_area(session, i))
            instructions += harvest_instructions(session, session_area(session, i));
    return instructions;
}

/* The recorder is in a session of its own, so it cannot ask the terminal. */
static bool runs_in_foreground(pid_t pid)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *field = strrchr(text, ')');
    if (!field || strlen(field) < strlen(") R "))
        return false;
    enum {
        PARENT,
        GROUP,
        SESSION,
        TERMINAL,
        FOREGROUND_GROUP,
        FIELDS
    };
    long numbers[FIELDS];
    field += strlen(") R");
    for (int i = 0; i < FIELDS; i++)
        numbers[i] = strtol(field, &field, 10);
    return numbers[GROUP] == numbers[FOREGROUND_GROUP];
}

/* A program that has turned off line editing draws on the terminal itself. */
static bool terminal_is_plain(int terminal)
{
    struct termios modes;
    return tcgetattr(terminal, &modes) == 0 && modes.c_lflag & ICANON;
}

static bool claim(struct session *session, uint32_t from)
{
    return atomic_compare_exchange_strong(&session->shared->progress, &from, PROGRESS_DRAWING);
}

double progress_update(struct progress *progress, struct session *session, pid_t pid, double now)
{
    if (progress->terminal < 0)
        return INFINITY;
    if (now < progress->due)
        return progress->due;
    progress->due = now + EVERY_SECONDS;
    if (!runs_in_foreground(pid) || !terminal_is_plain(progress->terminal))
        return progress->due;

    double millions = (double)progress_instructions(session) / 1e6;
    bool large = millions >= 1000;
    char line[128];
    int length =
        snprintf(line, sizeof line, "finegrind: %.0f s, %.1f %s instructions",
                 now - progress->started, large ? millions / 1000 : millions, large ? "G" : "M");
    struct winsize size = {0};
    ioctl(progress->terminal, TIOCGWINSZ, &size);
    if (size.ws_col && length >= size.ws_col)
        length = size.ws_col - 1;
    if (claim(session, PROGRESS_CLEAR) || claim(session, PROGRESS_SHOWN)) {
        dprintf(progress->terminal, ERASE_LINE "%.*s\r", length, line);
        session->shared->progress = PROGRESS_SHOWN;
    }
    return progress->due;
}

void progress_erase(struct progress *progress, struct session *session)
{
    if (progress->terminal >= 0 && claim(session, PROGRESS_SHOWN)) {
        dprintf(progress->terminal, ERASE_LINE);
        session->shared->progress = PROGRESS_CLEAR;
    }
}

void progress_close(struct progress *progress, struct session *session)
{
    progress_erase(progress, session);
    if (progress->terminal >= 0)
        close(progress->terminal);
    progress->terminal = -1;
}
