/* Where the program's memory goes. The addresses are the same in every run, so that counts and
 * simulated misses are too, and lie where the sanitizers expect a program. The code cache sits
 * between the executable and the libraries, within reach of both for rip-relative operands. The
 * rest of the engine is wherever the kernel puts it, far away. */
#ifndef FINEGRIND_ENGINE_LINUX_ADDRESS_SPACE_H
#define FINEGRIND_ENGINE_LINUX_ADDRESS_SPACE_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__aarch64__)
/* A board's addresses may have as few as 39 bits. The kernel has put the engine near their end. */
static inline bool addresses_are_short(void)
{
    return !((uint64_t)addresses_are_short >> 46);
}
#define ADDRESS_BY_WIDTH(wide, narrow) (addresses_are_short() ? (narrow) : (wide))
#define ADDRESS_LIMIT (1ULL << 52)
/* Above these, a return address may be signed. */
#define ADDRESS_BITS (UINT64_MAX >> ADDRESS_BY_WIDTH(64 - 47, 64 - 39))
#else
#define ADDRESS_BY_WIDTH(wide, narrow) (wide)
#define ADDRESS_LIMIT 0x7ffffffff000ULL
#define ADDRESS_BITS UINT64_MAX
#endif

/* Mappings go downwards from here. */
#define ADDRESS_OF_CODE_CACHE ADDRESS_BY_WIDTH(0x7ed000000000ULL, 0x4000000000ULL)
/* If it is position-independent. The heap follows. */
#define ADDRESS_OF_EXECUTABLE (ADDRESS_OF_CODE_CACHE + 0x20000000)
#define ADDRESS_OF_STACK_TOP ADDRESS_BY_WIDTH(0x7ef000000000ULL, 0x4800000000ULL)
/* The engine's part of all but a few threads, downwards. */
#define ADDRESS_OF_THREADS ADDRESS_BY_WIDTH(0x7a0000000000ULL, 0x7800000000ULL)
#define LARGEST_STACK_BYTES (16ULL << 30)

/* With 32 bits of randomness, as on Ubuntu 24.04, or a huge `ulimit -s`, the kernel may put the
 * engine among those addresses. This starts it again until it is elsewhere. */
void address_space_keep_clear(char **arguments, char **environment);

#endif
