/* Many small allocations that never move and are released together. A zeroed arena is empty. */
#ifndef FINEGRIND_BASE_ARENA_H
#define FINEGRIND_BASE_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t free_bytes;
};

/* Returns zeroed memory, aligned to 8 bytes. */
void *arena_allocate(struct arena *arena, size_t bytes) __attribute__((returns_nonnull));

/* Copies `length` bytes and appends a NUL. */
char *arena_copy_text(struct arena *arena, const char *text, size_t length);

void arena_free(struct arena *arena);

#endif
