/* A thread's shadow of the program's stacks: for each call, the caller's node, at the low bits of
 * the caller's stack pointer. Nothing is ever popped, so longjmp, exceptions and coroutines find
 * their callers where they left them. An entry may be stale, and is checked against a tag before
 * use. The window is mapped a chunk at a time, as it is touched. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_SHADOW_H
#define FINEGRIND_COLLECTOR_SHADOW_H

#include "collector/nodes.h"

/* Zen predicts that a load takes its value from a store by their base register and displacement,
 * whatever the segment. With a small displacement it would take the shadow for the stack. */
#if defined(__x86_64__)
#define SHADOW_SKEW 0x12340800U
#else
#define SHADOW_SKEW 0
#endif

/* An entry that starts at the window's last byte ends in one more chunk. */
#define SHADOW_BYTES ((SHADOW_CHUNKS + 1UL) << SHADOW_CHUNK_SHIFT)

static inline uint64_t *shadow_entry(const struct track *track, uint64_t stack_pointer)
{
    const uint64_t window = (1UL << SHADOW_BITS) - (1UL << SHADOW_GRAIN_BITS);
    return (uint64_t *)(track->shadow + ((stack_pointer + SHADOW_SKEW) & window));
}

/* Whether that entry is mapped. */
static inline bool shadow_has(const struct track *track, uint64_t stack_pointer)
{
    uint64_t chunk = ((stack_pointer + SHADOW_SKEW) >> SHADOW_CHUNK_SHIFT) % SHADOW_CHUNKS;
    return track->shadow_chunks[chunk / 64] >> chunk % 64 & 1;
}

/* Maps the chunk that holds an address. Returns false if that lies outside the window. */
bool shadow_map(struct track *track, uint64_t address);

/* The newest twin of the node that is there, or NULL. */
struct recording_node *shadow_get(const struct track *track, uint64_t stack_pointer);
void shadow_set(struct track *track, uint64_t stack_pointer, const struct recording_node *node);

/* The next stack pointer below this one whose entry is not 0, down to `lowest`; or 0. */
uint64_t shadow_next_below(const struct track *track, uint64_t stack_pointer, uint64_t lowest);

/* Calls the function with each entry that is not 0. */
void shadow_visit(const struct track *track, void (*visit)(uint64_t *entry, void *data),
                  void *data);

/* The node of an entry, or NULL if it holds none. */
struct recording_node *shadow_node(const struct track *track, uint64_t entry);

void shadow_clear(struct track *track);
void shadow_unmap(struct track *track);

#endif
