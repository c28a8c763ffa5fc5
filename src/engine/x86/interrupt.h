/* The handler of every signal that the engine catches. It never runs the guest's handler: it notes
 * the signal, and gets the thread to the dispatcher with exact guest state.
 *
 * A fault stops at a guest instruction, whose mark says how to recover that state. Any other signal
 * may arrive in the middle of our own sequences. The thread is then stepped, with the trap flag,
 * the few instructions to the next mark or into the engine. */
#ifndef FINEGRIND_ENGINE_X86_INTERRUPT_H
#define FINEGRIND_ENGINE_X86_INTERRUPT_H

#include <signal.h>

void interrupt_handler(int number, siginfo_t *info, void *context);

#endif
