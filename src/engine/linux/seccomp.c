#include "engine/linux/seccomp.h"

#include "collector/pages.h"
#include "engine/linux/guest_memory.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <string.h>

enum {
    SIGSYS_FROM_SECCOMP = 1,
    HIGHEST_ERRNO = 4095
};

struct filter {
    const struct filter *older;
    bool is_strict;
    uint16_t length;
    struct sock_filter code[BPF_MAXINSNS];
};

static uint32_t calculate(unsigned operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return right ? left / right : 0;
    case BPF_OR:
        return left | right;
    case BPF_AND:
        return left & right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << right % 32;
    case BPF_RSH:
        return left >> right % 32;
    default:
        return -left;
    }
}

static bool compare(unsigned operation, uint32_t left, uint32_t right)
{
    return operation == BPF_JEQ   ? left == right
           : operation == BPF_JGT ? left > right
           : operation == BPF_JGE ? left >= right
                                  : (left & right) != 0;
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *data,
                     const uint32_t memory[BPF_MEMWORDS])
{
    uint32_t value = step->k;
    if (BPF_MODE(step->code) == BPF_ABS)
        memcpy(&value, (const char *)data + step->k, sizeof value);
    else if (BPF_MODE(step->code) == BPF_MEM)
        value = memory[step->k % BPF_MEMWORDS];
    else if (BPF_MODE(step->code) == BPF_LEN)
        value = sizeof *data;
    return value;
}

/* Jumps go only forwards, so this ends. */
static uint32_t run(const struct filter *filter, const struct seccomp_data *data)
{
    uint32_t a = 0;
    uint32_t x = 0;
    uint32_t memory[BPF_MEMWORDS] = {0};
    for (uint64_t pc = 0; pc < filter->length; pc++) {
        const struct sock_filter *step = &filter->code[pc];
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
        switch (BPF_CLASS(step->code)) {
        case BPF_LD:
            a = load(step, data, memory);
            break;
        case BPF_LDX:
            x = load(step, data, memory);
            break;
        case BPF_ST:
        case BPF_STX:
            memory[step->k % BPF_MEMWORDS] = BPF_CLASS(step->code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            a = calculate(BPF_OP(step->code), a, operand);
            break;
        case BPF_JMP:
            pc += BPF_OP(step->code) == BPF_JA              ? step->k
                  : compare(BPF_OP(step->code), a, operand) ? step->jt
                                                            : step->jf;
            break;
        case BPF_RET:
            return BPF_RVAL(step->code) == BPF_A ? a : step->k;
        default:
            a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

static bool is_valid(const struct filter *filter)
{
    for (const struct sock_filter *step = filter->code; step < filter->code + filter->length;
         step++) {
        bool loads = BPF_CLASS(step->code) == BPF_LD || BPF_CLASS(step->code) == BPF_LDX;
        if (loads && BPF_MODE(step->code) == BPF_ABS &&
            (step->k >= sizeof(struct seccomp_data) || step->k % 4))
            return false;
    }
    return BPF_CLASS(filter->code[filter->length - 1].code) == BPF_RET;
}

static bool may_filter(void)
{
    /* The kernel checks the privilege before it reads the program, which here it cannot. */
    struct sock_fprog unreadable = {1, (struct sock_filter *)1};
    return KERNEL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &unreadable) != -EACCES;
}

static long add_filter(struct thread *thread, uint64_t flags, uint64_t address)
{
    struct sock_fprog program;
    if (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)
        session_warn("a seccomp filter with a listener fails with EINVAL under `record`");
    if (flags & ~(SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_LOG |
                  SECCOMP_FILTER_FLAG_SPEC_ALLOW | SECCOMP_FILTER_FLAG_TSYNC_ESRCH))
        return -EINVAL;
    if (!guest_read(&program, address, sizeof program))
        return -EFAULT;
    if (!program.len || program.len > BPF_MAXINSNS)
        return -EINVAL;
    if (!may_filter())
        return -EACCES;
    struct filter *filter = pages_allocate(sizeof *filter);
    filter->older = thread->filter;
    filter->length = program.len;
    bool is_read =
        guest_read(filter->code, (uint64_t)program.filter, program.len * sizeof *filter->code);
    if (!is_read || !is_valid(filter)) {
        pages_free(filter, sizeof *filter);
        return is_read ? -EINVAL : -EFAULT;
    }
    for (struct thread *other = thread_first(); other; other = thread_next(other))
        if (other == thread || (flags & SECCOMP_FILTER_FLAG_TSYNC &&
                                other->track.area->pid == thread->track.area->pid))
            other->filter = filter;
    return 0;
}

static long become_strict(struct thread *thread)
{
    if (thread->filter)
        return -EINVAL;
    struct filter *filter = pages_allocate(sizeof *filter);
    filter->is_strict = true;
    thread->filter = filter;
    return 0;
}

long seccomp_call(struct call *call)
{
    const uint64_t *a = call->arguments;
    if ((uint32_t)a[0] == SECCOMP_SET_MODE_STRICT)
        return a[1] || a[2] ? -EINVAL : become_strict(call->thread);
    if ((uint32_t)a[0] == SECCOMP_SET_MODE_FILTER)
        return add_filter(call->thread, (uint32_t)a[1], a[2]);
    return syscalls_pass(call);
}

long seccomp_prctl(struct call *call)
{
    const uint64_t *a = call->arguments;
    if ((int)a[0] == PR_GET_SECCOMP)
        return call->thread->filter ? SECCOMP_MODE_FILTER : syscalls_pass(call);
    if (a[1] == SECCOMP_MODE_STRICT)
        return become_strict(call->thread);
    return a[1] == SECCOMP_MODE_FILTER ? add_filter(call->thread, 0, a[2]) : -EINVAL;
}

/* The sternest of the filters' answers; of equals, the newest. */
static uint32_t judge(const struct call *call)
{
    struct seccomp_data data = {(int)call->number, ARCH_AUDIT, call->thread->cpu.pc, {0}};
    memcpy(data.args, call->arguments, sizeof data.args);
    uint32_t verdict = SECCOMP_RET_ALLOW;
    for (const struct filter *filter = call->thread->filter; filter; filter = filter->older) {
        uint32_t answer = run(filter, &data);
        if ((int32_t)(answer & SECCOMP_RET_ACTION_FULL) <
            (int32_t)(verdict & SECCOMP_RET_ACTION_FULL))
            verdict = answer;
    }
    return verdict;
}

bool seccomp_allows(const struct call *call, long *result)
{
    struct thread *thread = call->thread;
    if (thread->filter->is_strict) {
        if (call->number != SYS_read && call->number != SYS_write && call->number != SYS_exit &&
            call->number != SYS_rt_sigreturn)
            signals_die(thread, SIGKILL);
        return true;
    }
    uint32_t verdict = judge(call);
    uint32_t value = verdict & SECCOMP_RET_DATA;
    switch (verdict & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG:
        return true;
    case SECCOMP_RET_ERRNO:
        *result = -(long)(value < HIGHEST_ERRNO ? value : HIGHEST_ERRNO);
        return false;
    case SECCOMP_RET_TRACE:
    case SECCOMP_RET_USER_NOTIF:
        *result = -ENOSYS;
        return false;
    case SECCOMP_RET_TRAP: {
        siginfo_t info = {
            .si_signo = SIGSYS, .si_errno = (int)value, .si_code = SIGSYS_FROM_SECCOMP};
        info.si_call_addr = (void *)thread->cpu.pc;
        info.si_syscall = (int)call->number;
        info.si_arch = ARCH_AUDIT;
        signals_note(thread, &info, &(struct fault){.is_forced = true});
        *result = call->number;
        return false;
    }
    default:
        signals_die(thread, SIGSYS);
    }
}

void seccomp_install_for_real(const struct thread *thread)
{
    for (const struct filter *done = NULL; done != thread->filter;) {
        const struct filter *next = thread->filter;
        while (next->older != done)
            next = next->older;
        struct sock_fprog program = {next->length, (struct sock_filter *)next->code};
        if (KERNEL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
            session_fail("cannot pass the program's seccomp filters on to the one it executes");
        done = next;
    }
}
