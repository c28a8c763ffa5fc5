/* RLIMIT_AS, RLIMIT_DATA and mlockall. The kernel would apply them to the engine's gigabytes of
 * sparse tables too, so the engine applies them to the program's mappings alone. */
#ifndef FINEGRIND_ENGINE_LINUX_MEMORY_LIMITS_H
#define FINEGRIND_ENGINE_LINUX_MEMORY_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

struct call;

struct memory_limit {
    uint64_t soft, hard;
};

/* A process's limits, as the program sees them. */
struct memory_limits {
    struct memory_limit space, data;
};

struct memory_limits memory_limits_of_kernel(void);

/* Gives them to the kernel, as far as it allows. */
void memory_limits_install(const struct memory_limits *limits);

/* Whether the current thread may map `bytes` in place of what the range holds now. */
bool memory_limits_allow(uint64_t bytes, bool is_data, uint64_t replaced_start,
                         uint64_t replaced_end);

/* Locks a new mapping in memory, if mlockall has asked for that. */
void memory_limits_note_mapping(uint64_t start, uint64_t bytes);

/* In a forked child, which inherits no locks. */
void memory_limits_forget_locks(void);

/* The handler of getrlimit, setrlimit and prlimit64; that of mlockall and munlockall. */
long memory_limits_call(struct call *call);
long memory_limits_lock_all(struct call *call);

#endif
