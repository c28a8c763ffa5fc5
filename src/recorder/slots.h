/* What the slots of each function's nodes count, from the session's exits. */
#ifndef FINEGRIND_RECORDER_SLOTS_H
#define FINEGRIND_RECORDER_SLOTS_H

#include "recorder/session.h"

/* Brings session->layouts up to date, by at most so many exits. Returns whether
 * there may be more. The collector may be running. */
bool slots_read_exits(struct session *session, uint32_t most);

/* The exit's work in some of its block's instructions. A stub's counts as the last one's. */
struct work slots_work(const struct session *session, const struct recording_exit *exit,
                       unsigned first, unsigned end);

/* The work of an exit in a function's list, with that of all that it follows. */
struct work slots_work_up_to(const struct function_layout *layout, uint32_t exit);

static inline void slots_sum_runs(uint64_t runs[WORK_KINDS], const struct work *work,
                                  uint64_t times)
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < WORK_KINDS; i++)
        runs[i] += times * (uint64_t)work->runs[i];
}

/* These add to a row, which has one more column for events that are not collected. */
void slots_add_runs(const struct recording_settings *settings, const uint64_t runs[WORK_KINDS],
                    uint64_t *row);
void slots_add_work(const struct recording_settings *settings, const struct work *work,
                    uint64_t times, uint64_t *row);

#endif
