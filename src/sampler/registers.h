/* All that the sampler knows about the processor. Registers go by their DWARF numbers. */
#ifndef FINEGRIND_SAMPLER_REGISTERS_H
#define FINEGRIND_SAMPLER_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#if defined(__x86_64__)
enum {
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_RETURN = 16,
    REGISTER_PC = 16,
    CALL_PUSHES_BYTES = 8,
    HAS_FRAME_RECORDS = true /* the frame pointer leads to its saved value and a return address */
};
#define PERF_REGISTER_MASK UINT64_C(0xff01ff)
#define CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
enum {
    REGISTER_FRAME = 29,
    REGISTER_RETURN = 30,
    REGISTER_STACK = 31,
    REGISTER_PC = 32,
    CALL_PUSHES_BYTES = 0,
    HAS_FRAME_RECORDS = true
};
#define PERF_REGISTER_MASK UINT64_C(0x1ffffffff)
#define CODE_ADDRESS_MASK UINT64_C(0xffffffffffff) /* pointer authentication signs the rest */
#elif defined(__arm__)
enum {
    REGISTER_FRAME = 7, /* Thumb's */
    REGISTER_STACK = 13,
    REGISTER_RETURN = 14,
    REGISTER_PC = 15,
    CALL_PUSHES_BYTES = 0,
    HAS_FRAME_RECORDS = false
};
#define PERF_REGISTER_MASK UINT64_C(0xffff)
#define CODE_ADDRESS_MASK UINT64_C(0xffffffff)
#else
#error "the sampler has no register mapping for this processor"
#endif

enum {
    REGISTER_COUNT = REGISTER_PC + 1
};

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

static inline bool registers_know(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* `values` has an entry for each bit of PERF_REGISTER_MASK. */
struct registers registers_from_perf(const uint64_t *values);

/* Of a thread in a ptrace stop. None is known if that fails, or the program is of another width. */
struct registers registers_of_tracee(pid_t thread);

/* A ptrace stop makes a few calls, such as epoll_wait, fail with EINTR. This has the kernel restart
 * them unless a handler runs, which only x86-64 lets a tracer arrange. */
void registers_restart_interrupted_call(pid_t thread);

#endif
