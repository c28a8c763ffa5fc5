#include "engine/linux/regions.h"

#include "base/kernel.h"
#include "base/search.h"
#include "collector/keeping.h"
#include "collector/pages.h"
#include "collector/places.h"
#include "engine/code_cache.h"
#include "engine/linux/address_space.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    FIRST_CAPACITY = 1024,
    MOST_AWAITED = 1024,
    REGION_HINTS = 64
};

/* Highest first, because new mappings mostly go below all others. */
static struct region *regions;
static size_t count, capacity;

/* The number of regions that end above the address. */
static size_t count_above(uint64_t address)
{
    static size_t hints[REGION_HINTS];
    return SEARCH_WITH_HINT(&hints[address / PAGE_BYTES % REGION_HINTS], count, i,
                            regions[i].end > address);
}

const struct region *regions_from(uint64_t address)
{
    size_t above = count_above(address);
    return above ? &regions[above - 1] : NULL;
}

static struct region *region_at(uint64_t address)
{
    size_t above = count_above(address);
    return above && regions[above - 1].start <= address ? &regions[above - 1] : NULL;
}

int regions_protection(uint64_t address)
{
    const struct region *region = region_at(address);
    return region ? region->protection : -1;
}

static void insert(size_t index, struct region region)
{
    if (count == capacity) {
        struct region *grown = pages_allocate((2 * capacity + FIRST_CAPACITY) * sizeof *regions);
        if (regions)
            memcpy(grown, regions, count * sizeof *regions);
        pages_free(regions, capacity * sizeof *regions);
        regions = grown;
        capacity = 2 * capacity + FIRST_CAPACITY;
    }
    memmove(&regions[index + 1], &regions[index], (count++ - index) * sizeof *regions);
    regions[index] = region;
}

static void erase(size_t index, size_t end)
{
    memmove(&regions[index], &regions[end], (count - end) * sizeof *regions);
    count -= end - index;
}

/* Makes the address a boundary, and returns the number of regions above it. */
static size_t split_at(uint64_t address)
{
    size_t above = count_above(address);
    if (above && regions[above - 1].start < address) {
        struct region lower = regions[above - 1];
        lower.end = regions[above - 1].start = address;
        insert(above, lower);
    }
    return above;
}

/* Joins a region to the one above it, if they are alike and anonymous. */
static void merge_upwards(size_t index)
{
    if (!index || index >= count)
        return;
    struct region *upper = &regions[index - 1];
    const struct region *lower = &regions[index];
    if (lower->end != upper->start || lower->protection != upper->protection || lower->is_file ||
        upper->is_file || lower->is_shared || upper->is_shared || lower->object != upper->object)
        return;
    upper->start = lower->start;
    upper->has_code |= lower->has_code;
    upper->knows_object &= lower->knows_object;
    erase(index, index + 1);
}

/* By object: whether its code has been changed in place. */
static bool is_patched[RECORDING_OBJECT_LIMIT];

/* Any of an object's translations may rest on what flags its other code reads. */
static void distrust(uint32_t object)
{
    if (!object || is_patched[object])
        return;
    is_patched[object] = true;
    code_cache_retire_callers(object);
    for (size_t i = 0; i < count; i++)
        if (regions[i].object == object && regions[i].has_code)
            code_cache_retire_range(regions[i].start, regions[i].end);
}

void regions_discard_code(uint64_t start, uint64_t end)
{
    for (size_t i = count_above(start); i && regions[i - 1].start < end; i--) {
        struct region *region = &regions[i - 1];
        if (region->has_code)
            code_cache_retire_range(region->start > start ? region->start : start,
                                    region->end < end ? region->end : end);
        region->has_code &= region->start < start || region->end > end;
    }
}

void regions_remove(uint64_t start, uint64_t end)
{
    regions_discard_code(start, end);
    size_t first = split_at(end);
    size_t last = split_at(start);
    for (size_t i = first; i < last; i++)
        if (regions[i].object)
            code_cache_retire_callers(regions[i].object);
    erase(first, last);
}

static enum code_change change_of(const struct region *region)
{
    if (region->is_shared)
        return CHANGE_ANYWHERE;
    if (!(region->protection & PROT_WRITE))
        return CHANGE_BY_CALLS;
    return region->is_file ? CHANGE_BY_FILE : CHANGE_BY_STORES;
}

static bool is_pristine(const struct region *region)
{
    return region->is_file && !region->is_shared && !region->was_writable;
}

/* Where restored translations have their code, until something executable is put there. */
static struct region awaited[MOST_AWAITED];
static size_t awaited_count;

/* Only a new mapping of the very object is known to have the bytes that were translated. */
static bool has_arrived(const struct region *code)
{
    const struct region *there = region_at(code->start);
    if (!there || there->end < code->end || !is_pristine(there) ||
        (code->origin && there->origin && code->origin != there->origin))
        return false;
    split_at(code->end);
    split_at(code->start);
    struct region *part = region_at(code->start);
    if (code->origin && part->origin == code->origin) {
        part->object = code->object;
        part->knows_object = true;
    }
    return part->has_code = collector_object_at(code->start) == code->object;
}

static void settle_awaited(uint64_t start, uint64_t end, bool is_new)
{
    for (size_t i = awaited_count; i--;) {
        struct region code = awaited[i];
        if (code.end <= start || code.start >= end)
            continue;
        awaited[i] = awaited[--awaited_count];
        if (is_new && has_arrived(&code))
            continue;
        code_cache_retire_range(code.start, code.end);
        code_cache_retire_callers(code.object);
    }
}

/* Since the recorder was last asked about memory that is no file's. */
static bool mapped_file_as_code;

void regions_add(struct region region)
{
    mapped_file_as_code |= region.is_file && region.protection & PROT_EXEC;
    regions_remove(region.start, region.end);
    size_t index = count_above(region.start);
    insert(index,
           (struct region){.start = region.start,
                           .end = region.end,
                           .origin = region.origin,
                           .protection = region.protection,
                           .is_shared = region.is_shared,
                           .is_file = region.is_file,
                           .was_writable = region.was_writable || region.protection & PROT_WRITE});
    merge_upwards(index + 1);
    merge_upwards(index);
    if (region.protection & PROT_EXEC)
        settle_awaited(region.start, region.end, true);
}

void regions_protect(uint64_t start, uint64_t end, int protection)
{
    size_t first = split_at(end);
    size_t last = split_at(start);
    for (size_t i = first; i < last; i++) {
        struct region *region = &regions[i];
        if (protection & PROT_WRITE && region->has_code)
            distrust(region->object);
        /* Code that checks itself may stay, unless it is no longer to run or to be checked. */
        if ((region->protection ^ protection) & (PROT_EXEC | (region->is_shared ? 0 : PROT_WRITE)))
            regions_discard_code(region->start, region->end);
        region->was_writable |= (protection & PROT_WRITE) != 0;
        region->protection = (uint8_t)(protection & (PROT_READ | PROT_WRITE | PROT_EXEC));
    }
    for (size_t i = last + 1; i-- > first;)
        merge_upwards(i);
    if (protection & PROT_EXEC)
        settle_awaited(start, end, false);
}

size_t regions_fetch(uint64_t pc, size_t wanted, enum code_change *change)
{
    uint64_t reached = pc;
    *change = CHANGE_BY_CALLS;
    for (struct region *region; reached - pc < wanted && (region = region_at(reached)) &&
                                region->protection & PROT_EXEC;) {
        region->has_code = true;
        *change = MAX(*change, change_of(region));
        reached = region->end;
    }
    return reached - pc < wanted ? reached - pc : wanted;
}

/* A program may put a copy of its code in the original's place, and a JIT compiler announces its
 * jitdump file by mapping it. To ask each time would slow one that maps much. */
static bool is_worth_asking_about(const struct region *anonymous)
{
    bool is_worth = mapped_file_as_code;
    mapped_file_as_code = false;
    for (uint32_t i = 1; i < session->count.objects; i++)
        is_worth |= session->objects[i].text.start < anonymous->end &&
                    anonymous->start < session->objects[i].text.end;
    return is_worth;
}

uint32_t collector_object_at(uint64_t address)
{
    struct region *region = region_at(address);
    if (!region || !(region->protection & PROT_EXEC))
        return 0;
    if (!region->knows_object || (!region->is_file && mapped_file_as_code)) {
        int64_t object = region->is_file || is_worth_asking_about(region)
                             ? session_request(REQUEST_OBJECT, address, 0, 1)
                             : 0;
        region->object = object > 0 ? (uint32_t)object : 0;
        region->knows_object = true;
    }
    return region->object;
}

size_t regions_fetch_steady(uint64_t pc, size_t wanted, uint32_t *object)
{
    struct region *region = region_at(pc);
    if (!region || change_of(region) || !(*object = collector_object_at(pc)) || is_patched[*object])
        return 0;
    region->has_code = true;
    return region->end - pc < wanted ? region->end - pc : wanted;
}

uint64_t regions_find_room(uint64_t bytes)
{
    /* As the kernel does, so that a large mapping can have huge pages. */
    uint64_t alignment = bytes % HUGE_PAGE_BYTES ? PAGE_BYTES : HUGE_PAGE_BYTES;
    uint64_t ceiling = ADDRESS_OF_CODE_CACHE;
    for (size_t i = count_above(ceiling); bytes < ceiling; i++) {
        uint64_t start = (ceiling - bytes) & -alignment;
        if (i == count || regions[i].end <= start)
            return start;
        ceiling = regions[i].start;
    }
    return 0;
}

bool regions_await(uint32_t object)
{
    for (size_t i = 0; i < awaited_count; i++)
        if (awaited[i].object == object)
            return true;
    return false;
}

bool regions_await_all(void)
{
    for (const struct region *region = regions; region < regions + count; region++) {
        if (!region->has_code && !region->object)
            continue;
        if (!is_pristine(region) || !region->object || is_patched[region->object] ||
            awaited_count == MOST_AWAITED)
            return false;
        awaited[awaited_count++] = *region;
    }
    return true;
}

void regions_keep(void)
{
    KEEP(awaited_count);
    KEEP_ITEMS(awaited, awaited_count);
}
