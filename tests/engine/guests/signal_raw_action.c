/* rt_sigaction takes the signals that glibc reserves, uses the given restorer, gives back what it
 * was given and rejects bad arguments. */
#include "guest.h"

struct kernel_action {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

volatile int restored;
void restorer(void);
ASSEMBLY(BY_PROCESSOR("restorer: incl restored(%rip); mov $15, %eax; syscall",
                      "restorer: adrp x0, restored; ldr w1, [x0, :lo12:restored]; add w1, w1, 1\n"
                      "str w1, [x0, :lo12:restored]; mov x8, 139; svc 0"));

static volatile int last;

static void handler(int number)
{
    last = number;
}

int main(void)
{
    enum {
        HAS_RESTORER = 0x04000000
    };
    struct kernel_action action = {handler, HAS_RESTORER | SA_RESTART, restorer, 0x5000}, old;
    for (int number = 32; number <= 33; number++) {
        CHECK_EQUAL(syscall(SYS_rt_sigaction, number, &action, &old, 8), 0);
        CHECK(old.handler == SIG_DFL || old.handler == SIG_IGN);
        CHECK_EQUAL(syscall(SYS_rt_sigaction, number, NULL, &old, 8), 0);
        CHECK(memcmp(&old, &action, sizeof old) == 0);
        kill(getpid(), number);
        CHECK_EQUAL(last, number);
    }
    CHECK_EQUAL(restored, 2);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGKILL, &action, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, 65, &action, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, 4), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, 99, &action.mask, NULL, 8), EINVAL);
}
