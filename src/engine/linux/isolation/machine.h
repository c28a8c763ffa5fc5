/* The machine that an isolated program sees through system calls: its processors, memory and name,
 * the numbers and order of its files, and standard streams that are pipes. system_files.h tells the
 * same story in /proc and /sys. */
#ifndef FINEGRIND_ENGINE_LINUX_ISOLATION_MACHINE_H
#define FINEGRIND_ENGINE_LINUX_ISOLATION_MACHINE_H

#include "engine/linux/syscalls.h"

#define MACHINE_NAME "finegrind"
#define MACHINE_KERNEL "5.9.0" /* the oldest that `record` runs on */
#define MACHINE_MEMORY_BYTES (8ULL << 30)

/* The number of the standard stream that a descriptor is, if it is to look like a pipe; or -1. */
int machine_stream_of(uint64_t descriptor);

/* Returns whether the call needs no kernel, and then sets its result. Others may be changed. */
bool machine_answer(struct call *call, long *result);

/* After a call has succeeded, with its real paths. */
void machine_note_change(const struct call *call);
void machine_show_result(const struct call *call, long result);

#endif
