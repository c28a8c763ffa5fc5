/* What /proc tells about processes and threads. Any of them may vanish at any moment. */
#ifndef FINEGRIND_PROCESS_PROCFS_H
#define FINEGRIND_PROCESS_PROCFS_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct task {
    pid_t process, thread;
};

typedef VECTOR(struct task) task_list;

/* Opens /proc/PROCESS/task/THREAD/NAME, or returns -1. */
int procfs_open(struct task task, const char *name);

/* Reads the start of that file as a string, and returns its length or -1. */
ssize_t procfs_read(struct task task, const char *name, char *text, size_t capacity);

/* 'R', 'S', 'Z' and so on, or 0 if the thread is gone. */
char procfs_state(struct task task);

/* A number from a thread's status file, such as "Tgid" or "Uid"; -1 if it is gone. */
long procfs_status_number(pid_t thread, const char *key);

bool procfs_has_ended(pid_t process);

/* Whether a thread lives, and this user may look at the files as it sees them. */
bool procfs_has_root(pid_t thread);

/* Whether a process has this one's user, groups, capabilities, root and namespace of users, and no
 * further filter on its system calls. */
bool procfs_has_our_rights(pid_t process);

/* The seconds since the process was forked. */
double procfs_age(pid_t process);

/* The parent of which a process is still a copy, since it has not called exec; or 0. */
pid_t procfs_original(pid_t process);

/* The arguments joined by blanks, released with free(). */
char *procfs_command(pid_t process);

typedef VECTOR(pid_t) id_list;

/* Every process that this one can see. Free the list. */
id_list procfs_processes(void);

/* The threads of some processes, and of their descendants other than this one. Free the list. */
task_list procfs_threads(const id_list *roots, bool descendants);

struct blocked_thread {
    long system_call; /* or -1 */
    uint64_t stack_pointer, pc;
};

/* Fails if the thread is running. It needs the right to ptrace the thread, but leaves it alone. */
bool procfs_blocked_at(struct task task, struct blocked_thread *blocked);

/* Reads /proc/sys/kernel/NAME as a string. */
bool procfs_kernel_text(const char *name, char *text, size_t capacity);

/* The value in /proc/sys/kernel/NAME, or `otherwise`. */
long procfs_kernel_setting(const char *name, long otherwise);

#endif
