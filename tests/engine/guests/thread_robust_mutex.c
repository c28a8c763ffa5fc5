/* The kernel hands on a robust mutex whose owner has died, with or without priority inheritance. */
#include "guest.h"

static pthread_mutex_t mutex;
static _Atomic bool held;

static void *die_holding(void *unused)
{
    pthread_mutex_lock(&mutex);
    held = true;
    usleep(10000);
    return NULL;
}

int main(void)
{
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        pthread_mutexattr_setprotocol(&attributes, protocol);
        CHECK_EQUAL(pthread_mutex_init(&mutex, &attributes), 0);
        held = false;
        pthread_t owner = start_thread(die_holding, NULL);
        while (!held)
            sched_yield();
        CHECK_EQUAL(pthread_mutex_lock(&mutex), EOWNERDEAD);
        pthread_mutex_consistent(&mutex);
        pthread_mutex_unlock(&mutex);
        join_thread(owner);
    }
}
