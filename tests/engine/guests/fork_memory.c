/* A child has its own copy of memory and code, and its parent's handlers. */
#include "guest.h"

static volatile int value = 1;

static void handler(int number, siginfo_t *info, void *context)
{
    value++;
}

int main(void)
{
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    write_function(code, 10);
    CHECK_EQUAL(call_code(code), 10);
    on_signal(SIGUSR1, handler, 0);
    pid_t child = fork();
    if (child == 0) {
        raise(SIGUSR1);
        write_function(code, 40);
        exit(call_code(code) + value);
    }
    CHECK_EQUAL(wait_for(child), 42);
    CHECK_EQUAL(call_code(code) + value, 11);
}
