/* A futex and descriptors cannot be waited for together. This thread waits for the descriptors, and
 * rings the session's doorbell. It takes no lock, so the process may fork while it runs. */
#ifndef FINEGRIND_RECORDER_WATCHER_H
#define FINEGRIND_RECORDER_WATCHER_H

#include "recorder/session.h"

enum watched {
    WATCHED_PROCESS = 1,
    WATCHED_CONTROL = 2
};

struct watcher {
    struct session *session;
    int epoll;
    _Atomic unsigned ready; /* bits of enum watched; the reader clears them */
};

bool watcher_start(struct watcher *watcher, struct session *session, struct error *error);

/* Reports the next time that the descriptor is readable, once. */
void watcher_arm(struct watcher *watcher, int descriptor, enum watched which);

#endif
