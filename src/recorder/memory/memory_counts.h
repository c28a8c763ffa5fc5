/* Takes what --heap and --data have counted out of a session, thread by thread. The areas must be
 * stopped. */
#ifndef FINEGRIND_RECORDER_MEMORY_MEMORY_COUNTS_H
#define FINEGRIND_RECORDER_MEMORY_MEMORY_COUNTS_H

#include "recorder/tree_stacks.h"

/* The origins and uses that have counts. Its thread is 0 unless threads are kept apart. */
struct memory_share {
    uint32_t thread;
    VECTOR(uint32_t) origins, uses;
};
typedef VECTOR(struct memory_share) memory_shares;

/* Of one thread of a process, or with 0 of all. A vfork child's blocks count for its parent, whose
 * heap they are on. */
memory_shares memory_counts_find(const struct session *session, uint32_t pid, uint32_t thread,
                                 bool is_end);

void memory_counts_add(const struct memory_share *share, struct conversion *conversion,
                       struct counts *counts, struct tree_stacks *stacks, bool is_end);

/* Zeroes their counts, and frees them. */
void memory_counts_finish(const struct session *session, memory_shares *shares);

#endif
