/* An alternate stack may lie above the stack of its thread. */
#include "guest.h"

enum {
    STACK_BYTES = 128 << 10
};
static volatile int delivered;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK((long)__builtin_frame_address(0) > SP(context));
    delivered++;
}

static void *worker(void *alternate)
{
    stack_t inherited;
    sigaltstack(NULL, &inherited);
    CHECK_EQUAL(inherited.ss_flags, SS_DISABLE);
    use_alternate_stack(alternate, STACK_BYTES, 0);
    for (int i = 0; i < 10; i++)
        raise(SIGUSR1);
    return NULL;
}

int main(void)
{
    char *stacks = map_pages(3 * STACK_BYTES / PAGE, READ_WRITE);
    pthread_attr_t attributes;
    pthread_t thread;
    use_alternate_stack(stacks + 2 * STACK_BYTES, STACK_BYTES, 0);
    on_signal(SIGUSR1, handler, SA_ONSTACK);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks, STACK_BYTES);
    CHECK_EQUAL(pthread_create(&thread, &attributes, worker, stacks + STACK_BYTES), 0);
    join_thread(thread);
    CHECK_EQUAL(delivered, 10);
}
