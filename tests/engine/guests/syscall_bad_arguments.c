/* Calls that a translator has to look into fail on bad pointers as the kernel's do. */
#include "guest.h"

#ifdef __x86_64__
#include <asm/prctl.h>
#endif

int main(void)
{
    char *bad = map_pages(1, PROT_NONE), buffer[64];
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, NULL, bad, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigsuspend, bad, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_sigaltstack, bad, NULL), EFAULT);
    CHECK_FAILS(syscall(SYS_openat, AT_FDCWD, bad, O_RDONLY), EFAULT);
    CHECK_FAILS(syscall(SYS_readlinkat, AT_FDCWD, bad, buffer, sizeof buffer), EFAULT);
    CHECK_FAILS(syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", bad, 10), EFAULT);
#ifdef __x86_64__
    CHECK_FAILS(syscall(SYS_arch_prctl, ARCH_GET_FS, bad), EFAULT);
    CHECK_FAILS(syscall(SYS_open, bad, O_RDONLY), EFAULT);
    CHECK_FAILS(syscall(SYS_readlink, bad, buffer, sizeof buffer), EFAULT);
    CHECK_FAILS(syscall(SYS_readlink, "/proc/self/exe", bad, 10), EFAULT);
#endif
    CHECK_FAILS(syscall(SYS_execve, bad, NULL, NULL), EFAULT);
    CHECK_FAILS(syscall(SYS_execve, "/bin/true", bad, NULL), EFAULT);
    CHECK_FAILS(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, bad), EFAULT);
    CHECK_FAILS(syscall(1000), ENOSYS);
    CHECK_FAILS(syscall(-1), ENOSYS);
}
