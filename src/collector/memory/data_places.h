/* What lies beneath the heap's blocks, under --data: mappings, and the variables of objects. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_DATA_PLACES_H
#define FINEGRIND_COLLECTOR_MEMORY_DATA_PLACES_H

#include "collector/memory/shared.h"

/* Addresses that all belong to one datum, but for any blocks among them. */
struct data_extent {
    uint64_t start, end;
    uint64_t owner; /* where the block or mapping starts */
    uint32_t datum;
    bool hosts_blocks, is_thread_local;
    uint32_t gap; /* the number of its object's variables below it */
};

static inline void data_extent_narrow(struct data_extent *extent, uint64_t start, uint64_t end)
{
    extent->start = start > extent->start ? start : extent->start;
    extent->end = end < extent->end ? end : extent->end;
}

/* Is told that an owner's extents, or for 0 all, are no longer true, nor is what was found in the
 * range. */
typedef void data_places_listener(uint64_t owner, uint64_t start, uint64_t end);
void data_places_init(data_places_listener *listener);

/* These two need the heap lock. The first returns where the extent's `hosts_blocks` is kept, or
 * NULL. The second sets such a flag, for a block at the address. */
bool *data_places_find(struct data_extent *extent, uint64_t address);
void data_places_note_host(bool *hosts, uint64_t owner, uint64_t address);

/* The rest need the lock. */

/* A place for a file's name. */
uint32_t data_places_name(const char *name);

void data_places_add_mapping(uint64_t start, uint64_t end, uint32_t place);
void data_places_remove_mapping(uint64_t start, uint64_t end);
uint32_t data_places_at(uint64_t address);

/* The object's variables are there for as long as its code at this address is. */
void data_places_add_object(uint32_t object, uint64_t code_address);

#endif
