/* The program's mappings, as the engine has seen them made. They say what may be executed, which
 * code can change unseen, which object an address belongs to, and where there is room. Changing
 * a range retires the translations of code in it. */
#ifndef FINEGRIND_ENGINE_LINUX_REGIONS_H
#define FINEGRIND_ENGINE_LINUX_REGIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

struct region {
    uint64_t start, end;
    uint64_t
        origin; /* of code: the same only for the same file, unchanged, in the same place; or 0 */
    uint32_t object; /* once it is known */
    uint8_t protection;
    bool is_shared, is_file;
    bool was_writable; /* so its bytes may not be the file's */
    bool knows_object, has_code;
};

/* Whether it counts towards RLIMIT_DATA. */
static inline bool regions_is_data(const struct region *region)
{
    return region->protection & PROT_WRITE && !region->is_shared;
}

/* The region that holds the address, or else the first above it; NULL if there is none. Valid until
 * the next change. */
const struct region *regions_from(uint64_t address);

/* The PROT_ bits at an address, or -1 if nothing is mapped there. */
int regions_protection(uint64_t address);

/* Replaces whatever was in the range. `object` and the last two fields are ignored. */
void regions_add(struct region region);
void regions_remove(uint64_t start, uint64_t end);
void regions_protect(uint64_t start, uint64_t end, int protection);

/* For code that is about to change or vanish. */
void regions_discard_code(uint64_t start, uint64_t end);

/* How the program can change some code. Each includes those before it. */
enum code_change {
    CHANGE_BY_CALLS, /* of the system */
    CHANGE_BY_STORES,
    CHANGE_BY_FILE, /* a private page shows stores to its file until it is copied */
    CHANGE_ANYWHERE /* through another address, or from another process */
};

/* How many of the wanted bytes at `pc` are executable. They are then watched as code. */
size_t regions_fetch(uint64_t pc, size_t wanted, enum code_change *change);

/* The same for code of one object that has never been writable, and 0 for any other. */
size_t regions_fetch_steady(uint64_t pc, size_t wanted, uint32_t *object);

/* The highest free place for a mapping. */
uint64_t regions_find_room(uint64_t bytes);

/* Restored translations (kept_code.h) *await* their object. They are retired if other code is put
 * in its place. */
bool regions_await(uint32_t object);

/* Before saving: has all objects that are mapped awaited too. Returns false if some of their code
 * may differ from the file's. */
bool regions_await_all(void);

/* See collector/keeping.h. */
void regions_keep(void);

#endif
