/* The line that shows on a terminal that a long run is alive. */
#ifndef FINEGRIND_RECORDER_PROGRESS_H
#define FINEGRIND_RECORDER_PROGRESS_H

#include "recorder/session.h"

struct progress {
    int terminal; /* -1 once there is to be no line */
    double started, due;
};

/* Takes its own copy of the terminal, if the settings name one. */
void progress_open(struct progress *progress, const struct session *session, double now);

/* Redraws the line when that is due, and returns when to call again. */
double progress_update(struct progress *progress, struct session *session, pid_t pid, double now);

void progress_erase(struct progress *progress, struct session *session);

/* Erases the line for good. */
void progress_close(struct progress *progress, struct session *session);

/* The instructions that all threads have counted so far. */
uint64_t progress_instructions(struct session *session);

#endif
