/* A million frames, left once by returning and once by longjmp. */
#include "guest.h"

enum {
    DEPTH = 1000000
};
static jmp_buf escape;

static NOINLINE long descend(long depth, bool jump)
{
    if (depth == 0 && jump)
        longjmp(escape, 1);
    return depth == 0 ? 0 : 1 + descend(depth - 1, jump);
}

static void *worker(void *unused)
{
    if (!setjmp(escape))
        descend(DEPTH, true);
    return (void *)descend(DEPTH, false);
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 20);
    CHECK_EQUAL(pthread_create(&thread, &attributes, worker, NULL), 0);
    CHECK_EQUAL(join_thread(thread), DEPTH);
}
