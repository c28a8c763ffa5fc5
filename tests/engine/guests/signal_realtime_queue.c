/* Every real-time signal is the program's to use, and queues in order with its value. */
#include "guest.h"

static volatile int next_value;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_value.sival_int, next_value++);
}

int main(void)
{
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        next_value = 0;
        on_signal(number, handler, 0);
        change_mask(SIG_BLOCK, number);
        for (int i = 0; i < 20; i++)
            CHECK_EQUAL(sigqueue(getpid(), number, (union sigval){.sival_int = i}), 0);
        change_mask(SIG_UNBLOCK, number);
        CHECK_EQUAL(next_value, 20);
    }
}
