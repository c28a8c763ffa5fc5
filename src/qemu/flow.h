/* Following a thread from block to block. The usual cases take no lock. */
#ifndef FINEGRIND_QEMU_FLOW_H
#define FINEGRIND_QEMU_FLOW_H

#include "qemu/api.h"
#include "qemu/thread.h"

/* Counts Ir and calls for a batch of the blocks that a thread has entered; see code_named. */
void flow_follow(struct thread *thread, const uint32_t *first, const uint32_t *end);

/* For runs in which thread_logs: before each block, whose `struct code` is the data. */
qemu_on_execution flow_enter_logging;

/* After each access. The data is the instruction's index plus one. */
qemu_on_access flow_access;

#endif
