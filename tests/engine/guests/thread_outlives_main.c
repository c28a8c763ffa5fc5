/* The process lives on after its first thread, and ends with its last. */
#include "guest.h"

static void *survivor(void *first)
{
    CHECK_EQUAL(join_thread((pthread_t)first), 5);
    CHECK_EQUAL(write(1, "survived\n", 9), 9);
    syscall(SYS_exit, 0);
    return NULL;
}

int main(void)
{
    start_thread(survivor, (void *)pthread_self());
    pthread_exit((void *)5);
}
