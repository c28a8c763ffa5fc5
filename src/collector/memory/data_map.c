#include "collector/memory/data_map.h"

#include "base/search.h"
#include "collector/memory/huge_blocks.h"
#include "collector/pages.h"
#include "collector/table.h"

#include <string.h>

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
    /* Twice what Linux allows by default. Later mappings count as anonymous. */
    MAPPING_LIMIT = 1 << 17,
};

struct mapping {
    uint64_t start, end;
    uint32_t place;
    bool hosts_blocks;
};

struct mapped_object {
    uint64_t code_address;
    uint32_t object, place;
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

/* Highest first, because new mappings mostly go below all others. */
static struct mapping *mappings;
static size_t mapping_count;
static struct mapped_object *objects;
static size_t object_count;
static struct huge_blocks huge_blocks[2]; /* of pools, and of the heap */
static struct table places;
static struct recording_range last_host; /* known to host blocks of the heap */

void data_map_init(void)
{
    data_map.chunks = pages_allocate(DATA_CHUNKS * sizeof(struct data_chunk *));
    mappings = pages_allocate(MAPPING_LIMIT * sizeof *mappings);
    objects = pages_allocate(RECORDING_OBJECT_LIMIT * sizeof *objects);
}

static void note_change(uint64_t owner)
{
    uint32_t count = atomic_load_explicit(&data_map.change_count, memory_order_relaxed);
    data_map.changes[count % DATA_CHANGES] = owner;
    atomic_store_explicit(&data_map.change_count, count + 1, memory_order_release);
}

/* The number of mappings that end above the address. */
static size_t count_above(uint64_t address)
{
    return SEARCH_COUNT_LEADING(mapping_count, i, mappings[i].end > address);
}

static struct mapping *mapping_at(uint64_t address)
{
    size_t above = count_above(address);
    return above && mappings[above - 1].start <= address ? &mappings[above - 1] : NULL;
}

static void narrow(struct data_extent *extent, uint64_t start, uint64_t end)
{
    extent->start = start > extent->start ? start : extent->start;
    extent->end = end < extent->end ? end : extent->end;
}

/* Narrows the extent to the variable at the address and returns that, or to the gap there. */
static struct recording_variable *find_variable(struct data_extent *extent, uint64_t address,
                                                const struct recording_image *image)
{
    struct recording_variable *first = &shared_memory()->variables[image->first_variable];
    size_t below = SEARCH_COUNT_LEADING(image->variable_count, i, first[i].end <= address);
    if (below < image->variable_count && first[below].start <= address) {
        extent->start = first[below].start;
        extent->end = first[below].end;
        extent->datum = DATUM_OF_VARIABLE | (image->first_variable + (uint32_t)below);
        return &first[below];
    }
    extent->gap = (uint32_t)below;
    narrow(extent, below ? first[below - 1].end : 0,
           below < image->variable_count ? first[below].start : UINT64_MAX);
    return NULL;
}

/* The extent is all of one thread's, and the executable is the first object. */
static void find_thread_local(struct data_extent *extent, uint64_t address)
{
    uint64_t shift = RECORDING_THREAD_LOCAL - extent->start;
    extent->start += shift;
    extent->end += shift;
    find_variable(extent, address + shift, &shared_memory()->images[objects[0].object]);
    extent->start -= shift;
    extent->end -= shift;
    extent->is_thread_local = true;
}

/* Looks past all blocks, and returns where the extent's `hosts_blocks` is kept, or NULL. */
static bool *find_beneath_blocks(struct data_extent *extent, uint64_t address)
{
    struct mapping *mapping = mapping_at(address);
    *extent = (struct data_extent){address, address + 1, 0, DATUM_OF_PLACE | PLACE_ANONYMOUS,
                                   .hosts_blocks = true};
    if (!mapping)
        return NULL;
    bool is_heap = mapping->place == PLACE_ANONYMOUS && mapping->hosts_blocks;
    *extent =
        (struct data_extent){mapping->start, mapping->end, mapping->start,
                             DATUM_OF_PLACE | (is_heap ? PLACE_BETWEEN_BLOCKS : mapping->place),
                             .hosts_blocks = mapping->hosts_blocks};
    if (mapping->place == PLACE_THREAD_LOCALS)
        find_thread_local(extent, address);
    for (size_t i = 0; !extent->is_thread_local && i < object_count; i++) {
        const struct recording_image *image = &shared_memory()->images[objects[i].object];
        if (address < image->extent.start || address >= image->extent.end) {
            narrow(extent, address < image->extent.start ? 0 : image->extent.end,
                   address < image->extent.start ? image->extent.start : UINT64_MAX);
            continue;
        }
        extent->datum = DATUM_OF_PLACE | objects[i].place;
        narrow(extent, image->extent.start, image->extent.end);
        struct recording_variable *variable = find_variable(extent, address, image);
        extent->hosts_blocks = variable ? variable->hosts_blocks : mapping->hosts_blocks;
        return variable ? &variable->hosts_blocks : &mapping->hosts_blocks;
    }
    return &mapping->hosts_blocks;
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
        chunk->large[page_of(address)][layer + RUNS_IN] = block;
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
    narrow(&extent, page_start, page_start + SHADOW_PAGE_BYTES);
    for (unsigned i = 0; i < DATA_LARGE_BLOCKS; i++) {
        uint64_t start = live_block_start(chunk->large[page][i]);
        uint64_t end = start + chunk->large[page][i].bytes;
        narrow(&extent, end <= address ? end : 0, start > address ? start : UINT64_MAX);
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

static void remove_labels(uint64_t start, uint64_t end)
{
    remove_notes(start, end, 0);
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
    if (block.key || (find_beneath_blocks(&extent, address) && !extent.is_thread_local))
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
    bool is_huge =
        (is_live ? huge_blocks_add : huge_blocks_remove)(&huge_blocks[layer == OF_HEAP], block);
    for (uint64_t page = first; page <= (is_huge ? first : last); page++)
        make_chunk(page << DATA_PAGE_SHIFT)
            ->large[page % DATA_CHUNK_PAGES][layer + (page == first ? STARTS : RUNS_IN)] =
            is_live ? block : (struct live_block){0};
    remove_notes(start, start + block.bytes, is_huge && !is_live ? block.key : 0);
}

static void note_host(struct live_block block)
{
    uint64_t start = live_block_start(block);
    bool is_of_pool = block.key & BLOCK_OF_POOL;
    if (!is_of_pool && start >= last_host.start && start < last_host.end)
        return;
    struct data_extent extent;
    bool *hosts = find_beneath_blocks(&extent, start);
    last_host = is_of_pool ? last_host : (struct recording_range){extent.start, extent.end};
    uint32_t granule = is_of_pool ? granule_at(start) : 0;
    struct live_block outer = is_of_pool ? find_large_block(start) : (struct live_block){0};
    if (granule) {
        note_change(data_small_block_start(start, granule));
    } else if (is_of_pool && outer.key) {
        hosts = &shared_memory()->origins[outer.origin].hosts_blocks;
        extent.owner = 0;
    }
    if (hosts && !*hosts) {
        *hosts = true;
        note_change(extent.owner);
        const struct mapping *mapping = mapping_at(start);
        if (mapping && hosts == &mapping->hosts_blocks)
            remove_labels(mapping->start, mapping->end);
    }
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

uint32_t data_map_name_place(const char *name)
{
    struct recording_memory *memory = shared_memory();
    size_t bytes = strlen(name) + 1;
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash + (uint8_t)name[i]) * 0x9e3779b97f4a7c15U;
    uint32_t free_place = PLACE_FIRST_NAMED + memory->place_bytes;
    uint32_t known = table_get(&places, hash, (uint32_t)bytes);
    if (known || free_place + bytes > RECORDING_PLACE_BYTES)
        return known ? known : PLACE_MERGED;
    memcpy(memory->places + free_place, name, bytes);
    memory->place_bytes += (uint32_t)bytes;
    return *table_slot(&places, hash, (uint32_t)bytes) = free_place;
}

static void insert(size_t index, struct mapping mapping)
{
    if (mapping_count == MAPPING_LIMIT)
        return;
    memmove(&mappings[index + 1], &mappings[index], (mapping_count++ - index) * sizeof *mappings);
    mappings[index] = mapping;
}

static void carve(uint64_t start, uint64_t end)
{
    for (size_t i = count_above(start); i && mappings[i - 1].start < end;) {
        i--;
        struct mapping old = mappings[i];
        note_change(old.start);
        remove_labels(start > old.start ? start : old.start, end < old.end ? end : old.end);
        last_host = (struct recording_range){0};
        memmove(&mappings[i], &mappings[i + 1], (--mapping_count - i) * sizeof *mappings);
        if (old.start < start)
            insert(i, (struct mapping){old.start, start, old.place, old.hosts_blocks});
        if (old.end > end)
            insert(i, (struct mapping){end, old.end, old.place, old.hosts_blocks});
    }
}

void data_map_add_mapping(uint64_t start, uint64_t end, uint32_t place)
{
    heap_lock();
    carve(start, end);
    /* The break grows in thousands of steps. */
    struct mapping *below = place == PLACE_ANONYMOUS ? mapping_at(start - 1) : NULL;
    if (below && below->place == place && below->hosts_blocks)
        below->end = end;
    else
        insert(count_above(start), (struct mapping){start, end, place, false});
    heap_unlock();
}

static void note_change_of_image(uint32_t object)
{
    struct recording_range extent = shared_memory()->images[object].extent;
    remove_labels(extent.start, extent.end);
    note_change(0);
}

void data_map_remove_mapping(uint64_t start, uint64_t end)
{
    heap_lock();
    carve(start, end);
    for (size_t i = object_count; i--;) {
        if (objects[i].code_address < start || objects[i].code_address >= end)
            continue;
        note_change_of_image(objects[i].object);
        objects[i] = objects[--object_count];
    }
    heap_unlock();
}

uint32_t data_map_place_at(uint64_t address)
{
    const struct mapping *mapping = mapping_at(address);
    return mapping ? mapping->place : PLACE_ANONYMOUS;
}

void data_map_add_object(uint32_t object, uint64_t code_address)
{
    for (size_t i = 0; i < object_count; i++)
        if (objects[i].object == object)
            return;
    heap_lock();
    objects[object_count++] =
        (struct mapped_object){code_address, object, data_map_place_at(code_address)};
    note_change_of_image(object);
    heap_unlock();
}
