/* Forking while another thread is making new code leaves the child no lock held. */
#include "guest.h"

static _Atomic bool done;

static void *churn(void *unused)
{
    for (int i = 0; !done; i++) {
        char *code = map_pages(1, READ_WRITE_EXECUTE);
        write_function(code, i);
        CHECK_EQUAL(call_code(code), i);
        munmap(code, PAGE);
    }
    return NULL;
}

static void *fork_children(void *unused)
{
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit((int)strtod("7.5", NULL));
        CHECK_EQUAL(wait_for(child), 7);
    }
    done = true;
    return NULL;
}

int main(void)
{
    pthread_t thread = start_thread(fork_children, NULL);
    churn(NULL);
    join_thread(thread);
}
