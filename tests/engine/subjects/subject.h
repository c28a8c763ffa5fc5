/* The programs here are profiled for the sake of the profile. They do known amounts of work. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include "../guests/guest.h"

/* Defines a function that runs 2 * rounds + 2 instructions. */
#define SPENDER(name)                                                                              \
    void name(long rounds);                                                                        \
    ASSEMBLY(".type " #name ", @function;" #name                                                   \
             ": mov %rdi, %rcx; 1: dec %rcx; jnz 1b; ret; .size " #name ", . - " #name)

#endif
