/* Makes the process look like the program, not the engine, to those who ask /proc. */
#ifndef FINEGRIND_ENGINE_LINUX_IDENTITY_H
#define FINEGRIND_ENGINE_LINUX_IDENTITY_H

#include "engine/linux/syscalls.h"

struct identity_layout {
    struct recording_range image, arguments, environment, auxv;
    uint64_t stack_pointer;
};

/* Learns the program's full path from its open file. */
void identity_note_program(int file, const char *path);

/* Sets the process's name and, where the kernel allows it, its cmdline, environ and auxv. */
void identity_assume(const char *path, const struct identity_layout *layout);

/* If the path is a link such as /proc/self/exe that leads to the engine, returns the program's
 * path; else NULL. */
const char *identity_redirect(int directory, uint64_t path);

/* Puts the path of a descriptor's folder before a name that is relative to it. */
void identity_whole_path(char *path, size_t capacity, int folder, const char *name);

/* The parts of a call that opens or examines a file. */
struct path_call {
    int folder;
    uint64_t *path; /* the argument */
    uint64_t flags; /* as open's */
    bool opens;
};
struct path_call identity_path_call(struct call *call);

/* For the calls that read a link, and those that follow one. */
syscall_handler identity_readlink, identity_follow_path;

#endif
