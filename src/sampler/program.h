/* Starts the program to be sampled, and holds it before its exec until sampling is set up. */
#ifndef FINEGRIND_SAMPLER_PROGRAM_H
#define FINEGRIND_SAMPLER_PROGRAM_H

#include "base/error.h"

#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>

/* What the sampler changes for itself, and the program must get as it was. */
struct inherited_state {
    sigset_t signal_mask;
    struct sigaction on_child;
    struct rlimit descriptors;
};

struct program {
    pid_t pid;
    int channel; /* polls readable once the exec has succeeded or failed; then -1 */
};

bool program_start(struct program *program, char **command, const struct inherited_state *state,
                   struct error *error);

/* Lets it exec, after it has spun for the given time. */
void program_release(struct program *program, uint64_t spin_nanoseconds);

/* Ends a program that was not released, and waits for it. */
void program_cancel(struct program *program);

/* Returns 0 if the exec succeeded; else sets the error and returns 126 or 127, as shells do. */
int program_exec_status(struct program *program, const char *name, struct error *error);

#endif
