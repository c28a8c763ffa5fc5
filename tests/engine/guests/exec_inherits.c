/* Exec keeps the pid, masks, pending and ignored signals and plain descriptors. The new program
 * gets exactly the arguments and environment that it was given. */
#include "guest.h"

static void handler(int number, siginfo_t *info, void *context)
{
}

int main(int argc, char **argv)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    if (argc == 1) {
        on_signal(SIGUSR1, handler, 0);
        signal(SIGHUP, SIG_IGN);
        change_mask(SIG_BLOCK, SIGUSR2);
        change_mask(SIG_BLOCK, SIGSEGV);
        raise(SIGUSR2);
        dup3(1, 20, 0);
        dup3(1, 21, O_CLOEXEC);
        execle("/proc/self/exe", "another name", pid, "", NULL, (char *[]){"ONLY=this", NULL});
        return 1;
    }
    sigset_t pending;
    sigpending(&pending);
    CHECK(argc == 3 && strcmp(argv[0], "another name") == 0 && strcmp(argv[1], pid) == 0);
    CHECK(strcmp(environ[0], "ONLY=this") == 0 && !environ[1]);
    CHECK(is_blocked(SIGUSR2) && is_blocked(SIGSEGV) && !is_blocked(SIGUSR1));
    CHECK(sigismember(&pending, SIGUSR2));
    CHECK_EQUAL(signal(SIGUSR1, SIG_DFL), SIG_DFL);
    CHECK_EQUAL(signal(SIGHUP, SIG_DFL), SIG_IGN);
    CHECK_EQUAL(fcntl(20, F_GETFD), 0);
    CHECK_FAILS(fcntl(21, F_GETFD), EBADF);
}
