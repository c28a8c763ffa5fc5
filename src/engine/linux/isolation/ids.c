#include "engine/linux/isolation/ids.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/identity.h"
#include "engine/linux/isolation/isolation.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define BEING_GIVEN UINT32_MAX

enum {
    FIRST_ID = 5000000,
    IO_PRIORITY_OF_USER = 3,
    /* The clock of a task's processor time is named by its id, inverted and shifted. */
    CLOCK_KIND_BITS = 3,
    CLOCK_OF_DESCRIPTOR = 3
};

uint32_t ids_adopt(uint32_t real)
{
    if (!isolation || !real || real >= ISOLATION_ID_LIMIT)
        return real;
    /* A new process and its parent both come here. */
    uint32_t shown = 0;
    if (atomic_compare_exchange_strong(&isolation->shown_ids[real], &shown, BEING_GIVEN)) {
        uint32_t index = isolation->ids_given++ % ISOLATION_ID_LIMIT;
        isolation->real_ids[index] = real;
        isolation->shown_ids[real] = FIRST_ID + index;
    }
    while ((shown = isolation->shown_ids[real]) == BEING_GIVEN)
        KERNEL(SYS_sched_yield);
    return shown;
}

uint32_t ids_shown(uint32_t real)
{
    return isolation && real < ISOLATION_ID_LIMIT && isolation->shown_ids[real] ? ids_adopt(real)
                                                                                : real;
}

uint32_t ids_real(uint32_t shown)
{
    uint32_t real = isolation && shown - FIRST_ID < ISOLATION_ID_LIMIT
                        ? isolation->real_ids[shown - FIRST_ID]
                        : 0;
    return real ? real : shown;
}

/* A negative id names a group. */
static int32_t convert(uint32_t (*direction)(uint32_t), uint64_t id)
{
    return (int32_t)id < 0 ? (int32_t)-direction(-(uint32_t)id) : (int32_t)direction((uint32_t)id);
}

void ids_show_sender(siginfo_t *info)
{
    if (info->si_code == SI_USER || info->si_code == SI_TKILL || info->si_code == SI_MESGQ ||
        info->si_signo == SIGCHLD)
        info->si_pid = (pid_t)ids_shown((uint32_t)info->si_pid);
}

/* A bit for each argument that is an id. */
static unsigned id_arguments(const struct call *call)
{
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_kill:
    case SYS_tkill:
    case SYS_rt_sigqueueinfo:
    case SYS_wait4:
    case SYS_getpgid:
    case SYS_getsid:
    case SYS_pidfd_open:
    case SYS_prlimit64:
    case SYS_get_robust_list:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
    case SYS_migrate_pages:
    case SYS_move_pages:
    case SYS_sched_setaffinity:
    case SYS_sched_getaffinity:
    case SYS_sched_setparam:
    case SYS_sched_getparam:
    case SYS_sched_setscheduler:
    case SYS_sched_getscheduler:
    case SYS_sched_setattr:
    case SYS_sched_getattr:
    case SYS_sched_rr_get_interval:
        return 1;
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo:
    case SYS_setpgid:
    case SYS_kcmp:
        return 1 | 2;
    case SYS_ptrace:
    case SYS_perf_event_open:
        return 2;
    case SYS_waitid:
        return a[0] == P_PID || a[0] == P_PGID ? 2 : 0;
    case SYS_getpriority:
    case SYS_setpriority:
        return (int)a[0] != PRIO_USER ? 2 : 0;
    case SYS_ioprio_get:
    case SYS_ioprio_set:
        return (int)a[0] != IO_PRIORITY_OF_USER ? 2 : 0;
    case SYS_prctl:
        return (int)a[0] == PR_SET_PTRACER ? 2 : 0;
    case SYS_fcntl:
        return (int)a[1] == F_SETOWN ? 4 : 0;
    default:
        return 0;
    }
}

static uint64_t real_clock(uint64_t clock)
{
    uint32_t kind = clock & ((1 << CLOCK_KIND_BITS) - 1);
    if ((int32_t)clock >= 0 || kind == CLOCK_OF_DESCRIPTOR)
        return clock;
    return ~ids_real(~(uint32_t)clock >> CLOCK_KIND_BITS) << CLOCK_KIND_BITS | kind;
}

void ids_make_real(struct call *call, struct id_copies *copies)
{
    uint64_t *a = call->arguments;
    for (unsigned bits = id_arguments(call), i = 0; bits; bits >>= 1, i++)
        if (bits & 1)
            a[i] = (uint64_t)convert(ids_real, a[i]);
    long number = call->number;
    if (number == SYS_clock_gettime || number == SYS_clock_getres ||
        number == SYS_clock_nanosleep || number == SYS_timer_create)
        a[0] = real_clock(a[0]);
    if (number == SYS_timer_create && a[1] &&
        guest_read(&copies->event, a[1], sizeof copies->event)) {
        copies->event._sigev_un._tid = convert(ids_real, (uint64_t)copies->event._sigev_un._tid);
        a[1] = (uint64_t)&copies->event;
    }
    bool sets_owner = number == SYS_fcntl && (int)a[1] == F_SETOWN_EX;
    if (sets_owner && guest_read(copies->owner, a[2], sizeof copies->owner)) {
        copies->owner[1] = convert(ids_real, (uint64_t)copies->owner[1]);
        a[2] = (uint64_t)copies->owner;
    }
    if (number == SYS_ioctl && (uint32_t)a[1] == TIOCSPGRP &&
        guest_read(copies->owner, a[2], sizeof *copies->owner)) {
        *copies->owner = convert(ids_real, (uint64_t)*copies->owner);
        a[2] = (uint64_t)copies->owner;
    }
}

static void show_id_at(uint64_t address)
{
    int32_t id;
    if (guest_read(&id, address, sizeof id)) {
        id = convert(ids_shown, (uint64_t)id);
        guest_write(address, &id, sizeof id);
    }
}

static void show_sender_at(uint64_t address)
{
    siginfo_t info;
    if (address && guest_read(&info, address, sizeof info)) {
        ids_show_sender(&info);
        guest_write(address, &info, sizeof info);
    }
}

/* What was read has to look the part before the kernel is asked what the descriptor is. */
static void show_senders_read(uint64_t descriptor, uint64_t address, size_t bytes)
{
    struct signalfd_siginfo info;
    char name[64];
    if (!bytes || bytes % sizeof info || !guest_read(&info, address, sizeof info) ||
        info.ssi_signo - 1 >= SIGNAL_COUNT || info.ssi_errno)
        return;
    identity_whole_path(name, sizeof name, (int)descriptor, "");
    for (size_t at = 0; at < bytes && strcmp(name, "anon_inode:[signalfd]") == 0; at += sizeof info)
        show_id_at(address + at + offsetof(struct signalfd_siginfo, ssi_pid));
}

long ids_show_result(const struct call *call, long result)
{
    const uint64_t *a = call->arguments;
    switch (call->number) {
#ifdef SYS_getpgrp
    case SYS_getpgrp:
#endif
    case SYS_getpid:
    case SYS_gettid:
    case SYS_getppid:
    case SYS_getpgid:
    case SYS_getsid:
    case SYS_setsid:
    case SYS_set_tid_address:
    case SYS_wait4:
        return ids_adopt((uint32_t)result);
    case SYS_waitid:
        show_sender_at(a[2]);
        break;
    case SYS_rt_sigtimedwait:
        show_sender_at(a[1]);
        break;
    case SYS_read:
        show_senders_read(a[0], a[1], (size_t)result);
        break;
    case SYS_getsockopt:
        if ((int)a[1] == SOL_SOCKET && (int)a[2] == SO_PEERCRED)
            show_id_at(a[3]);
        break;
    case SYS_ioctl:
        if ((uint32_t)a[1] == TIOCGPGRP || (uint32_t)a[1] == TIOCGSID)
            show_id_at(a[2]);
        break;
    case SYS_fcntl:
        if ((int)a[1] == F_GETOWN_EX)
            show_id_at(a[2] + offsetof(struct f_owner_ex, pid));
        if ((int)a[1] == F_GETLK)
            show_id_at(a[2] + offsetof(struct flock, l_pid));
        return (int)a[1] == F_GETOWN ? ids_shown((uint32_t)result) : result;
    default:
        break;
    }
    return result;
}
