/* Without SA_RESTART a waiting call fails with EINTR; sleeps do so even with it. */
#include "guest.h"

#include <poll.h>
#include <semaphore.h>

static void handler(int number, siginfo_t *info, void *context)
{
}

int main(void)
{
    int ends[2];
    char byte;
    sem_t never;
    CHECK_EQUAL(pipe(ends), 0);
    sem_init(&never, 0, 0);
    on_signal(SIGALRM, handler, 0);
    tick_every(2000);
    CHECK_FAILS(read(ends[0], &byte, 1), EINTR);
    CHECK_FAILS(sem_wait(&never), EINTR);

    on_signal(SIGALRM, handler, SA_RESTART);
    struct timespec left = {0};
    CHECK_FAILS(nanosleep(&(struct timespec){100, 0}, &left), EINTR);
    CHECK(left.tv_sec > 80 && left.tv_sec <= 100);
    CHECK_FAILS(poll(NULL, 0, -1), EINTR);
    CHECK_FAILS(pause(), EINTR);
}
