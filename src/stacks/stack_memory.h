/* A thread's stack, as an unwinder reads it: a copy that perf made, or the live memory of a thread
 * that is stopped or asleep. */
#ifndef FINEGRIND_STACKS_STACK_MEMORY_H
#define FINEGRIND_STACKS_STACK_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    STACK_WINDOW_BYTES = 8192
};

struct stack_memory {
    uint64_t start;
    const uint8_t *bytes;
    size_t size, word_bytes;
    pid_t live_thread; /* if not 0, a read elsewhere moves the window there */
    uint8_t *window;   /* STACK_WINDOW_BYTES, for a live thread */
};

bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word);

#endif
