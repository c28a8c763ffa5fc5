#include "collector/memory/data_map.h"

#include "collector/memory/huge_blocks.h"
#include "collector/pages.h"

enum {
    /* The sum of one of each pair chooses among a page's large blocks. */
    OF_POOL = 0,
    OF_HEAP = 2,
    STARTS = 0,
    RUNS_IN = 1,
    GRANULE_BYTES = 1 << DATA_GRANULE_SHIFT,
    SHADOW_PAGE_BYTES = 1 << DATA_PAGE_SHIFT,
    PAGE_GRANULES = SHADOW_PAGE_BYTES / GRANULE_BYTES,
    /* Each reserves half of what it covers. Past so many, only blocks get more. */
    CHUNKS_FOR_LABELS = 64,
};

struct __attribute__((may_alias)) logged_change {
    uint32_t exit, is_live;
    struct live_block block;
};

struct data_map data_map;

/* In a line of the host's cache that a follower does not read. */
static struct {
    _Alignas(64) uint64_t **cursor;
} change_log;

static struct huge_blocks huge_blocks[2]; /* of pools, and of the heap */
static struct recording_range last_host;  /* known to host blocks of the heap */

static void note_change(uint64_t owner)
{
    uint32_t count = atomic_load_explicit(&data_map.change_count, memory_order_relaxed);
    data_map.changes[count % DATA_CHANGES] = owner;
    atomic_store_explicit(&data_map.change_count, count + 1, memory_order_release);
}

static struct data_chunk *make_chunk(uint64_t address)
{
    struct data_chunk **chunk = &data_map.chunks[(address >> DATA_CHUNK_SHIFT) % DATA_CHUNKS];
    if (!*chunk)
        *chunk = pages_allocate(sizeof **chunk);
    return *chunk;
}

static size_t page_of(uint64_t address)
{
    return (address >> DATA_PAGE_SHIFT) % DATA_CHUNK_PAGES;
}

/* 0 unless a small block lies there. */
static uint32_t granule_at(uint64_t address)
{
    const struct data_chunk *chunk = data_map_chunk(address);
    uint32_t entry = chunk ? data_chunk_granule(chunk, address) : 0;
    return entry & DATA_LABEL ? 0 : entry;
}

/* The one at an address, or one whose key is 0. */
static struct live_block large_block_at(uint64_t address)
{
    const struct data_chunk *chunk = data_map_chunk(address);
    for (unsigned i = 0; chunk && i < DATA_LARGE_BLOCKS; i++) {
        struct live_block block = chunk->large[page_of(address)][i];
        if (address - live_block_start(block) < block.bytes)
            return block;
    }
    return (struct live_block){0};
}

/* The same, after noting the huge blocks that run into the page. */
static struct live_block find_large_block(uint64_t address)
{
    uint64_t page_start = address & -(uint64_t)SHADOW_PAGE_BYTES;
    for (size_t layer = OF_POOL; layer <= OF_HEAP; layer += OF_HEAP) {
        struct live_block block = huge_blocks_at(&huge_blocks[layer == OF_HEAP], page_start);
        if (!block.key || live_block_start(block) == page_start)
            continue;
        struct data_chunk *chunk = make_chunk(address);
        struct live_block *noted = &chunk->large[page_of(address)][layer + RUNS_IN];
        /* A pool may have a smaller block within. */
        *noted = noted->key ? *noted : block;
        chunk->has_notes = true;
    }
    return large_block_at(address);
}

static uint32_t label_of(struct data_extent extent)
{
    return DATA_LABEL | extent.datum | (extent.gap * RECORDING_PLACE_BYTES & DATA_LABEL_GAPS);
}

/* Labels the page if that has nothing else but small blocks, and else the granules around the
 * address. */
static void add_label(struct data_extent extent, uint64_t address)
{
    static size_t chunks_made;
    if (!data_map_chunk(address) && chunks_made++ >= session_room(CHUNKS_FOR_LABELS))
        return;
    struct data_chunk *chunk = make_chunk(address);
    chunk->has_notes = true;
    uint64_t page_start = address & -(uint64_t)SHADOW_PAGE_BYTES;
    size_t page = page_of(address);
    data_extent_narrow(&extent, page_start, page_start + SHADOW_PAGE_BYTES);
    for (unsigned i = 0; i < DATA_LARGE_BLOCKS; i++) {
        uint64_t start = live_block_start(chunk->large[page][i]);
        uint64_t end = start + chunk->large[page][i].bytes;
        data_extent_narrow(&extent, end <= address ? end : 0, start > address ? start : UINT64_MAX);
    }
    uint32_t label = label_of(extent);
    if (extent.end - extent.start == SHADOW_PAGE_BYTES) {
        chunk->page_labels[page] = label;
        return;
    }
    uint32_t *granules = &chunk->granules[page * PAGE_GRANULES];
    size_t at = (address - page_start) / GRANULE_BYTES;
    size_t first = (extent.start - page_start + GRANULE_BYTES - 1) / GRANULE_BYTES;
    size_t end = (extent.end - page_start) / GRANULE_BYTES;
    chunk->has_labelled_granules[page] = true;
    while (at > first && !granules[at - 1])
        at--;
    for (at += at < first; at < end && !granules[at]; at++)
        granules[at] = label;
}

static void remove_notes_of_page(struct data_chunk *chunk, size_t page, uint64_t huge_key)
{
    for (size_t layer = OF_POOL; huge_key && layer <= OF_HEAP; layer += OF_HEAP)
        if (chunk->large[page][layer + RUNS_IN].key == huge_key)
            chunk->large[page][layer + RUNS_IN] = (struct live_block){0};
    chunk->page_labels[page] = 0;
    if (!chunk->has_labelled_granules[page])
        return;
    chunk->has_labelled_granules[page] = false;
    for (size_t i = page * PAGE_GRANULES; i < (page + 1) * PAGE_GRANULES; i++)
        chunk->granules[i] = chunk->granules[i] & DATA_LABEL ? 0 : chunk->granules[i];
}

/* Removes the labels, and with a key what find_large_block has noted of that block. */
static void remove_notes(uint64_t start, uint64_t end, uint64_t huge_key)
{
    for (uint64_t at = start & -(uint64_t)SHADOW_PAGE_BYTES; at < end; at += SHADOW_PAGE_BYTES) {
        struct data_chunk *chunk = data_map_chunk(at);
        size_t page = page_of(at);
        if (chunk && chunk->has_notes)
            remove_notes_of_page(chunk, page, huge_key);
        else
            at += (DATA_CHUNK_PAGES - 1 - page) * SHADOW_PAGE_BYTES;
        bool is_cleared = page == DATA_CHUNK_PAGES - 1 && at >= start + (1 << DATA_CHUNK_SHIFT);
        if (chunk && is_cleared && huge_key && !(huge_key & BLOCK_OF_POOL) && !huge_blocks[0].count)
            chunk->has_notes = false;
    }
}

static void forget_place(uint64_t owner, uint64_t start, uint64_t end)
{
    note_change(owner);
    remove_notes(start, end, 0);
    last_host = (struct recording_range){0};
}

void data_map_init(void)
{
    data_map.chunks = pages_allocate(DATA_CHUNKS * sizeof(struct data_chunk *));
    data_places_init(forget_place);
}

static struct data_extent small_block_at(uint64_t address, uint32_t granule)
{
    uint64_t start = data_small_block_start(address, granule);
    struct data_extent extent = {start, (address / GRANULE_BYTES + 1) * GRANULE_BYTES, start,
                                 DATUM_OF_ORIGIN | granule >> DATA_ORIGIN_SHIFT,
                                 .hosts_blocks = false};
    while (extent.end - start < SHADOW_PAGE_BYTES && granule_at(extent.end) == granule)
        extent.end += GRANULE_BYTES;
    return extent;
}

struct data_extent data_map_find(uint64_t address)
{
    uint32_t granule = granule_at(address);
    if (granule)
        return small_block_at(address, granule);
    heap_lock();
    struct live_block block = find_large_block(address);
    uint64_t start = live_block_start(block);
    struct data_extent extent = {
        start, start + block.bytes, start, DATUM_OF_ORIGIN | (uint32_t)block.origin,
        .hosts_blocks = shared_memory()->origins[block.origin].hosts_blocks};
    /* A label would not tell where this thread's variable starts. */
    if (block.key || (data_places_find(&extent, address) && !extent.is_thread_local))
        add_label(extent, address);
    heap_unlock();
    return extent;
}

uint64_t data_map_alike(uint64_t address, uint64_t most)
{
    const struct data_chunk *chunk = data_map_chunk(address);
    if (!chunk || !data_chunk_entry(chunk, address))
        return 0;
    uint64_t last = address | (GRANULE_BYTES - 1);
    while (last - address < most && (last + 1) % SHADOW_PAGE_BYTES &&
           data_chunk_granule(chunk, last + 1) == data_chunk_granule(chunk, address))
        last += GRANULE_BYTES;
    return last - address < most ? last - address : most;
}

struct data_spot data_map_locate(uint64_t address)
{
    const struct data_chunk *chunk = data_map_chunk(address);
    uint32_t entry = chunk ? data_chunk_entry(chunk, address) : 0;
    if (!entry) {
        struct data_extent extent = data_map_find(address);
        return (struct data_spot){address - extent.start, extent.datum, label_of(extent)};
    }
    if (!(entry & DATA_LABEL))
        return (struct data_spot){address - data_small_block_start(address, entry),
                                  DATUM_OF_ORIGIN | entry >> DATA_ORIGIN_SHIFT,
                                  data_entry_key(entry)};
    uint32_t datum = entry & ~(DATA_LABEL | DATA_LABEL_GAPS), index = datum & DATUM_INDEX_MASK;
    uint64_t start = datum - index == DATUM_OF_ORIGIN ? live_block_start(large_block_at(address))
                     : datum - index == DATUM_OF_VARIABLE ? shared_memory()->variables[index].start
                                                          : address;
    return (struct data_spot){address - start, datum, entry};
}

static void paint_small(uint64_t start, uint64_t bytes, uint32_t granule)
{
    uint64_t end = (start + bytes - 1) / GRANULE_BYTES + 1;
    for (uint64_t at = start / GRANULE_BYTES; at < end;) {
        uint32_t *granules = make_chunk(at * GRANULE_BYTES)->granules;
        do
            granules[at++ % DATA_CHUNK_GRANULES] = granule;
        while (at < end && at % DATA_CHUNK_GRANULES);
    }
}

static void paint(struct live_block block, bool is_live)
{
    uint64_t start = live_block_start(block);
    if (!block.bytes)
        return;
    if (block.bytes <= 1 << DATA_PAGE_SHIFT) {
        uint32_t granule =
            (uint32_t)block.origin << DATA_ORIGIN_SHIFT | start / GRANULE_BYTES % PAGE_GRANULES;
        paint_small(start, block.bytes, is_live ? granule : 0);
        return;
    }
    uint64_t first = start >> DATA_PAGE_SHIFT, last = (start + block.bytes - 1) >> DATA_PAGE_SHIFT;
    size_t layer = block.key & BLOCK_OF_POOL ? OF_POOL : OF_HEAP;
    /* A pool's block hides one that it lies in, which may have been noted here. */
    struct live_block outer = huge_blocks_at(&huge_blocks[layer == OF_HEAP], start);
    bool is_huge =
        (is_live ? huge_blocks_add : huge_blocks_remove)(&huge_blocks[layer == OF_HEAP], block);
    for (uint64_t page = first; page <= (is_huge ? first : last); page++)
        make_chunk(page << DATA_PAGE_SHIFT)
            ->large[page % DATA_CHUNK_PAGES][layer + (page == first ? STARTS : RUNS_IN)] =
            is_live ? block : (struct live_block){0};
    remove_notes(start, start + block.bytes, !is_huge ? 0 : is_live ? outer.key : block.key);
}

static void note_host(struct live_block block)
{
    uint64_t start = live_block_start(block);
    bool is_of_pool = block.key & BLOCK_OF_POOL;
    if (!is_of_pool && start >= last_host.start && start < last_host.end)
        return;
    struct data_extent extent;
    bool *hosts = data_places_find(&extent, start);
    last_host = is_of_pool ? last_host : (struct recording_range){extent.start, extent.end};
    uint32_t granule = is_of_pool ? granule_at(start) : 0;
    struct live_block outer = is_of_pool ? find_large_block(start) : (struct live_block){0};
    if (granule) {
        note_change(data_small_block_start(start, granule));
    } else if (is_of_pool && outer.key) {
        hosts = &shared_memory()->origins[outer.origin].hosts_blocks;
        extent.owner = 0;
    }
    if (hosts && !*hosts)
        data_places_note_host(hosts, extent.owner, start);
}

static void change_block(struct live_block block, bool is_live)
{
    uint64_t start = live_block_start(block);
    if (is_live)
        note_host(block);
    paint(block, is_live);
    if (!is_live)
        note_change(block.bytes <= 1 << DATA_PAGE_SHIFT ? start & -(uint64_t)GRANULE_BYTES : start);
}

uint64_t *data_map_follow(uint64_t *record)
{
    struct logged_change *change = (struct logged_change *)record;
    change_block(change->block, change->is_live);
    return (uint64_t *)(change + 1);
}

void data_map_log_changes(uint64_t **cursor)
{
    change_log.cursor = cursor;
}

static void change_or_log(struct live_block block, bool is_live)
{
    if (!change_log.cursor) {
        change_block(block, is_live);
        return;
    }
    struct logged_change *change = (struct logged_change *)*change_log.cursor;
    *change = (struct logged_change){0, is_live, block};
    *change_log.cursor = (uint64_t *)(change + 1);
}

void data_map_add_block(struct live_block block)
{
    change_or_log(block, true);
}

void data_map_remove_block(struct live_block block)
{
    change_or_log(block, false);
}
