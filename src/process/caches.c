#include "process/caches.h"

#include <ctype.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    SMALLEST_LINE_BYTES = 32
};

struct caches {
    struct cache_geometry i1, d1, ll;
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
    if (cache.size_bytes % set_bytes || !is_power_of_two(cache.size_bytes / set_bytes))
        return error_set(error, "the number of sets, size / (ways * line), must be a power of two");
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

static struct caches read_host_caches(void)
{
    struct caches found = read_intel_caches();
    return found.d1.size_bytes ? found : read_amd_caches();
}
#else
static struct caches read_host_caches(void)
{
    return (struct caches){0};
}
#endif

static void complete(struct cache_geometry *cache, struct cache_geometry found,
                     struct cache_geometry fallback)
{
    struct error error;
    if (!cache->size_bytes)
        *cache = check(caches_round(found), &error) ? caches_round(found) : fallback;
}

void caches_complete(struct recording_settings *settings)
{
    static const struct caches haswell = {{32768, 8, 64}, {32768, 8, 64}, {8388608, 16, 64}};
    static const struct caches fallback = {{65536, 2, 64}, {65536, 2, 64}, {262144, 8, 64}};
    struct caches found = settings->repeatable ? haswell : read_host_caches();
    complete(&settings->i1, found.i1, fallback.i1);
    complete(&settings->d1, found.d1, fallback.d1);
    complete(&settings->ll, found.ll, fallback.ll);
}
