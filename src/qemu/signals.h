/* Signals, of which QEMU tells a plugin nothing. The plugin is preloaded as well, so that it stands
 * between QEMU and two functions of libc: `sigaction`, to see signals arrive, and `kill`, by which
 * QEMU dies of the program's fatal signal. */
#ifndef FINEGRIND_QEMU_SIGNALS_H
#define FINEGRIND_QEMU_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

/* Both need the session's lock. The action is the program's argument to sigaction. */
void signals_note_action(uint64_t action);

/* Whether the program has ever named this address as a handler. */
bool signals_is_handler(uint64_t address);

#endif
