/* Mixing words into a hash. Freestanding. */
#ifndef FINEGRIND_BASE_HASH_H
#define FINEGRIND_BASE_HASH_H

#include <stdint.h>
#include <sys/stat.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static inline uint64_t hash_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* Changes whenever the file does. */
static inline uint64_t hash_file_status(uint64_t hash, const struct stat *status)
{
    const uint64_t words[] = {
        status->st_dev, status->st_ino, (uint64_t)status->st_size,
        hash_pair((uint32_t)status->st_mtim.tv_sec, (uint32_t)status->st_mtim.tv_nsec),
        hash_pair((uint32_t)status->st_ctim.tv_sec, (uint32_t)status->st_ctim.tv_nsec)};
    for (unsigned i = 0; i < sizeof words / sizeof *words; i++)
        hash = hash_mix(hash, words[i]);
    return hash;
}

#endif
