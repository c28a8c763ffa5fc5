#include "engine/linux/memory_limits.h"

#include "engine/linux/address_space.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/regions.h"
#include "engine/linux/syscalls.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>

static int future_locks; /* the flags of an mlockall with MCL_FUTURE, or 0 */

static struct memory_limit kernel_limit(int resource)
{
    struct memory_limit limit = {0};
    KERNEL(SYS_getrlimit, resource, &limit);
    return limit;
}

struct memory_limits memory_limits_of_kernel(void)
{
    return (struct memory_limits){kernel_limit(RLIMIT_AS), kernel_limit(RLIMIT_DATA)};
}

void memory_limits_install(const struct memory_limits *limits)
{
    KERNEL(SYS_setrlimit, RLIMIT_AS, &limits->space);
    KERNEL(SYS_setrlimit, RLIMIT_DATA, &limits->data);
}

static bool is_capable(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    KERNEL(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* The main stack's region is all that it may ever grow to. */
static bool is_main_stack(const struct region *region)
{
    return region->start >= ADDRESS_OF_STACK_TOP - LARGEST_STACK_BYTES &&
           region->end <= ADDRESS_OF_STACK_TOP;
}

static uint64_t mapped_bytes(uint64_t start, uint64_t end, bool only_data)
{
    uint64_t bytes = 0;
    for (const struct region *region = regions_from(start); region && region->start < end;
         region = regions_from(region->end))
        if (!is_main_stack(region) && (!only_data || regions_is_data(region)))
            bytes += (region->end < end ? region->end : end) -
                     (region->start > start ? region->start : start);
    return bytes;
}

static bool fits(uint64_t limit, bool only_data, uint64_t bytes, uint64_t start, uint64_t end)
{
    if (limit == RLIM_INFINITY)
        return true;
    uint64_t replaced = mapped_bytes(start, end, only_data);
    return bytes <= replaced ||
           (bytes <= limit &&
            mapped_bytes(0, ADDRESS_LIMIT, only_data) - replaced <= limit - bytes);
}

bool memory_limits_allow(uint64_t bytes, bool is_data, uint64_t replaced_start,
                         uint64_t replaced_end)
{
    const struct memory_limits *limits = cpu_current_thread()->limits;
    return fits(limits->space.soft, false, bytes, replaced_start, replaced_end) &&
           (!is_data || fits(limits->data.soft, true, bytes, replaced_start, replaced_end));
}

/* The kernel's own limit only ever rises. */
static long set_limit(int resource, struct memory_limit *limit, uint64_t address)
{
    struct memory_limit wanted;
    if (!guest_read(&wanted, address, sizeof wanted))
        return -EFAULT;
    if (wanted.soft > wanted.hard)
        return -EINVAL;
    if (wanted.hard > limit->hard && !is_capable(CAP_SYS_RESOURCE))
        return -EPERM;
    struct memory_limit real = kernel_limit(resource);
    real.soft = wanted.soft > real.soft ? wanted.soft : real.soft;
    real.hard = wanted.hard > real.hard ? wanted.hard : real.hard;
    long result = KERNEL(SYS_setrlimit, resource, &real);
    if (!result)
        *limit = wanted;
    return result;
}

long memory_limits_call(struct call *call)
{
    struct thread *thread = call->thread;
    bool has_pid = call->number == SYS_prlimit64;
    uint32_t pid = has_pid ? (uint32_t)call->arguments[0] : 0;
    const uint64_t *a = call->arguments + has_pid;
    int resource = (int)a[0];
    if ((resource != RLIMIT_AS && resource != RLIMIT_DATA) ||
        (pid && pid != thread->track.area->pid))
        return syscalls_pass(call);
    struct memory_limit *limit =
        resource == RLIMIT_AS ? &thread->limits->space : &thread->limits->data;
    struct memory_limit old = *limit;
    bool sets = has_pid ? a[1] != 0 : call->number == SYS_setrlimit;
    bool gets = has_pid ? a[2] != 0 : !sets;
    long result = sets ? set_limit(resource, limit, a[1]) : 0;
    return !result && gets && !guest_write(a[1 + has_pid], &old, sizeof old) ? -EFAULT : result;
}

static void lock(uint64_t start, uint64_t bytes, int flags)
{
    KERNEL(SYS_mlock2, start, bytes, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
}

void memory_limits_note_mapping(uint64_t start, uint64_t bytes)
{
    if (future_locks)
        lock(start, bytes, future_locks);
}

void memory_limits_forget_locks(void)
{
    future_locks = 0;
}

long memory_limits_lock_all(struct call *call)
{
    int flags = (int)call->arguments[0];
    if (call->number == SYS_munlockall) {
        future_locks = 0;
        return KERNEL(SYS_munlockall);
    }
    if (!(flags & (MCL_CURRENT | MCL_FUTURE)) || flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))
        return -EINVAL;
    uint64_t limit = is_capable(CAP_IPC_LOCK) ? RLIM_INFINITY : kernel_limit(RLIMIT_MEMLOCK).soft;
    if (!limit)
        return -EPERM;
    if (flags & MCL_CURRENT && mapped_bytes(0, ADDRESS_LIMIT, false) > limit)
        return -ENOMEM;
    future_locks = flags & MCL_FUTURE ? flags : 0;
    uint64_t stack = page_down(cpu_stack_pointer(&call->thread->cpu));
    for (const struct region *region = regions_from(0); region && flags & MCL_CURRENT;
         region = regions_from(region->end)) {
        bool in_use_above = is_main_stack(region) && stack > region->start && stack < region->end;
        uint64_t start = in_use_above ? stack : region->start;
        lock(start, region->end - start, flags);
    }
    return 0;
}
