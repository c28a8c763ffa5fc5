/* A fault kills when its signal is blocked or ignored, or when the frame cannot be written. */
#include "guest.h"

static void handler(int number, siginfo_t *info, void *context)
{
    _exit(3);
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    on_signal(SIGSEGV, handler, 0);
    for (int way = 0; way < 3; way++) {
        pid_t child = fork();
        if (child == 0) {
            if (way == 0)
                change_mask(SIG_BLOCK, SIGSEGV);
            else if (way == 1)
                signal(SIGSEGV, SIG_IGN);
            else
                __asm__ volatile(BY_PROCESSOR("mov $4096, %esp", "mov x0, 4096; mov sp, x0"));
            __asm__ volatile(BY_PROCESSOR("movl $0, 0", "mov x0, 0; str w0, [x0]"));
        }
        CHECK_EQUAL(wait_for(child), -SIGSEGV);
    }
}
