/* Cancellation reaches a thread in a syscall or in a bare loop, and runs its clean-up. */
#include "guest.h"

static _Atomic int ready, cleaned;

static void clean(void *unused)
{
    cleaned++;
}

static void *victim(void *asynchronous)
{
    pthread_cleanup_push(clean, NULL);
    if (asynchronous)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    ready = 1;
    while (ready)
        if (!asynchronous)
            pause();
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void)
{
    for (long asynchronous = 0; asynchronous < 2; asynchronous++) {
        ready = 0;
        pthread_t thread = start_thread(victim, (void *)asynchronous);
        do
            usleep(5000);
        while (!ready);
        pthread_cancel(thread);
        CHECK_EQUAL(join_thread(thread), PTHREAD_CANCELED);
    }
    CHECK_EQUAL(cleaned, 2);
}
