/* execve and execveat. The profile so far is written first. The new program then runs natively, or
 * under a new engine if the recorder says to follow it. */
#ifndef FINEGRIND_ENGINE_LINUX_EXEC_H
#define FINEGRIND_ENGINE_LINUX_EXEC_H

#include "engine/linux/syscalls.h"

syscall_handler exec_program;

#endif
