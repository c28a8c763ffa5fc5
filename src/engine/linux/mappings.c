#include "engine/linux/mappings.h"

#include "base/kernel.h"
#include "engine/heap_hooks.h"
#include "engine/kept_code.h"
#include "engine/linux/address_space.h"
#include "engine/linux/isa_level.h"
#include "engine/linux/regions.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

#ifndef MAP_32BIT
#define MAP_32BIT 0
#endif

enum {
    RESERVATION = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
};

static uint64_t heap_start, heap_end;

static bool is_valid_range(uint64_t start, uint64_t bytes)
{
    return start % PAGE_BYTES == 0 && bytes && bytes <= ADDRESS_LIMIT &&
           start <= ADDRESS_LIMIT - page_up(bytes);
}

/* Whether a part of the range that the program has not mapped is taken, and so is the engine's. */
static bool covers_engine(uint64_t start, uint64_t end)
{
    while (start < end) {
        const struct region *next = regions_from(start);
        uint64_t gap_end = next && next->start < end ? next->start : end;
        if (gap_end > start) {
            long probe = KERNEL(SYS_mmap, start, gap_end - start, PROT_NONE,
                                RESERVATION | MAP_FIXED_NOREPLACE, -1, 0);
            if (probe == -EEXIST)
                return true;
            if (!kernel_failed(probe))
                KERNEL(SYS_munmap, probe, gap_end - start);
        }
        start = next ? next->end : end;
    }
    return false;
}

/* Readies a range that is about to be replaced, or says why it cannot be. */
static bool clear_way(uint64_t start, uint64_t bytes)
{
    if (!is_valid_range(start, bytes))
        return true;
    if (covers_engine(start, start + page_up(bytes))) {
        session_warn("the program's fixed mapping of %u bytes at 0x%x would replace the profiler's "
                     "own memory, and fails with ENOMEM",
                     bytes, start);
        return false;
    }
    regions_discard_code(start, start + page_up(bytes));
    return true;
}

/* The translator must be able to read what may be executed. */
static int readable(int protection)
{
    return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

long mappings_map(uint64_t address, uint64_t bytes, int protection, int flags, int file,
                  uint64_t offset)
{
    bool replaces = flags & MAP_FIXED && !(flags & MAP_FIXED_NOREPLACE);
    bool is_shared = (flags & MAP_TYPE) != MAP_PRIVATE;
    if (!memory_limits_allow(page_up(bytes), protection & PROT_WRITE && !is_shared, address,
                             replaces ? address + page_up(bytes) : address) ||
        (replaces && !clear_way(address, bytes)))
        return -ENOMEM;
    const struct region *in_the_way = regions_from(address);
    bool hint_fails = !address || (in_the_way && in_the_way->start < address + bytes);
    bool chooses =
        hint_fails && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT | MAP_GROWSDOWN));
    uint64_t room = chooses ? regions_find_room(page_up(bytes)) : 0;
    /* A mere hint is ignored for a large file unless there is room to align it for huge pages. */
    long start = room ? KERNEL(SYS_mmap, room, bytes, readable(protection),
                               flags | MAP_FIXED_NOREPLACE, file, offset)
                      : -ENOMEM;
    /* Some files, such as io_uring's, take no address. */
    if (kernel_failed(start))
        start = KERNEL(SYS_mmap, address, bytes, readable(protection), flags, file, offset);
    if (kernel_failed(start))
        return start;
    if (flags & MAP_HUGETLB)
        bytes = (bytes + HUGE_PAGE_BYTES - 1) & -(uint64_t)HUGE_PAGE_BYTES;
    regions_add((struct region){.start = (uint64_t)start,
                                .end = (uint64_t)start + page_up(bytes),
                                .origin = protection & PROT_EXEC && !(flags & MAP_ANONYMOUS)
                                              ? kept_code_origin(file, (uint64_t)start - offset)
                                              : 0,
                                .protection = (uint8_t)protection,
                                .is_shared = is_shared,
                                .is_file = !(flags & MAP_ANONYMOUS)});
    heap_hooks_note_mapping((uint64_t)start, (uint64_t)start + page_up(bytes), protection, flags,
                            file);
    memory_limits_note_mapping((uint64_t)start, bytes);
    /* Only loaders give this flag, which the kernel ignores. */
    if (flags & MAP_DENYWRITE && !offset)
        isa_level_check((uint64_t)start);
    return start;
}

long mappings_mmap(struct call *call)
{
    const uint64_t *a = call->arguments;
    return mappings_map(a[0], a[1], (int)a[2], (int)a[3], (int)a[4], a[5]);
}

static long unmap(uint64_t start, uint64_t end)
{
    regions_discard_code(start, end);
    const struct region *region = regions_from(start);
    bool is_all_known = region && region->start <= start && region->end >= end;
    long result = 0;
    if (is_all_known || !covers_engine(start, end)) {
        result = KERNEL(SYS_munmap, start, end - start);
    } else {
        for (; region && region->start < end; region = regions_from(region->end)) {
            uint64_t from = region->start > start ? region->start : start;
            KERNEL(SYS_munmap, from, (region->end < end ? region->end : end) - from);
        }
    }
    if (result)
        return result;
    regions_remove(start, end);
    heap_hooks_note_move(start, end, 0, 0);
    return 0;
}

long mappings_munmap(struct call *call)
{
    uint64_t start = call->arguments[0];
    uint64_t bytes = call->arguments[1];
    return is_valid_range(start, bytes) ? unmap(start, start + page_up(bytes)) : -EINVAL;
}

long mappings_mprotect(struct call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t start = a[0];
    uint64_t end = start + page_up(a[1]);
    int protection = (int)a[2];
    const struct region *region = regions_from(start);
    if (protection & PROT_WRITE && region && !region->is_shared && is_valid_range(start, a[1]) &&
        !memory_limits_allow(end - start, true, start, end))
        return -ENOMEM;
    /* Another thread must not be checking code that becomes unreadable. */
    if (!(protection & PROT_EXEC) && is_valid_range(start, a[1]))
        regions_discard_code(start, end);
    long result = KERNEL(call->number, start, a[1], readable(protection), a[3]);
    if (result || !a[1])
        return result;
    if (protection & PROT_GROWSDOWN && region)
        start = region->start;
    regions_protect(start, end, protection);
    return 0;
}

/* Moves a mapping to a place of our choice, since the kernel's is random. */
static long remap_somewhere(uint64_t start, uint64_t old_bytes, uint64_t bytes, uint64_t flags)
{
    long result =
        flags & MREMAP_DONTUNMAP || !old_bytes
            ? -ENOMEM
            : KERNEL(SYS_mremap, start, old_bytes, bytes, flags & ~(uint64_t)MREMAP_MAYMOVE);
    if (result != -ENOMEM)
        return result;
    long room = KERNEL(SYS_mmap, regions_find_room(bytes), bytes, PROT_NONE, RESERVATION, -1, 0);
    if (kernel_failed(room))
        return KERNEL(SYS_mremap, start, old_bytes, bytes, flags);
    result = KERNEL(SYS_mremap, start, old_bytes, bytes, flags | MREMAP_FIXED, room);
    if (kernel_failed(result))
        KERNEL(SYS_munmap, room, bytes);
    return result;
}

long mappings_mremap(struct call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t start = a[0];
    uint64_t old_bytes = page_up(a[1]);
    uint64_t bytes = page_up(a[2]);
    uint64_t flags = a[3];
    const struct region *source = regions_from(start);
    if (!source || source->start > start)
        return start % PAGE_BYTES || !bytes ? -EINVAL : -EFAULT;
    struct region moved = *source;
    if (!memory_limits_allow(bytes, regions_is_data(&moved), start, start + old_bytes) ||
        (flags & MREMAP_FIXED && !clear_way(a[4], bytes)))
        return -ENOMEM;
    regions_discard_code(start, start + old_bytes);
    long result = (flags & (MREMAP_MAYMOVE | MREMAP_FIXED)) == MREMAP_MAYMOVE
                      ? remap_somewhere(start, old_bytes, bytes, flags)
                      : KERNEL(SYS_mremap, start, old_bytes, bytes, flags, a[4]);
    if (kernel_failed(result))
        return result;
    if (old_bytes && !(flags & MREMAP_DONTUNMAP))
        regions_remove(start, start + old_bytes);
    moved.origin = 0;
    moved.start = (uint64_t)result;
    moved.end = moved.start + bytes;
    regions_add(moved);
    heap_hooks_note_move(start, start + old_bytes, moved.start, moved.end);
    return result;
}

long mappings_madvise(struct call *call)
{
    const uint64_t *a = call->arguments;
    bool discards = a[2] == MADV_DONTNEED || a[2] == MADV_FREE || a[2] == MADV_REMOVE;
    if (discards && is_valid_range(a[0], a[1]))
        regions_discard_code(a[0], a[0] + page_up(a[1]));
    return syscalls_pass(call);
}

void mappings_set_heap(uint64_t start)
{
    heap_start = heap_end = start;
}

bool mappings_is_heap(uint64_t address)
{
    return address >= heap_start && address < heap_end;
}

long mappings_brk(struct call *call)
{
    uint64_t wanted = call->arguments[0];
    if (wanted < heap_start || wanted > ADDRESS_LIMIT)
        return (long)heap_end;
    uint64_t mapped = page_up(heap_end);
    uint64_t needed = page_up(wanted);
    if (needed > mapped &&
        kernel_failed(mappings_map(mapped, needed - mapped, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)))
        return (long)heap_end;
    if (needed < mapped)
        unmap(needed, mapped);
    heap_end = wanted;
    return (long)heap_end;
}

long mappings_shmat(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct shmid_ds status = {0};
    KERNEL(SYS_shmctl, a[0], IPC_STAT, &status);
    uint64_t bytes = page_up(status.shm_segsz);
    if (!memory_limits_allow(bytes, false, 0, 0) ||
        (a[2] & SHM_REMAP && !clear_way(page_down(a[1]), bytes)))
        return -ENOMEM;
    long start = a[1] || a[2] & SHM_REMAP ? -EINVAL
                                          : KERNEL(SYS_shmat, a[0], regions_find_room(bytes), a[2]);
    if (start == -EINVAL)
        start = KERNEL(SYS_shmat, a[0], a[1], a[2]);
    if (!kernel_failed(start) && bytes)
        regions_add((struct region){.start = (uint64_t)start,
                                    .end = (uint64_t)start + bytes,
                                    .protection = PROT_READ | (a[2] & SHM_RDONLY ? 0 : PROT_WRITE) |
                                                  (a[2] & SHM_EXEC ? PROT_EXEC : 0),
                                    .is_shared = true});
    return start;
}

static bool is_mapped(uint64_t page)
{
    unsigned char residence = 0;
    return KERNEL(SYS_mincore, page, PAGE_BYTES, &residence) != -ENOMEM;
}

long mappings_shmdt(struct call *call)
{
    uint64_t start = call->arguments[0];
    const struct region *region = regions_from(start);
    if (!region || region->start != start)
        return -EINVAL;
    regions_discard_code(start, region->end);
    long result = KERNEL(SYS_shmdt, start);
    /* mprotect may have cut the segment into several regions. */
    while ((region = regions_from(start)) && region->start == start && !is_mapped(start)) {
        uint64_t end = region->end;
        regions_remove(start, end);
        start = end;
    }
    return result;
}
