/* The programs here are profiled for the sake of the profile. They do known amounts of work. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include "../guests/guest.h"

#define SPENDING                                                                                   \
    BY_PROCESSOR("mov %rdi, %rcx; 1: dec %rcx; jnz 1b", "mov x1, x0; 1: subs x1, x1, 1; b.ne 1b")

/* Defines a function that runs 2 * rounds + 2 instructions. */
#define SPENDER(name)                                                                              \
    void name(long rounds);                                                                        \
    ASSEMBLY(".type " #name ", @function;" #name ": " SPENDING "; ret; .size " #name ", . "        \
             "- " #name)

#endif
