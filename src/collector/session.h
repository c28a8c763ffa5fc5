/* A collector's end of the session: the lock, requests to the recorder, and the threads' areas.
 * Unless it says otherwise, every function in this folder needs the lock. */
#ifndef FINEGRIND_COLLECTOR_SESSION_H
#define FINEGRIND_COLLECTOR_SESSION_H

#include "protocol/layout.h"

extern struct recording_session *session;

/* A private copy of the session's settings. */
extern struct recording_settings settings;

static inline size_t session_room(size_t most)
{
    return recording_room(&settings, most);
}

/* The user who made the session's segment. */
extern uint32_t session_owner;

/* Needs no lock. Returns false if the segment cannot be attached. */
bool session_attach(int segment);

/* False once the process has moved to another IPC namespace, where segments have other names. */
bool session_is_reachable(void);

/* Whether this process only shares the memory of the session's, and that one has ended. */
bool session_is_orphan(void);

/* None of these three needs the lock. The wait gives up after a while, and then returns false. */
bool session_lacks_recorder(void);
bool session_wait_while(_Atomic uint32_t *word, uint32_t value);

static inline bool session_change_lock(struct recording_session *of, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong(&of->lock, &from, to);
}

/* The lock is taken from a recorder that has died, and from a process that has ended while a
 * child still runs in its memory. */
void session_lock(void);
void session_unlock(void);

/* Waits for the recorder's reply; -1 if the recorder has died. The request's text is whatever
 * session_add_text was given since the last request. */
int64_t session_request(enum recording_request_kind kind, uint64_t a, uint64_t b, uint64_t c);
void session_add_text(const char *bytes, size_t length);

/* The same in two steps. */
void session_ask(enum recording_request_kind kind, uint64_t a, uint64_t b, uint64_t c);
int64_t session_await_reply(void);

/* Formats are those of format.h. session_fail ends the process, and needs no lock. */
void session_warn(const char *format, ...);
_Noreturn void session_fail(const char *format, ...);

/* For when that has only ended a follower, which has no descriptors. */
_Noreturn void session_repeat_failure(void);

/* If the recorder has died, says once that no profile is written, and returns true. */
bool session_report_lost_profile(void);

/* Tells the recorder of an exec, whose path and arguments are the request's text. Returns the
 * segment of the new program's session, or -1 if it is to run natively. A process whose recorder
 * has died gets a session without one, since only a collector can change its exit status. */
int session_announce_exec(uint32_t area, bool can_follow, bool is_foreign, uint64_t seed);
void session_retract_exec(uint32_t area, int next);

/* Returns the index of a new entry in one of the session's tables, or fails by name. */
uint32_t session_claim(uint32_t *count, uint32_t limit, const char *what);

/* Maps a new area, of settings.area.bytes, over `place`. Returns its index, or -1 if the system
 * has no more shared memory. */
int session_add_area(void *place);
/* Has the recorder put huge pages ahead of an area's tree. Needs no lock, and does not wait. */
void session_ask_for_pages(uint32_t area);

/* Wakes the recorder, to look at what is new. */
void session_wake_recorder(void);

struct recording_area *session_area(uint32_t index);

/* A thread brackets its running of the program with these; session_leave needs no lock. Once it
 * returns, no stop request is on its way that could interrupt a system call. */
void session_enter(struct recording_area *area);
void session_leave(struct recording_area *area);

/* Returns when no thread is running. They stay out for as long as the lock is held. */
void session_stop_threads(void);

/* In a forked child: leaves the parent's session for a copy, whose only area is moved to `place`.
 */
void session_replace(struct recording_session *copy, int segment, struct recording_area *area,
                     struct recording_area *place);

#endif
