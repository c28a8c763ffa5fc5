/* A signal goes to the thread named, or else to the one that does not block it, and the handler
 * sees that thread's own storage. */
#include "guest.h"

static __thread volatile int received;
static volatile int stage;

static void handler(int number, siginfo_t *info, void *context)
{
    received++;
}

static void *worker(void *unused)
{
    change_mask(SIG_UNBLOCK, SIGUSR1);
    while (received < 1)
        continue;
    stage = 1;
    while (received < 2)
        continue;
    return NULL;
}

int main(void)
{
    on_signal(SIGUSR1, handler, 0);
    change_mask(SIG_BLOCK, SIGUSR1);
    pthread_t thread = start_thread(worker, NULL);
    pthread_kill(thread, SIGUSR1);
    while (stage < 1)
        sched_yield();
    kill(getpid(), SIGUSR1);
    join_thread(thread);
    CHECK_EQUAL(received, 0);
}
