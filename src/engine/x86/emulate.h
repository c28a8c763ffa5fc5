/* The instructions that the engine does itself, other than system calls and client requests. */
#ifndef FINEGRIND_ENGINE_X86_EMULATE_H
#define FINEGRIND_ENGINE_X86_EMULATE_H

#include "engine/thread.h"
#include "engine/x86/form.h"

/* cpu.pc is already past the instruction. Ends the process if it cannot be done. */
void emulate_instruction(struct thread *thread, const struct form *form);

/* Runs the call at cpu.pc if that is in the kernel's execute-only vsyscall page. */
bool emulate_vsyscall(struct thread *thread);

#endif
