/* The system calls that change the program's memory. They are made with the lock held, so the
 * regions always agree with the kernel. The program cannot unmap or replace the engine. */
#ifndef FINEGRIND_ENGINE_LINUX_MAPPINGS_H
#define FINEGRIND_ENGINE_LINUX_MAPPINGS_H

#include "engine/linux/syscalls.h"

/* mmap, for the program or its loading. */
long mappings_map(uint64_t address, uint64_t bytes, int protection, int flags, int file,
                  uint64_t offset);

/* The heap is emulated, because the kernel's belongs to the engine. */
void mappings_set_heap(uint64_t start);
bool mappings_is_heap(uint64_t address);

syscall_handler mappings_mmap, mappings_munmap, mappings_mprotect, mappings_mremap,
    mappings_madvise, mappings_brk, mappings_shmat, mappings_shmdt;

#endif
