/* What the kernel says that a thread or process is doing. Each answer reads a file of /proc. */
#ifndef FINEGRIND_ENGINE_LINUX_TASKS_H
#define FINEGRIND_ENGINE_LINUX_TASKS_H

#include <stdint.h>

enum task_state {
    TASK_BUSY, /* it runs, or waits for a processor or a disk, and so will go on by itself */
    TASK_ASLEEP,
    TASK_ENDING,  /* it has ended, and other threads of its process have not */
    TASK_STOPPED, /* or beyond the reach of /proc */
    TASK_ENDED,   /* with all threads of its process */
};

/* A `pid` of 0 is the caller's process. */
enum task_state tasks_state(uint32_t pid, uint32_t tid);

/* Lets a task that is being watched get on. */
void tasks_give_way(void);

#endif
