#include "collector/memory/data_places.h"

#include "base/search.h"
#include "collector/pages.h"
#include "collector/table.h"

#include <string.h>

enum {
    /* Twice what Linux allows by default. Later mappings count as anonymous. */
    MAPPING_LIMIT = 1 << 17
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

/* Highest first, because new mappings mostly go below all others. */
static struct mapping *mappings;
static size_t mapping_count;
static struct mapped_object *objects;
static size_t object_count;
static struct table places;
static data_places_listener *forget;

void data_places_init(data_places_listener *listener)
{
    forget = listener;
    mappings = pages_allocate(MAPPING_LIMIT * sizeof *mappings);
    objects = pages_allocate(RECORDING_OBJECT_LIMIT * sizeof *objects);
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
    data_extent_narrow(extent, below ? first[below - 1].end : 0,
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

bool *data_places_find(struct data_extent *extent, uint64_t address)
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
            data_extent_narrow(extent, address < image->extent.start ? 0 : image->extent.end,
                               address < image->extent.start ? image->extent.start : UINT64_MAX);
            continue;
        }
        extent->datum = DATUM_OF_PLACE | objects[i].place;
        data_extent_narrow(extent, image->extent.start, image->extent.end);
        struct recording_variable *variable = find_variable(extent, address, image);
        extent->hosts_blocks = variable ? variable->hosts_blocks : mapping->hosts_blocks;
        return variable ? &variable->hosts_blocks : &mapping->hosts_blocks;
    }
    return &mapping->hosts_blocks;
}

void data_places_note_host(bool *hosts, uint64_t owner, uint64_t address)
{
    const struct mapping *mapping = mapping_at(address);
    bool is_mapping = mapping && hosts == &mapping->hosts_blocks;
    *hosts = true;
    forget(owner, is_mapping ? mapping->start : 0, is_mapping ? mapping->end : 0);
}

uint32_t data_places_name(const char *name)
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
        forget(old.start, start > old.start ? start : old.start, end < old.end ? end : old.end);
        memmove(&mappings[i], &mappings[i + 1], (--mapping_count - i) * sizeof *mappings);
        if (old.start < start)
            insert(i, (struct mapping){old.start, start, old.place, old.hosts_blocks});
        if (old.end > end)
            insert(i, (struct mapping){end, old.end, old.place, old.hosts_blocks});
    }
}

void data_places_add_mapping(uint64_t start, uint64_t end, uint32_t place)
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
    forget(0, extent.start, extent.end);
}

void data_places_remove_mapping(uint64_t start, uint64_t end)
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

uint32_t data_places_at(uint64_t address)
{
    const struct mapping *mapping = mapping_at(address);
    return mapping ? mapping->place : PLACE_ANONYMOUS;
}

void data_places_add_object(uint32_t object, uint64_t code_address)
{
    for (size_t i = 0; i < object_count; i++)
        if (objects[i].object == object)
            return;
    heap_lock();
    objects[object_count++] =
        (struct mapped_object){code_address, object, data_places_at(code_address)};
    note_change_of_image(object);
    heap_unlock();
}
