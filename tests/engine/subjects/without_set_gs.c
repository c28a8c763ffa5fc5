/* Runs a command as if on gVisor, where ARCH_SET_GS fails or does nothing: the first argument is
 * the error. Nor does shmat replace a mapping there. The filter is the kernel's own, so the
 * command's engine cannot tell. */
#include "subject.h"

#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/shm.h>

int main(int count, char **words)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_shmat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET, SHM_REMAP, 0, 5),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOMEM),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_arch_prctl, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, ARCH_SET_GS, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | atoi(words[1])),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    require(cpu_has(" fsgsbase "));
    CHECK_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){10, rules}), 0);
    return execv(words[2], words + 2);
}
