/* Counting: exits, and the inclusive cost of arcs and of the tree's edges.
 *
 * Generated code may update the counters itself, and these functions then serve its slow paths.
 * With logs_exits it only logs records, which tally_log counts in batches. Without
 * sites a record is the 32 bits of tally_record, and that of an EXIT_ROUNDS is followed by the
 * rounds in 64; with sites, see simulation.h. A collector drains its log before any other call. */
#ifndef FINEGRIND_COLLECTOR_TALLY_H
#define FINEGRIND_COLLECTOR_TALLY_H

#include "collector/track.h"

/* Reserved exits. */
enum {
    EXIT_END_OF_LOG,
    EXIT_END_OF_TAIL_CALL /* the end of a frame that a jump opened */
};

/* Also call this when the session's blocks are recycled. */
void tally_init(void);

/* Adds an exit to the session. An EXIT_RETURN with `closes_frame` also ends the newest call. */
uint32_t tally_add_exit(const struct recording_exit *exit, bool closes_frame);

/* Whether an exit, or any, is counted apart for each node; see splits.h. */
bool tally_is_split(uint32_t exit);
extern bool tally_has_splits;

/* Stops all threads, and ends a stage of splitting. The function, unless NULL, is given the block
 * of each exit that is no longer split. */
void tally_next_split_stage(void (*on_unsplit_exit)(uint32_t block));

extern uint32_t *tally_records;

/* A record without sites carries what its reader needs at once, which saves a load that would
 * often miss the host's cache. */
enum {
    RECORD_EXIT_BITS = 22,
    RECORD_IS_EVENT = 1 << RECORD_EXIT_BITS, /* a call, a return, or split */
    RECORD_IS_RARE = 2 << RECORD_EXIT_BITS,  /* rounds, or not collected: see the plan */
    RECORD_INSTRUCTIONS_SHIFT = 24,          /* those collected */
};

/* The first word of an exit's record. Needs no lock. */
static inline uint32_t tally_record(uint32_t exit)
{
    return tally_records[exit];
}

/* Where only calls, returns and split exits are logged, each is one of these. */
struct tally_call {
    uint32_t word;
    uint32_t exit;  /* if it is split */
    uint64_t total; /* the running one at a call or return; of an EXIT_ROUNDS, the rounds */
};

uint32_t tally_call_word(uint32_t exit);

/* Needs no lock. */
void tally_calls(struct track *track, const void *log, const void *end);

/* Counts the records in [log, end). Needs no lock. With sites, the word at `end` must be writable
 * or read as 0, and is left as it was. */
void tally_log(struct track *track, void *log, void *end);

/* Counts one exit without an arc, `times` times if it is an EXIT_ROUNDS. With sites, `record`
 * holds its logged words, with room for the exit's index before them. */
void tally_exit(struct track *track, uint32_t exit, uint64_t times, void *record);

/* The opening and closing of a frame, as far as cost goes. */
void tally_enter(struct track *track, struct recording_frame *frame, bool is_new_call);
void tally_leave(struct track *track, const struct recording_frame *frame);

/* Books a call that began before the root frame did, and ends with it. */
void tally_invent_call(struct track *track, const struct recording_frame *root, uint32_t arc);

/* Adds to counter 0 or 1 of a SITE_SYSCALL. */
void tally_syscall_time(struct track *track, uint32_t site, int counter, uint64_t nanoseconds);

#endif
