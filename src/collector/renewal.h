/* Moving a track to an empty arena. Only the open calls come along, without counts or links; the
 * other nodes are made again as they are needed. The track's log must be drained. */
#ifndef FINEGRIND_COLLECTOR_RENEWAL_H
#define FINEGRIND_COLLECTOR_RENEWAL_H

#include "collector/track.h"

struct renewal {
    struct track *track;
    struct track target; /* only its arena is used */
    struct table copies; /* the new number for each old one */
    bool keeps_landings;
    bool keeps_all_calls; /* the running path does not show which are open */
};

/* Whether an arena has ever run out of memory, which it would not do at the same point with other
 * translations. */
extern bool renewal_was_early;

/* Moves to the area's other arena, and has the recorder take the counts. Landings are dropped where
 * their code is about to be. */
void renewal_run(struct track *track, bool keeps_landings);

/* The same in two steps, for a fork. The first leaves the track as it is, and fills the area that
 * is to replace its own. The second is for the child, once that has happened. */
void renewal_prepare_fork(struct renewal *renewal, struct track *track,
                          struct recording_area *area);
void renewal_finish_fork(struct renewal *renewal);

#endif
