/* The lines with which Callgrind and Cachegrind begin and end their logs. Scripts read them, so
 * labels and columns are Valgrind's. */
#ifndef FINEGRIND_OUTPUT_VALGRIND_LOG_H
#define FINEGRIND_OUTPUT_VALGRIND_LOG_H

#include "output/log.h"
#include "profile/profile.h"

/* `arguments` are each ended by a NUL. */
void valgrind_log_banner(struct log *log, const char *arguments, size_t bytes, pid_t parent);

/* `totals` is indexed by enum recording_event. */
void valgrind_log_totals(struct log *log, const cost_value totals[EVENT_LIMIT]);

struct log_number {
    char text[32];
};

/* With commas between groups of digits. */
struct log_number valgrind_log_number(cost_value value);

extern const char *const recording_event_names[EVENT_LIMIT];

static inline bool recording_collects(const struct recording_settings *settings, int event)
{
    return settings->column[event] < settings->event_count;
}

#endif
