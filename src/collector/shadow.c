#include "collector/shadow.h"

#include "base/kernel.h"
#include "collector/pages.h"

#include <sys/mman.h>

enum {
    CHUNK_BYTES = 1 << SHADOW_CHUNK_SHIFT
};

static bool is_mapped(const struct track *track, size_t chunk)
{
    return chunk < SHADOW_CHUNKS && track->shadow_chunks[chunk / 64] >> chunk % 64 & 1;
}

static size_t chunk_of(const struct track *track, uint64_t address)
{
    return (address - (uint64_t)track->shadow) >> SHADOW_CHUNK_SHIFT;
}

bool shadow_map(struct track *track, uint64_t address)
{
    size_t chunk = chunk_of(track, address);
    if (chunk > SHADOW_CHUNKS || is_mapped(track, chunk))
        return false;
    char *start = track->shadow + chunk * CHUNK_BYTES;
    int placing = track->shadow_is_reserved ? MAP_FIXED : MAP_FIXED_NOREPLACE;
    if (KERNEL(SYS_mmap, start, CHUNK_BYTES, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placing, -1, 0) != (long)start)
        session_fail("cannot map the shadow of a stack; %s, or raise vm.max_map_count",
                     recording_memory_cure(&settings));
    if (chunk < SHADOW_CHUNKS)
        track->shadow_chunks[chunk / 64] |= 1ULL << chunk % 64;
    return true;
}

struct recording_node *shadow_node(const struct track *track, uint64_t entry)
{
    uint64_t offset = (uint64_t)node_of_handle(entry) - (uint64_t)track->nodes;
    bool is_node = offset && offset % NODE_UNIT_BYTES == 0 &&
                   offset / NODE_UNIT_BYTES < track->arena->node_units;
    return is_node ? nodes_newest(track, node_of_handle(entry)) : NULL;
}

struct recording_node *shadow_get(const struct track *track, uint64_t stack_pointer)
{
    const uint64_t *entry = shadow_entry(track, stack_pointer);
    /* shadow_visit misses an entry that is not aligned, so such a one may be out of date. */
    if (stack_pointer % sizeof *entry || !shadow_has(track, stack_pointer))
        return NULL;
    return shadow_node(track, *entry);
}

void shadow_set(struct track *track, uint64_t stack_pointer, const struct recording_node *node)
{
    uint64_t *entry = shadow_entry(track, stack_pointer);
    if (stack_pointer % sizeof *entry)
        return;
    shadow_map(track, (uint64_t)entry);
    *entry = node_handle(node);
}

uint64_t shadow_next_below(const struct track *track, uint64_t stack_pointer, uint64_t lowest)
{
    for (uint64_t at = stack_pointer - sizeof at; at >= lowest && at < stack_pointer;
         at -= sizeof at)
        if (at % sizeof at == 0 && shadow_has(track, at) && *shadow_entry(track, at))
            return at;
    return 0;
}

/* The first chunk that is mapped, from this one on; or NULL. */
static char *next_chunk(const struct track *track, size_t *chunk)
{
    for (; *chunk < SHADOW_CHUNKS; *chunk = (*chunk | 63) + 1) {
        uint64_t bits = track->shadow_chunks[*chunk / 64] >> *chunk % 64;
        if (bits) {
            *chunk += (size_t)__builtin_ctzll(bits);
            return track->shadow + *chunk * CHUNK_BYTES;
        }
    }
    return NULL;
}

void shadow_visit(const struct track *track, void (*visit)(uint64_t *entry, void *data), void *data)
{
    char *start;
    for (size_t chunk = 0; (start = next_chunk(track, &chunk)); chunk++)
        for (uint64_t *entry = (uint64_t *)start; (char *)entry < start + CHUNK_BYTES; entry++)
            if (*entry)
                visit(entry, data);
}

void shadow_clear(struct track *track)
{
    char *start;
    for (size_t chunk = 0; (start = next_chunk(track, &chunk)); chunk++)
        pages_zero(start, CHUNK_BYTES);
}

void shadow_unmap(struct track *track)
{
    if (track->shadow_is_reserved) {
        pages_free(track->shadow, SHADOW_BYTES);
        return;
    }
    char *start;
    for (size_t chunk = 0; (start = next_chunk(track, &chunk)); chunk++)
        pages_free(start, CHUNK_BYTES);
}
