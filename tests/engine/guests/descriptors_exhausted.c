/* With no descriptor to spare, the program can still start threads, fork and make code. */
#include "guest.h"

static void *run(void *code)
{
    return (void *)(long)call_code(code);
}

int main(void)
{
    CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}), 0);
    CHECK_FAILS(dup(0), EMFILE);
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    write_function(code, 5);
    CHECK_EQUAL(join_thread(start_thread(run, code)), 5);
    pid_t child = fork();
    if (child == 0)
        exit(call_code(code));
    CHECK_EQUAL(wait_for(child), 5);
}
