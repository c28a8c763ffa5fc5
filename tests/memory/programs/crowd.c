/* Threads free each other's blocks while signals rain, and a child is forked. The first thread also
 * trades while it is alone, before and after. */
#include "known.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic(void *) passed[16];

static APART void *trade(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        void *block = malloc(40);
        KEEP(block);
        free(atomic_exchange(&passed[i % 16], realloc(block, 80)));
    }
    return unused;
}

static void ignore(int number)
{
    (void)number;
}

static APART void in_child(void)
{
    free(passed[0]);
    KEEP(malloc(333));
}

int main(void)
{
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    trade(NULL);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, trade, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    trade(NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (fork() == 0)
        in_child();
    else
        wait(NULL);
    return 0;
}
