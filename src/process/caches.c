#include "process/caches.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    SMALLEST_LINE_BYTES = 32,
    WORD_BYTES = 32
};

static bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

static bool check(struct cache_geometry cache, struct error *error)
{
    uint64_t set_bytes = (uint64_t)cache.ways * cache.line_bytes;
    if (!is_power_of_two(cache.line_bytes) || cache.line_bytes < SMALLEST_LINE_BYTES)
        return error_set(error, "the line size must be a power of two, at least %d",
                         SMALLEST_LINE_BYTES);
    if (cache.size_bytes <= cache.line_bytes || !set_bytes || set_bytes > cache.size_bytes)
        return error_set(error, "the cache must hold more than one line, and at least one set");
    if (cache.size_bytes % set_bytes)
        return error_set(error, "the size must be a multiple of ways * line");
    return true;
}

bool caches_parse(const char *text, struct cache_geometry *cache, struct error *error)
{
    uint32_t *fields[] = {&cache->size_bytes, &cache->ways, &cache->line_bytes};
    for (int i = 0; i < 3; i++) {
        char *end;
        unsigned long long value = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || *end != (i < 2 ? ',' : '\0'))
            return error_set(error, "give size, ways and line size, as in 32768,8,64");
        if (value > INT32_MAX)
            return error_set(error, "a cache must be smaller than 2 GiB");
        *fields[i] = (uint32_t)value;
        text = end + 1;
    }
    return check(*cache, error);
}

struct cache_geometry caches_round(struct cache_geometry cache)
{
    uint64_t set_bytes = (uint64_t)cache.ways * cache.line_bytes;
    uint64_t sets = set_bytes ? cache.size_bytes / set_bytes : 0;
    if (!sets || is_power_of_two(sets))
        return cache;
    uint64_t fewer = UINT64_C(1) << (63 - __builtin_clzll(sets));
    cache.ways = (uint32_t)((cache.ways * sets + fewer / 2) / fewer);
    cache.size_bytes = (uint32_t)(fewer * cache.ways * cache.line_bytes);
    return cache;
}

#ifdef __x86_64__
static struct caches read_intel_caches(void)
{
    enum {
        TYPE_INSTRUCTIONS = 2
    };
    struct caches found = {0};
    unsigned a, b, c, d, last_level = 1;
    for (unsigned i = 0; i < 16 && __get_cpuid_count(4, i, &a, &b, &c, &d) && (a & 31); i++) {
        unsigned level = a >> 5 & 7, partitions = (b >> 12 & 1023) + 1;
        struct cache_geometry cache = {.ways = (b >> 22) + 1, .line_bytes = (b & 4095) + 1};
        cache.size_bytes = cache.ways * partitions * cache.line_bytes * (c + 1);
        if (level == 1) {
            *((a & 31) == TYPE_INSTRUCTIONS ? &found.i1 : &found.d1) = cache;
        } else if (level > last_level) {
            found.ll = cache;
            last_level = level;
        }
    }
    return found;
}

static struct cache_geometry amd_first_level(unsigned word)
{
    return (struct cache_geometry){(word >> 24) * 1024, word >> 16 & 255, word & 255};
}

static struct cache_geometry amd_outer_level(unsigned word, uint32_t size_bytes)
{
    /* Codes with no number of ways count as direct-mapped, as they do for Valgrind. */
    static const uint8_t ways[16] = {1, 1, 2, 1, 4, 1, 8, 1, 16, 1, 32, 48, 64, 96, 128, 1};
    return (struct cache_geometry){size_bytes, ways[word >> 12 & 15], word & 255};
}

static struct caches read_amd_caches(void)
{
    struct caches found = {0};
    unsigned a, b, c, d;
    if (__get_cpuid(0x80000005, &a, &b, &c, &d)) {
        found.d1 = amd_first_level(c);
        found.i1 = amd_first_level(d);
    }
    if (__get_cpuid(0x80000006, &a, &b, &c, &d))
        found.ll = d >> 18 ? amd_outer_level(d, (d >> 18) * 512 * 1024)
                           : amd_outer_level(c, (c >> 16) * 1024);
    return found;
}

static struct caches read_like_valgrind(void)
{
    struct caches found = read_intel_caches();
    found = found.d1.size_bytes ? found : read_amd_caches();
    return (struct caches){caches_round(found.i1), caches_round(found.d1), caches_round(found.ll)};
}
#else
static struct caches read_like_valgrind(void)
{
    return (struct caches){0};
}
#endif

/* The first word of one of the kernel's files about a cache; empty if there is none. */
static const char *read_word(char word[static WORD_BYTES], const char *folder, unsigned index,
                             const char *name)
{
    char *path = memory_format("%s/index%u/%s", folder, index, name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file || !fgets(word, WORD_BYTES, file))
        *word = '\0';
    if (file)
        fclose(file);
    word[strcspn(word, "\n")] = '\0';
    return word;
}

static uint32_t read_number(const char *folder, unsigned index, const char *name)
{
    char word[WORD_BYTES], *unit;
    uint64_t value = strtoull(read_word(word, folder, index, name), &unit, 10);
    value <<= *unit == 'K' ? 10 : 0;
    return value <= INT32_MAX ? (uint32_t)value : 0;
}

/* From a processor's `cache` folder in sysfs. What that does not tell is 0. */
static struct caches read_folder(const char *folder)
{
    struct caches found = {0};
    uint32_t level, last_level = 1;
    for (unsigned i = 0; (level = read_number(folder, i, "level")); i++) {
        char type[WORD_BYTES];
        bool holds_code = strcmp(read_word(type, folder, i, "type"), "Instruction") == 0;
        struct cache_geometry cache = {read_number(folder, i, "size"),
                                       read_number(folder, i, "ways_of_associativity"),
                                       read_number(folder, i, "coherency_line_size")};
        /* A hypervisor may give its guest a share of the cache that is no whole number of sets. */
        if (cache.ways && cache.line_bytes)
            cache.size_bytes -=
                (uint32_t)(cache.size_bytes % ((uint64_t)cache.ways * cache.line_bytes));
        if (level == 1) {
            *(holds_code ? &found.i1 : &found.d1) = cache;
        } else if (level > last_level && !holds_code) {
            found.ll = cache;
            last_level = level;
        }
    }
    return found;
}

static bool is_complete(const struct recording_settings *settings)
{
    return settings->i1.size_bytes && settings->d1.size_bytes && settings->ll.size_bytes;
}

static void complete(struct recording_settings *settings, struct caches found)
{
    struct cache_geometry *wanted[] = {&settings->i1, &settings->d1, &settings->ll};
    const struct cache_geometry offered[] = {found.i1, found.d1, found.ll};
    struct error error;
    for (size_t i = 0; i < sizeof offered / sizeof *offered; i++)
        if (!wanted[i]->size_bytes && check(offered[i], &error))
            *wanted[i] = offered[i];
}

void caches_complete(struct recording_settings *settings, bool as_valgrind)
{
    static const struct caches haswell = {{32768, 8, 64}, {32768, 8, 64}, {8388608, 16, 64}};
    static const struct caches valgrinds = {{65536, 2, 64}, {65536, 2, 64}, {262144, 8, 64}};
    if (!settings->repeatable && !is_complete(settings))
        complete(settings, as_valgrind ? read_like_valgrind()
                                       : read_folder("/sys/devices/system/cpu/cpu0/cache"));
    complete(settings, as_valgrind && !settings->repeatable ? valgrinds : haswell);
}

char *caches_describe(struct cache_geometry cache)
{
    unsigned shift = cache.size_bytes % (1 << 20) == 0 ? 20 : cache.size_bytes % 1024 == 0 ? 10 : 0;
    return memory_format("%u %s %u-way", cache.size_bytes >> shift,
                         shift == 20 ? "MB"
                         : shift     ? "KB"
                                     : "B",
                         cache.ways);
}
