/* QEMU's command line and environment. `record` makes the first; the plugin makes one for each
 * exec. */
#ifndef FINEGRIND_PROTOCOL_QEMU_COMMAND_H
#define FINEGRIND_PROTOCOL_QEMU_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* The versions of the plugin interface that are known. */
    QEMU_OLDEST_API = 1,
    QEMU_NEWEST_API = 7,
    /* In place of a segment: the plugin prints QEMU_PROBE_REPLY, and ends the process before the
     * program's first instruction. */
    QEMU_PROBE = -1,
};

/* Followed by the version of the interface, a blank, and the name of the processor family. */
#define QEMU_PROBE_REPLY "finegrind plugin "

/* For a program that dies of SIGILL. */
#define QEMU_CPU_ADVICE                                                                            \
    "if the program is built for a newer processor, name one in QEMU_CPU, or set QEMU_CPU=max"

struct qemu_command {
    const char *qemu, *cpu, *sysroot;
    uint64_t stack_bytes;  /* 0 leaves it to QEMU */
    const char *plugin;    /* NULL runs the program unprofiled */
    int segment;           /* of the session */
    bool needs_newest_api; /* this QEMU refuses a plugin that claims an older version */

    /* Only from qemu_command_running. */
    int plugin_descriptor;
    const char *program; /* its absolute path */
    char **arguments;
};

/* Replaces this process. Returns only on failure, with errno set. */
void qemu_command_exec(const struct qemu_command *command, const char *program, char **arguments,
                       char **environment);

/* For the plugin: remembers the command line that qemu_command_exec gave to this process, and
 * returns what it said. `qemu` is NULL if the process was started in another way. */
void qemu_command_remember(char **words);
struct qemu_command qemu_command_running(void);

#endif
