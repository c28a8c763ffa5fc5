#include "collector/places.h"

#include "base/digits.h"
#include "base/kernel.h"
#include "base/search.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

enum {
    HINTS = 1024,
    HINTED_BYTES = 32
};

static bool within(const struct recording_range *range, uint64_t address)
{
    return address >= range->start && address < range->end;
}

enum section places_section(uint32_t object, uint64_t address)
{
    const struct recording_object *file = &session->objects[object];
    if (within(&file->text, address))
        return SECTION_TEXT;
    if (within(&file->skipped[0], address) || within(&file->skipped[1], address))
        return SECTION_SKIPPED;
    return SECTION_OTHER;
}

struct place places_locate(uint64_t address)
{
    uint32_t object = collector_object_at(address);
    const struct recording_symbol *symbols =
        &session->symbols[session->objects[object].first_symbol];
    uint32_t count = session->objects[object].symbol_count;
    /* Unwinding and translating ask for the same few places again and again. */
    static size_t hints[HINTS];
    size_t above = SEARCH_WITH_HINT(&hints[address / HINTED_BYTES % HINTS], count, i,
                                    symbols[i].start <= address);
    bool inside = above && address - symbols[above - 1].start < symbols[above - 1].bytes;
    return (struct place){
        .object = object,
        .section = places_section(object, address),
        .symbol = inside ? &symbols[above - 1] : NULL,
        .next_symbol = above < count ? symbols[above].start : UINT64_MAX,
    };
}

/* The lines of a perf map bear no time, and under a virtual clock a jitdump's records not the real
 * one, so the recorder must hear of them before new code runs. */
static void announce_new_names(void)
{
    static uint64_t inode, bytes, time;
    char path[48] = "/tmp/perf-";
    __builtin_memcpy(digits_decimal(path + sizeof "/tmp/perf-" - 1, (uint64_t)KERNEL(SYS_getpid)),
                     ".map", sizeof ".map");
    struct stat status = {0};
    KERNEL(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
    if (status.st_ino != inode || (uint64_t)status.st_size != bytes ||
        session->virtual_time != time)
        session_request(REQUEST_NAMES, 0, 0, 0);
    time = session->virtual_time;
    inode = status.st_ino;
    bytes = (uint64_t)status.st_size;
}

uint64_t places_time(uint32_t object)
{
    if (object || settings.like_valgrind)
        return 0;
    announce_new_names();
    return kernel_nanoseconds(CLOCK_MONOTONIC);
}
