/* Readies memory on the recorder's core before it is needed. The shared memory that a collector is
 * about to fill gets huge pages, which spare it most faults and misses of the TLB. */
#ifndef FINEGRIND_RECORDER_PAGING_H
#define FINEGRIND_RECORDER_PAGING_H

#include "recorder/session.h"

/* Readies the start of the first arena. */
void paging_start(struct session *session, struct area *area);

/* The session's tables are filled from an earlier run, so they will hardly grow, and the tree will
 * grow too fast to wait until the collector asks. */
void paging_note_restored(struct session *session);

/* Once its exits are read: readies some memory for the profile, and returns whether more is due. */
bool paging_prepare_names(const struct session *session);

/* Does what the collector has asked for, if anything. A kernel that cannot is no error. */
void paging_supply(struct session *session);

/* Frees the large arenas of an area that will never be used again. The profile's rows then get
 * those pages, which in a virtual machine are up to ten times cheaper than untouched ones. */
void paging_give_back(const struct session *session, const struct area *area);

/* The part of an arena that is mapped while it is read. The rest would count as this process's
 * memory too. Small pages take too long to map again and again, so in the end they stay. */
struct page_window {
    char *start, *next, *end;
};

struct page_window paging_open_window(char *nodes, size_t bytes, struct arena_pages *pages,
                                      bool is_left);

/* For when the reader has reached `next`. */
void paging_move_window(struct page_window *window);

#endif
