/* ptrace, where the tracer shares the memory of the thread that it traces, as LeakSanitizer's does.
 * Both then run in one engine, so the thread must not stop while it holds the lock or the turn,
 * and its registers are those that the engine keeps. */
#ifndef FINEGRIND_ENGINE_LINUX_TRACING_H
#define FINEGRIND_ENGINE_LINUX_TRACING_H

#include "engine/linux/syscalls.h"

syscall_handler tracing_call;

#endif
