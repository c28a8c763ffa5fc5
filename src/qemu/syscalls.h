/* The program's system calls that matter to a profile: those that make, replace and end threads and
 * processes, handle signals, and replace code. */
#ifndef FINEGRIND_QEMU_SYSCALLS_H
#define FINEGRIND_QEMU_SYSCALLS_H

#include "qemu/api.h"

void syscalls_init(uint64_t plugin);

#endif
