#include "base/arena.h"

#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CHUNK_BYTES = 8 * 1024,
    CHUNK_BYTES = 64 * 1024
};

struct arena_chunk {
    struct arena_chunk *next;
    uint64_t contents[];
};

static char *add_chunk(struct arena *arena, size_t bytes)
{
    struct arena_chunk *chunk = memory_zeroed(1, sizeof *chunk + bytes);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return (char *)chunk->contents;
}

void *arena_allocate(struct arena *arena, size_t bytes)
{
    if (bytes > CHUNK_BYTES / 4)
        return add_chunk(arena, bytes);
    bytes = (bytes + 7) & ~(size_t)7;
    if (bytes >= arena->free_bytes) {
        arena->free_bytes =
            arena->next || bytes >= FIRST_CHUNK_BYTES ? CHUNK_BYTES : FIRST_CHUNK_BYTES;
        arena->next = add_chunk(arena, arena->free_bytes);
    }
    char *allocation = arena->next;
    arena->next += bytes;
    arena->free_bytes -= bytes;
    return allocation;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_allocate(arena, length + 1), text, length);
}

void arena_free(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
    *arena = (struct arena){0};
}
