/* Threads that wait for each other without a syscall both make progress. */
#include "guest.h"

static _Atomic int turn;

static void *player(void *first)
{
    for (int mine = (int)(long)first; mine < 20; mine += 2) {
        while (turn != mine)
            continue;
        turn++;
    }
    return NULL;
}

int main(void)
{
    pthread_t other = start_thread(player, (void *)1);
    player(0);
    join_thread(other);
    CHECK_EQUAL(turn, 20);
}
