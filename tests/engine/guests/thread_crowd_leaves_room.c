/* With many threads alive, the main stack and the break can still grow. */
#include "guest.h"

static void *wait_forever(void *unused)
{
    for (;;)
        pause();
    return NULL;
}

int main(void)
{
    for (int i = 0; i < 300; i++)
        start_thread(wait_forever, NULL);
    volatile char deep[4 << 20];
    for (size_t i = sizeof deep; i; i -= PAGE)
        deep[i - 1] = 1;
    CHECK(sbrk(1 << 30) != (void *)-1);
}
