/* Under --data, shows the collector where each thread has the executable's thread-local variables.
 * The ABI fixes their place beside the thread pointer. Those of libraries are the loader's secret.
 */
#ifndef FINEGRIND_ENGINE_THREAD_LOCALS_H
#define FINEGRIND_ENGINE_THREAD_LOCALS_H

#include "engine/thread.h"

#include <elf.h>

/* The executable's PT_TLS. */
void thread_locals_describe(const Elf64_Phdr *segment);

/* On the thread itself, whenever its thread pointer may have changed; and at its end. */
void thread_locals_follow(struct thread *thread);
void thread_locals_forget(struct thread *thread);

#endif
