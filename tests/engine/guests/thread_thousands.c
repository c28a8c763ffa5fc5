/* Thousands of threads come and go. */
#include "guest.h"

static void *echo(void *value)
{
    return value;
}

int main(void)
{
    for (long i = 0; i < 2000; i++)
        CHECK_EQUAL(join_thread(start_thread(echo, (void *)i)), i);
}
