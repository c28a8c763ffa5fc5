#include "engine/linux/address_space.h"

#include "base/kernel.h"
#include "collector/session.h"

#include <sys/mman.h>
#include <sys/resource.h>

#define ROOM_FOR_ENGINE (32ULL << 30)
#define USUAL_STACK_BYTES (8ULL << 20)

enum {
    MOST_RESTARTS = 30
};

/* Where the kernel would put the engine's next mapping. */
static uint64_t next_free_address(void)
{
    long page = KERNEL(SYS_mmap, 0, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    KERNEL(SYS_munmap, page, PAGE_BYTES);
    return (uint64_t)page;
}

void address_space_keep_clear(char **arguments, char **environment)
{
    struct recording_restarts *restarts = &session->restarts;
    uint64_t address = next_free_address();
    bool is_in_the_way = address > ADDRESS_OF_THREADS - ROOM_FOR_ENGINE &&
                         address < ADDRESS_OF_STACK_TOP + ROOM_FOR_ENGINE;
    if (!is_in_the_way && !restarts->count)
        return;
    struct rlimit stack = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_STACK, 0, &stack);
    if (!restarts->count)
        restarts->stack_limit = stack.rlim_cur;
    if (is_in_the_way && address != restarts->address && restarts->count++ < MOST_RESTARTS) {
        restarts->address = address;
        /* The kernel also leaves as much room at the top as this limit allows. */
        stack.rlim_cur = stack.rlim_cur < USUAL_STACK_BYTES ? stack.rlim_cur : USUAL_STACK_BYTES;
        KERNEL(SYS_prlimit64, 0, RLIMIT_STACK, &stack, 0);
        KERNEL(SYS_execve, session->collector_path, arguments, environment);
    }
    stack.rlim_cur = restarts->stack_limit;
    KERNEL(SYS_prlimit64, 0, RLIMIT_STACK, &stack, 0);
    *restarts = (struct recording_restarts){0};
}
