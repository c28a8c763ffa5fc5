/* What lies at an address: a pool's block, else a heap block, else a variable, else a mapping.
 *
 * Blocks are found in constant time and without a lock, through a shadow: four bytes for each eight
 * of a small block, and an entry for each page of a large one. Whatever else has been looked up
 * leaves its *label* in the shadow, so that one way finds any datum. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_DATA_MAP_H
#define FINEGRIND_COLLECTOR_MEMORY_DATA_MAP_H

#include "collector/memory/data_places.h"
#include "collector/memory/live_blocks.h"

enum {
    DATA_CHUNK_SHIFT = 24,
    DATA_CHUNKS = 1 << (48 - DATA_CHUNK_SHIFT),
    DATA_PAGE_SHIFT = 12, /* a small block is no longer than a page */
    DATA_GRANULE_SHIFT = 3,
    DATA_CHUNK_PAGES = 1 << (DATA_CHUNK_SHIFT - DATA_PAGE_SHIFT),
    DATA_CHUNK_GRANULES = 1 << (DATA_CHUNK_SHIFT - DATA_GRANULE_SHIFT),
    DATA_ORIGIN_SHIFT = DATA_PAGE_SHIFT - DATA_GRANULE_SHIFT,
    DATA_LARGE_BLOCKS = 4,
    DATA_CHANGES = 256,
};

/* A small block's granules hold its origin, above the place of its first granule in a page. A label
 * is a datum with the first of these bits. The others tell an object's gaps apart, so that none
 * seems to run on past a variable. */
#define DATA_LABEL (1U << 31)
#define DATA_LABEL_GAPS (63 * RECORDING_PLACE_BYTES)

struct data_chunk {
    uint32_t granules[DATA_CHUNK_GRANULES];
    uint32_t page_labels[DATA_CHUNK_PAGES]; /* for the granules that are 0 */
    bool has_labelled_granules[DATA_CHUNK_PAGES];
    bool has_notes; /* any label, or a huge block that runs into a page */
    /* For pools and for the heap: the block that starts in a page, and the one that runs into it.
     * A huge one is noted only in the pages that are looked up. */
    struct live_block large[DATA_CHUNK_PAGES][DATA_LARGE_BLOCKS];
};

struct data_map {
    struct data_chunk **chunks;
    /* The latest `owner`s of extents that are no longer true; 0 stands for all. */
    _Atomic uint32_t change_count;
    uint64_t changes[DATA_CHANGES];
};

extern struct data_map data_map;

/* Needs the lock. */
void data_map_init(void);

static inline struct data_chunk *data_map_chunk(uint64_t address)
{
    return data_map.chunks[(address >> DATA_CHUNK_SHIFT) % DATA_CHUNKS];
}

static inline uint32_t data_chunk_granule(const struct data_chunk *chunk, uint64_t address)
{
    return chunk->granules[(address >> DATA_GRANULE_SHIFT) % DATA_CHUNK_GRANULES];
}

/* What the shadow has for an address: a small block's granule, a label, or 0. */
static inline uint32_t data_chunk_entry(const struct data_chunk *chunk, uint64_t address)
{
    uint32_t granule = data_chunk_granule(chunk, address);
    uint32_t label = chunk->page_labels[(address >> DATA_PAGE_SHIFT) % DATA_CHUNK_PAGES];
    return granule | (label & -(uint32_t)!granule);
}

/* A number that no entry of another datum gives. */
static inline uint32_t data_entry_key(uint32_t entry)
{
    int32_t origin = (int32_t)entry >> DATA_ORIGIN_SHIFT;
    return (uint32_t)(origin < (int32_t)entry ? origin : (int32_t)entry);
}

/* The key of the datum that has both addresses, or 0 unless the shadow shows that at a glance. Has
 * no branch that depends on the kind of datum. */
static inline uint32_t data_map_key(uint64_t first, uint64_t last)
{
    const struct data_chunk *chunk = data_map_chunk(first);
    if (!chunk || (first ^ last) >> DATA_PAGE_SHIFT ||
        data_chunk_granule(chunk, first) != data_chunk_granule(chunk, last))
        return 0;
    return data_entry_key(data_chunk_entry(chunk, first));
}

/* How far above an address, up to `most`, the shadow's entries stay the same and are not 0. It does
 * not look past the page. */
uint64_t data_map_alike(uint64_t address, uint64_t most);

struct data_extent data_map_find(uint64_t address);

/* The same but faster, for the datum and the offset in its block or variable. */
struct data_spot {
    uint64_t offset;
    uint32_t datum, key;
};

struct data_spot data_map_locate(uint64_t address);

static inline uint64_t data_small_block_start(uint64_t address, uint32_t granule)
{
    uint64_t at = address >> DATA_GRANULE_SHIFT;
    return (at - (at - granule) % (1 << DATA_ORIGIN_SHIFT)) << DATA_GRANULE_SHIFT;
}

/* The offset alone, for an address that has a key. */
static inline uint64_t data_map_offset(uint64_t address)
{
    int32_t granule = (int32_t)data_chunk_granule(data_map_chunk(address), address);
    return granule > 0 ? address - data_small_block_start(address, (uint32_t)granule)
                       : data_map_locate(address).offset;
}

/* These two need the heap lock. */
void data_map_add_block(struct live_block block);
void data_map_remove_block(struct live_block block);

/* From now on those two only write a record at this cursor, and advance it; or no longer, for NULL.
 * That is for a program's only thread. The change is made when its log is followed, by the second,
 * which returns the next record. */
void data_map_log_changes(uint64_t **cursor);
uint64_t *data_map_follow(uint64_t *record);

#endif
