/* Here an exit's code is a list of *probes*, for one loop to follow. A probe looks up a fetch, or a
 * run of accesses from one register, which lies in one line or two. If it hits, that is all. */
#include "collector/replay.h"

#include "collector/pages.h"
#include "collector/simulation.h"

enum {
    RECORDS_BEFORE_PLAN = 4,
    PLAN_BYTES = 256 << 20,
    LINE_SHIFT = SIMULATION_USUAL_LINE_SHIFT,
    LAST_BYTE = (1 << LINE_SHIFT) - 1,
    ALL_FETCHED = UINT16_MAX
};

struct fetch_probe {
    uint64_t entry, tag;
};

/* The offsets of its lowest and highest byte. */
struct access_probe {
    int64_t low, high;
    uint32_t word;
    uint16_t first_site, end_site;
};

/* The fetches follow, and then the accesses. */
struct plan {
    const struct fetch_probe *fetches_end;
    const struct access_probe *accesses_end;
    uint32_t log_words;
    bool has_branches;
};

static const struct plan **plans;
static uint8_t *records_seen;
static char *memory;
static _Atomic size_t bytes_used;

void replay_init(void)
{
    if (!memory) {
        plans = pages_allocate(RECORDING_EXIT_LIMIT * sizeof(struct plan *));
        records_seen = pages_allocate(RECORDING_EXIT_LIMIT);
        memory = pages_allocate_dense(PLAN_BYTES);
    }
    bytes_used = 0;
}

void replay_add_exit(uint32_t exit)
{
    plans[exit] = NULL;
    records_seen[exit] = 0;
}

static const struct fetch_probe *plan_fetches(struct fetch_probe *next, const struct cache *cache,
                                              const struct recording_exit *exit)
{
    const struct recording_block *block = &session->blocks[exit->block];
    for (uint32_t i = 0; i < exit->sites; i++) {
        const struct recording_site *site = &session->sites[block->first_site + i];
        uint64_t address = block->address + (uint64_t)(int64_t)site->offset;
        if (site->kind == SITE_FETCH)
            *next++ = (struct fetch_probe){cache_entry_of(cache, address),
                                           (address + site->bytes - 1) | LAST_BYTE};
    }
    return next;
}

static bool joins(struct access_probe *run, struct access_probe next)
{
    next.low = next.low < run->low ? next.low : run->low;
    next.high = next.high > run->high ? next.high : run->high;
    next.first_site = run->first_site;
    if (!next.word || next.word != run->word || next.high - next.low > LAST_BYTE)
        return false;
    *run = next;
    return true;
}

static const struct access_probe *plan_accesses(struct access_probe *first,
                                                const struct recording_exit *exit)
{
    const struct recording_site *sites = &session->sites[session->blocks[exit->block].first_site];
    struct access_probe *next = first;
    for (uint16_t i = 0; i < exit->sites; i++) {
        const struct recording_site *site = &sites[i];
        if (site->kind != SITE_READ && site->kind != SITE_WRITE)
            continue;
        /* A literal has no register, and its probe is made to fail. */
        int64_t bytes = site->word ? site->bytes : 2 * (LAST_BYTE + 1);
        *next = (struct access_probe){site->offset, site->offset + bytes - 1, site->word, i, i + 1};
        next += next == first || !joins(next - 1, *next);
    }
    return next;
}

bool replay_has_code(const struct track *track, uint32_t index)
{
    if (plans[index])
        return true;
    const struct recording_exit *exit = &session->exits[index];
    const struct hierarchy *caches = &track->simulator->caches;
    /* --data wants to see each access. */
    if (++records_seen[index] != RECORDS_BEFORE_PLAN || settings.data ||
        !simulation_has_usual_caches(caches))
        return false;
    size_t bytes = sizeof(struct plan) + exit->sites * sizeof(struct access_probe);
    size_t start = atomic_fetch_add(&bytes_used, bytes);
    if (start + bytes > PLAN_BYTES)
        return false;
    struct plan *plan = (struct plan *)(memory + start);
    plan->fetches_end = plan_fetches((void *)(plan + 1), &caches->level[LEVEL_I1], exit);
    plan->accesses_end = plan_accesses((void *)plan->fetches_end, exit);
    plan->log_words = exit->log_words;
    plan->has_branches = settings.branch_sim;
    /* A reader reaches the plan through this address, which orders its loads. */
    __atomic_store_n(&plans[index], plan, __ATOMIC_RELEASE);
    return true;
}

static uint64_t entry_of(uint64_t address)
{
    return address >> LINE_SHIFT & ((1 << HIERARCHY_INDEX_BITS) - 1);
}

/* Fetches that may miss are put off, but reach LL in their order among the accesses. `fetched` is
 * the site up to which they are done, before this and, as the result, after it. */
static uint32_t run_slowly(struct track *track, const uint64_t *record,
                           const struct access_probe *access, uint32_t fetched)
{
    unsigned kinds = 1 << SITE_READ | 1 << SITE_WRITE;
    if (fetched < access->first_site)
        simulation_run_some(track, record, fetched, access->first_site, 1 << SITE_FETCH);
    if (fetched != ALL_FETCHED) {
        kinds |= 1 << SITE_FETCH;
        fetched = access->end_site;
    }
    simulation_run_some(track, record, access->first_site, access->end_site, kinds);
    return fetched;
}

uint64_t *replay_run(struct track *track, uint64_t *log)
{
    struct hierarchy *caches = &track->simulator->caches;
    const uint64_t *code_tags = caches->level[LEVEL_I1].entry_tags;
    const uint64_t *tags = caches->level[LEVEL_D1].entry_tags + CACHE_FIRST_ENTRY;
    uint64_t *code_stamps = caches->level[LEVEL_I1].entry_stamps;
    uint64_t *stamps = caches->level[LEVEL_D1].entry_stamps + CACHE_FIRST_ENTRY;
    /* Or the compiler adds CACHE_FIRST_ENTRY in every probe. */
    __asm__("" : "+r"(tags), "+r"(stamps));
    uint64_t now = caches->clock;
    const struct plan *const *all = plans;
    for (const struct plan *plan; (plan = all[(uint32_t)*log]); log += plan->log_words) {
        const struct fetch_probe *fetch = (const void *)(plan + 1),
                                 *fetches_end = plan->fetches_end;
        const struct access_probe *end = plan->accesses_end;
        for (; fetch != fetches_end && code_tags[fetch->entry] == fetch->tag; fetch++)
            code_stamps[fetch->entry] = ++now;
        uint32_t fetched = fetch == fetches_end ? ALL_FETCHED : 0;
        for (const struct access_probe *access = (const void *)fetches_end; access != end;
             access++) {
            uint64_t low = log[access->word] + (uint64_t)access->low;
            uint64_t last = (log[access->word] + (uint64_t)access->high) | LAST_BYTE;
            uint64_t tag = tags[entry_of(low)];
            if (__builtin_expect(tag == last, 1)) {
                stamps[entry_of(low)] = ++now;
                continue;
            }
            /* Neighbours are in different sets, so their order does not matter. */
            if (tag + LAST_BYTE + 1 == last && tags[entry_of(last)] == last && access->word) {
                stamps[entry_of(low)] = stamps[entry_of(last)] = ++now;
                continue;
            }
            caches->clock = now;
            fetched = run_slowly(track, log, access, fetched);
            now = caches->clock;
        }
        if (__builtin_expect(fetched != ALL_FETCHED, 0)) {
            caches->clock = now;
            simulation_run_some(track, log, fetched, session->exits[(uint32_t)*log].sites,
                                1 << SITE_FETCH);
            now = caches->clock;
        }
        if (plan->has_branches)
            simulation_run_some(track, log, 0, session->exits[(uint32_t)*log].sites,
                                1 << SITE_CONDITIONAL | 1 << SITE_INDIRECT);
    }
    caches->clock = now;
    return log;
}
