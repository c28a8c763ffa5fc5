#include "recorder/watcher.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    for (;;) {
        struct epoll_event event;
        int count = epoll_wait(watcher->epoll, &event, 1, -1);
        if (count < 0 && errno != EINTR)
            return NULL;
        if (count > 0) {
            atomic_fetch_or(&watcher->ready, event.data.u32);
            session_ring(watcher->session);
        }
    }
}

bool watcher_start(struct watcher *watcher, struct session *session, struct error *error)
{
    *watcher = (struct watcher){.session = session, .epoll = epoll_create1(EPOLL_CLOEXEC)};
    pthread_t thread;
    int failure = watcher->epoll < 0 ? errno : pthread_create(&thread, NULL, watch, watcher);
    return !failure || error_set(error, "cannot start the recorder: %s; check `ulimit -u -n -v -d`",
                                 strerror(failure));
}

void watcher_arm(struct watcher *watcher, int descriptor, enum watched which)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.u32 = which};
    if (epoll_ctl(watcher->epoll, EPOLL_CTL_MOD, descriptor, &event) != 0)
        epoll_ctl(watcher->epoll, EPOLL_CTL_ADD, descriptor, &event);
}
