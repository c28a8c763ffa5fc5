/* Reads debug information on spare cores while the program runs, so that little is left to do when
 * it ends: each object's sections first, then the units that hold the blocks translated so far.
 *
 * While it runs it owns the lines of the objects that it was given. All calls come from one thread.
 */
#ifndef FINEGRIND_RECORDER_PREREADER_H
#define FINEGRIND_RECORDER_PREREADER_H

#include "recorder/session.h"
#include "symbols/object.h"

struct prereader;

/* It starts paused. */
struct prereader *prereader_create(const struct session *session, bool inlines);

/* `index` is the object's number in the session. */
void prereader_add(struct prereader *reader, uint32_t index, struct object *object,
                   uint64_t load_bias);

/* Ends a pause. A short run finds its tables in the cache, so the threads start only for an object
 * that is new, or after a while. Returns the time at which to call again. */
double prereader_run(struct prereader *reader);

/* Afterwards the objects are free, and the process may fork. The child has no threads. */
void prereader_pause(struct prereader *reader);
void prereader_forget_threads(struct prereader *reader);

/* While paused: the session's blocks are about to be reused, or it is a new session. */
void prereader_forget_blocks(struct prereader *reader);

#endif
