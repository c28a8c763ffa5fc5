/* The code that takes an exit's fetches, reads and writes through the first-level caches. */
#include "collector/x86/replay_code.h"

#include <limits.h>

static bool is_data(const struct recording_site *site)
{
    return site->kind == SITE_READ || site->kind == SITE_WRITE;
}

static void emit_address_of(struct emitter *e, int to, const struct replay_job *job, uint8_t word,
                            int64_t offset)
{
    if (!word) {
        x86_move_constant(e, to, fixed_address(job, offset));
        return;
    }
    x86_load(e, to, logged(word));
    if (offset)
        x86_lea(e, to, memory_at(to, (int32_t)offset));
}

/* Simulates the sites in full, and returns the displacement of its jump back. */
static uint8_t *emit_slow_path(struct emitter *e, const struct replay_job *job, uint32_t first,
                               uint32_t end, const uint8_t *thunk)
{
    for (uint32_t i = first; i < end; i++) {
        const struct recording_site *site = &job->sites[i];
        if (site->kind > SITE_WRITE)
            continue;
        emit_address_of(e, RAX, job, site->word, site->offset);
        x86_move_constant(e, RDX, backlog_pack(job->block->first_site + i));
        x86_call(e, thunk);
    }
    return x86_jump(e, e->at);
}

static void emit_tick(struct replay_job *job)
{
    x86_increment(HOT, CLOCK);
    job->lines_since_tick = 0;
    job->has_stamped_data = false;
}

/* The entry implies the tag's two lowest bytes. Returns the displacement of the branch.
 *     cmp dword [tag + 2], constant; jne slow
 *     mov [stamp], clock */
static uint8_t *emit_fixed_probe(const struct replay_job *job, int level, uint64_t line,
                                 const uint8_t *slow_path)
{
    _Static_assert(LINE_SHIFT + HIERARCHY_INDEX_BITS >= 16, "the entry must imply 16 bits");
    const struct cache *cache = &job->simulator->caches.level[level];
    uint32_t entry = cache_entry_of(cache, line << LINE_SHIFT);
    struct memory tag = in_simulator(offset_in(job->simulator, cache->entry_tags, entry));
    tag.displacement += 2;
    x86_compare_constant(HOT, tag, 4, (uint32_t)(line << LINE_SHIFT >> 16));
    uint8_t *branch = x86_jump_if(HOT, CONDITION_NOT_EQUAL, slow_path);
    x86_store(HOT, in_simulator(offset_in(job->simulator, cache->entry_stamps, entry)), CLOCK);
    return branch;
}

/* As cache_probe. A straddle fails the comparison.
 *     mov rax, [log + word]
 *     lea edx, [rax + first]; bextr edx, edx, index_bits
 *     add rax, last; or al, 63
 *     cmp rax, [tags + 8 * rdx]; jne slow
 *     mov [stamps + 8 * rdx], clock */
static void emit_probe(uint8_t word, int64_t first, int64_t last, const uint8_t *slow_path)
{
    bool has_first_apart = first && first != last;
    x86_load(HOT, RAX, logged(word));
    if (has_first_apart)
        x86_lea_32(HOT, RDX, memory_at(RAX, (int32_t)first));
    if (first != last)
        x86_extract_bits(HOT, RDX, has_first_apart ? RDX : RAX, INDEX_BITS);
    if (last)
        x86_operate(HOT, OPERATION_ADD, RAX, (int32_t)last);
    if (first == last)
        x86_extract_bits(HOT, RDX, RAX, INDEX_BITS);
    x86_operate_on_al(HOT, OPERATION_OR, LINE_BYTES - 1);
    x86_compare_memory(HOT, RAX, memory_indexed(TAGS, RDX, 3, 0));
    x86_jump_if(HOT, CONDITION_NOT_EQUAL, slow_path);
    x86_store(HOT, memory_indexed(STAMPS, RDX, 3, 0), CLOCK);
}

void replay_emit_fetch_misses(struct replay_job *job, struct emitter *e)
{
    for (unsigned i = 0; i < job->fetch_count; i++) {
        for (unsigned branch = 0; branch < job->fetches[i].branch_count; branch++)
            x86_retarget(job->fetches[i].branches[branch], e->at);
        uint32_t site = job->fetches[i].site;
        const uint8_t *thunk =
            job->fetches[i].branch_count == 1 ? replay_code.fetch_handler : replay_code.full_thunk;
        x86_retarget(emit_slow_path(e, job, site, site + 1, thunk), job->fetches[i].way_back);
    }
    job->fetch_count = 0;
}

static void emit_fetch(struct replay_job *job, uint32_t index)
{
    const struct recording_site *site = &job->sites[index];
    if (job->fetch_count == NEAR_FETCHES)
        replay_emit_fetch_misses(job, &replay_code.cold);
    __typeof__(job->fetches[0]) *fetch = &job->fetches[job->fetch_count++];
    uint64_t address = fixed_address(job, site->offset);
    uint64_t last_line = (address + site->bytes - 1) >> LINE_SHIFT;
    fetch->site = index;
    fetch->branch_count = 0;
    for (uint64_t line = address >> LINE_SHIFT; line <= last_line; line++) {
        if (line == job->fetched_line)
            continue;
        /* Lines in different sets can have one stamp. */
        if (job->lines_since_tick &&
            (line != job->fetched_line + 1 ||
             job->lines_since_tick >= job->simulator->caches.level[LEVEL_I1].sets))
            emit_tick(job);
        job->lines_since_tick++;
        job->fetched_line = line;
        fetch->branches[fetch->branch_count++] =
            emit_fixed_probe(job, LEVEL_I1, line, replay_code.hot.at);
    }
    fetch->way_back = replay_code.hot.at;
}

/* Emits the accesses that can share the look-ups of site `first`, and returns the site after them.
 */
static uint32_t emit_run(struct replay_job *job, uint32_t first)
{
    const struct recording_site *lead = &job->sites[first];
    int64_t low = lead->offset;
    int64_t high = low + lead->bytes - 1;
    uint32_t end = first + 1;
    for (uint32_t next = end; next < job->exit->sites; next++) {
        const struct recording_site *site = &job->sites[next];
        if (site->kind > SITE_WRITE)
            continue;
        int64_t lower = site->offset < low ? site->offset : low;
        int64_t higher =
            site->offset + site->bytes - 1 > high ? site->offset + site->bytes - 1 : high;
        if (!is_data(site) || site->word != lead->word || higher - lower > LINE_BYTES)
            break;
        low = lower;
        high = higher;
        end = next + 1;
    }

    const uint8_t *slow_path = replay_code.cold.at;
    uint8_t *way_back =
        emit_slow_path(&replay_code.cold, job, first, end, replay_code.access_handler);
    if (job->has_stamped_data)
        emit_tick(job);
    job->has_stamped_data = true;
    if (!lead->word) {
        uint64_t last_line = fixed_address(job, high) >> LINE_SHIFT;
        for (uint64_t line = fixed_address(job, low) >> LINE_SHIFT; line <= last_line; line++)
            emit_fixed_probe(job, LEVEL_D1, line, slow_path);
    } else if (high - low < (int64_t)sizeof(uint64_t)) {
        emit_probe(lead->word, low, high, slow_path);
    } else {
        /* Too wide to stay within a line nearly always. */
        emit_probe(lead->word, low, low, slow_path);
        emit_probe(lead->word, high, high, slow_path);
    }
    x86_retarget(way_back, replay_code.hot.at);
    return end;
}

void replay_emit_accesses(struct replay_job *job)
{
    job->fetched_line = UINT64_MAX - 1;
    job->lines_since_tick = UINT_MAX;
    job->has_stamped_data = true;
    for (uint32_t i = 0; i < job->exit->sites;) {
        if (job->sites[i].kind == SITE_FETCH)
            emit_fetch(job, i);
        i = is_data(&job->sites[i]) ? emit_run(job, i) : i + 1;
    }
}
