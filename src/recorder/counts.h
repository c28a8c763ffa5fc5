/* The sums over all paths that Callgrind's format holds: by context, each exit's count and each
 * site's counters; by arc, the calls and their inclusive cost. They are exact however many arenas
 * they come from. A zeroed one is empty. */
#ifndef FINEGRIND_RECORDER_COUNTS_H
#define FINEGRIND_RECORDER_COUNTS_H

#include "base/hash_index.h"
#include "base/map.h"
#include "recorder/harvest.h"

struct counted_call {
    uint64_t count;
    uint32_t arc;
    uint32_t caller, callee; /* contexts; a root's caller is 0 */
    bool is_into_member;     /* so its cost is only a share of the callee's */
};
typedef VECTOR(struct counted_call) counted_calls;

struct counted_site {
    uint32_t context, site;
};

struct counts {
    counts_by_context contexts;  /* harvest_read adds to these */
    VECTOR(uint32_t) first_rows; /* by site: that of its first context, plus one */
    struct map other_rows;
    VECTOR(struct counted_site) sites; /* in the order of their rows */
    count_vector site_counters;
    uint8_t site_counter_count;
    struct hash_index call_index;
    counted_calls calls;
    count_vector inclusive;    /* for each call. Within a recursion, each cost is there once */
    struct map first_contexts; /* by function, among so many: */
    uint32_t contexts_seen;
};

void counts_add(struct counts *counts, const struct session *session,
                const struct harvest *harvest);

struct counted_exits {
    const uint64_t *counts;
    const struct listed_exit *exits;
    size_t count;
};

/* They lie in `room` until that is used again. */
struct counted_exits counts_of_context(const struct counts *counts, const struct session *session,
                                       uint32_t context, count_vector *room);

/* NULL if they are all zero. */
const uint64_t *counts_of_site(const struct counts *counts, uint32_t context, uint32_t site);

/* Gives each call of a former root the cost that it had as a root. */
void counts_finish_calls(struct counts *counts, const struct session *session);

/* Keeps these calls alone, without cost. */
void counts_replace_calls(struct counts *counts, const struct session *session,
                          const counted_calls *calls);

/* The first keeps the calls. */
void counts_forget_exits(struct counts *counts);
void counts_free(struct counts *counts);

#endif
