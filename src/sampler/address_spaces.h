/* Which code each process has mapped where. A process that is not known yet is read from /proc. */
#ifndef FINEGRIND_SAMPLER_ADDRESS_SPACES_H
#define FINEGRIND_SAMPLER_ADDRESS_SPACES_H

#include "sampler/modules.h"

struct mapped_code {
    uint64_t start, end, file_offset;
    uint32_t module;
};

struct address_spaces {
    struct modules *modules;
    bool polled; /* nothing reports new mappings, so /proc is read again from time to time */
    VECTOR(struct address_space) spaces;
    struct map space_of_process;
};

void address_spaces_free(struct address_spaces *spaces);

/* Reports of what a process did, in the order in which it happened. */
void address_spaces_map(struct address_spaces *spaces, struct task task,
                        struct mapped_code mapping);
void address_spaces_fork(struct address_spaces *spaces, pid_t parent, pid_t child);
void address_spaces_exec(struct address_spaces *spaces, pid_t process);
void address_spaces_forget(struct address_spaces *spaces, pid_t process);

/* For when reports were missed. */
void address_spaces_forget_all(struct address_spaces *spaces);

/* How likely an address is to be code, and so whether a miss is worth reading /proc again. */
enum address_trust {
    ADDRESS_GUESSED,
    ADDRESS_UNWOUND,
    ADDRESS_EXECUTED
};

/* Opens the module if need be. Fails if the address is not in executable memory. */
bool address_spaces_locate(struct address_spaces *spaces, struct task task, uint64_t address,
                           enum address_trust trust, struct code_location *location);

#endif
