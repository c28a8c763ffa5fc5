/* Two threads hand a token back and forth, and wait for it in a loop with `pause`. */
#include "subject.h"

static volatile long turn;

static void *play(void *first)
{
    for (long mine = (long)first; mine < 200; mine += 2, turn++)
        while (turn != mine)
            __builtin_ia32_pause();
    return NULL;
}

int main(void)
{
    pthread_t other = start_thread(play, (void *)1);
    play(NULL);
    join_thread(other);
}
