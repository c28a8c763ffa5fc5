/* Condition variables wake their waiters and time out. */
#include "guest.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long turn;

static void *player(void *first)
{
    pthread_mutex_lock(&mutex);
    for (long mine = (long)first; mine < 600; mine += 3) {
        while (turn != mine)
            pthread_cond_wait(&changed, &mutex);
        turn++;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&mutex);
    return NULL;
}

int main(void)
{
    pthread_t second = start_thread(player, (void *)1), third = start_thread(player, (void *)2);
    player(0);
    join_thread(second);
    join_thread(third);
    CHECK_EQUAL(turn, 600);

    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec = (deadline.tv_nsec + 5000000) % 1000000000;
    deadline.tv_sec += deadline.tv_nsec < 5000000;
    pthread_mutex_lock(&mutex);
    CHECK_EQUAL(pthread_cond_timedwait(&changed, &mutex, &deadline), ETIMEDOUT);
}
