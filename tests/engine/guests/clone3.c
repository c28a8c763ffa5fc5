/* clone3 either is absent, so that callers fall back, or works and leaves its argument alone. */
#include "guest.h"

#include <linux/sched.h>

int main(void)
{
    struct clone_args arguments = {.exit_signal = SIGCHLD}, copy = arguments;
    pid_t child = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (child == 0)
        _exit(4);
    if (child < 0)
        CHECK_EQUAL(errno, ENOSYS);
    else
        CHECK_EQUAL(wait_for(child), 4);
    CHECK(memcmp(&arguments, &copy, sizeof copy) == 0);
}
