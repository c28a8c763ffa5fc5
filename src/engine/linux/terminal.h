/* Keeps the recorder's progress line out of the program's way. The line is drawn only while the
 * cursor is known to be at the start of an empty line, and is erased before the program writes. */
#ifndef FINEGRIND_ENGINE_LINUX_TERMINAL_H
#define FINEGRIND_ENGINE_LINUX_TERMINAL_H

#include "engine/linux/syscalls.h"

syscall_handler terminal_write;

/* If this descriptor is the terminal, others will move its cursor: no more progress is shown.
 * Pass 2 before a fork or an exec. */
void terminal_give_up(int descriptor);

/* The same, if the ioctl sets the terminal's modes. */
void terminal_note_control(int descriptor, uint64_t request);

#endif
