#include "collector/backlog.h"

#include "collector/simulation.h"

enum {
    CACHE_EVENTS = EVENT_DLmw + 1,
    USUAL_WAYS = 8
};

union packed_access {
    struct {
        uint32_t last_byte : 6, collecting : 1, kind : 2, site : 23;
    };
    uint32_t bits;
};

uint32_t backlog_pack(uint32_t site, bool collecting)
{
    _Static_assert(RECORDING_SITE_LIMIT <= 1 << 23, "a site must fit its field");
    const struct recording_site *access = &session->sites[site];
    return (union packed_access){{access->bytes - 1U, collecting, access->kind, site}}.bits;
}

ALWAYS_INLINE uint64_t field(uint64_t meter, unsigned low, unsigned high)
{
    return meter >> low & ((1ULL << (high - low)) - 1);
}

/* Only Ir and the cache events have fixed columns. */
ALWAYS_INLINE void add_meters(uint64_t *row, const uint64_t meters[METER_COUNT], bool is_usual)
{
    row[EVENT_Ir] += field(meters[METER_IR_DR], 0, METER_SECOND_SHIFT);
    if (is_usual || settings.cache_sim) {
        row[EVENT_Dr] += meters[METER_IR_DR] >> METER_SECOND_SHIFT;
        row[EVENT_Dw] += field(meters[METER_DW_BC], 0, METER_SECOND_SHIFT);
    }
    if (meters[METER_MISSES]) {
        row[EVENT_I1mr] += field(meters[METER_MISSES], 0, METER_MISS_BITS);
        row[EVENT_D1mr] += field(meters[METER_MISSES], METER_MISS_BITS, 2 * METER_MISS_BITS);
        row[EVENT_D1mw] += meters[METER_MISSES] >> 2 * METER_MISS_BITS;
    }
    if (is_usual || !settings.branch_sim)
        return;
    uint64_t *branches = &row[settings.column[EVENT_Bc]];
    branches[0] += meters[METER_DW_BC] >> METER_SECOND_SHIFT;
    branches[1] += field(meters[METER_BCM_BI_BIM], 0, METER_SECOND_SHIFT);
    branches[2] += field(meters[METER_BCM_BI_BIM], METER_SECOND_SHIFT, METER_THIRD_SHIFT);
    branches[3] += meters[METER_BCM_BI_BIM] >> METER_THIRD_SHIFT;
}

ALWAYS_INLINE void totals_at(uint64_t *totals, const struct track *track,
                             const struct backlog_call *call, unsigned events, bool is_usual)
{
#pragma GCC unroll 9
    for (unsigned event = 0; event < events; event++)
        totals[event] = track->area->totals[event];
    add_meters(totals, call->meters, is_usual);
}

/* Most calls end within the batch, and cost the difference of two sets of meters. Until the batch
 * ends, a new frame therefore holds only the address of its call. */
ALWAYS_INLINE void follow_calls(struct track *track, const struct backlog_call *call,
                                const struct backlog_call *end, bool is_usual, bool stacks)
{
    const unsigned events = is_usual ? CACHE_EVENTS : settings.event_count;
    struct cursor cursor = load_cursor(track, events);
    char *first_new = cursor.next_frame;
    for (; call < end; call++) {
        if (call->plan.action == ACTION_CALL) {
            __builtin_prefetch(arc_inclusive(track, call->plan.arc, events), 1);
            open_frame(track, &cursor, call->plan, events, stacks)->entry[0] = (uint64_t)call;
        } else if (cursor.next_frame > first_new) {
            const struct recording_tally_frame *frame = close_frame(track, &cursor, events, stacks);
            const struct backlog_call *opener = (const struct backlog_call *)frame->entry[0];
            uint64_t cost[METER_COUNT];
#pragma GCC unroll 4
            for (int meter = 0; meter < METER_COUNT; meter++)
                cost[meter] = call->meters[meter] - opener->meters[meter];
            add_meters(arc_inclusive(track, frame->arc, events), cost, is_usual);
            if (stacks)
                add_meters(call_tree_edge(track, frame->edge, events)->inclusive, cost, is_usual);
        } else {
            uint64_t totals[EVENT_LIMIT];
            totals_at(totals, track, call, events, is_usual);
            close_call(track, &cursor, totals, events, stacks);
            first_new = cursor.next_frame;
        }
    }
    for (char *at = first_new; at < cursor.next_frame; at += frame_bytes(events)) {
        struct recording_tally_frame *frame = (void *)at;
        totals_at(frame->entry, track, (const void *)frame->entry[0], events, is_usual);
    }
    store_cursor(track, cursor, events);
}

static void follow_calls_before(struct backlog *backlog, const struct backlog_call *end)
{
    const struct backlog_call *first = backlog->calls_done;
    backlog->calls_done = end;
    if (first == end)
        return;
    if (!settings.cache_sim || settings.event_count != CACHE_EVENTS)
        follow_calls(backlog->track, first, end, false, settings.stacks);
    else if (settings.stacks)
        follow_calls(backlog->track, first, end, true, true);
    else
        follow_calls(backlog->track, first, end, true, false);
}

/* A line that LL's index lacks takes two more rounds of waiting for the host's memory. */
static void prepare_searches(const struct cache *last, const struct backlog_miss *miss,
                             const struct backlog_miss *end)
{
    uint64_t absent[BACKLOG_MISSES];
    size_t count = 0;
    for (; miss < end; miss++) {
        absent[count] = miss->address;
        count += !cache_is_indexed(last, miss->address);
    }
    for (size_t i = 0; i < count; i++)
        cache_prepare_set(last, absent[i]);
    for (size_t i = 0; i < count; i++)
        cache_prepare_stamps(last, absent[i]);
}

static void settle_misses(struct simulator *simulator)
{
    struct backlog *backlog = &simulator->backlog;
    struct track *track = backlog->track;
    const struct backlog_miss *end = backlog->misses + backlog->miss_count;
    backlog->miss_count = 0;
    /* In a copy, the counters' stores cannot change these. */
    const struct cache last = simulator->caches.level[LEVEL_LL];
    uint64_t *site_counts = track->site_counts;
    for (const struct backlog_miss *miss = backlog->misses; miss < end; miss++) {
        union packed_access access = {.bits = miss->packed};
        cache_prepare(&last, miss->address);
        __builtin_prefetch(&site_counts[2UL * access.site], 1);
    }
    prepare_searches(&last, backlog->misses, end);
    for (const struct backlog_miss *miss = backlog->misses; miss < end; miss++) {
        union packed_access access = {.bits = miss->packed};
        uint64_t *counters = &site_counts[2UL * access.site];
        counters[0] += access.collecting;
        if (!hierarchy_access_last(&simulator->caches, &last, miss->address,
                                   access.last_byte + 1U) ||
            !access.collecting)
            continue;
        follow_calls_before(backlog, (const void *)((char *)backlog->calls + miss->calls_before));
        counters[1]++;
        track->area->totals[EVENT_ILmr + access.kind]++;
    }
}

static void settle(struct simulator *simulator)
{
    settle_misses(simulator);
    follow_calls_before(&simulator->backlog, simulator->backlog.calls_end);
}

static __attribute__((noinline)) uint64_t make_room(struct simulator *simulator, uint64_t clock)
{
    settle_misses(simulator);
    return clock;
}

/* Returns the clock, so that its callers need to keep nothing across a call. */
ALWAYS_INLINE uint64_t note_miss(struct simulator *simulator, uint64_t address,
                                 union packed_access access, unsigned kind, uint64_t clock)
{
    struct backlog *backlog = &simulator->backlog;
    backlog->meters[METER_MISSES] += (uint64_t)access.collecting << kind * METER_MISS_BITS;
    backlog->misses[backlog->miss_count] = (struct backlog_miss){
        address, access.bits, (uint32_t)((char *)backlog->calls_end - (char *)backlog->calls)};
    return ++backlog->miss_count == BACKLOG_MISSES ? make_room(simulator, clock) : clock;
}

static __attribute__((noinline)) uint64_t
access_in_full(struct simulator *simulator, uint64_t address, uint32_t packed, uint64_t clock)
{
    union packed_access access = {.bits = packed};
    const struct cache *cache = &simulator->caches.level[access.kind ? LEVEL_D1 : LEVEL_I1];
    if (address < DISABLED_ADDRESS_LIMIT) {
        settle(simulator);
        simulation_disable(simulator->backlog.track,
                           &(struct plan){.collecting = access.collecting}, access.site);
        return clock;
    }
    uint64_t last = address + access.last_byte;
    bool missed = hierarchy_misses(cache, address, ++clock);
    if ((address ^ last) > cache->last_byte)
        missed |= hierarchy_misses(cache, last, ++clock);
    return missed ? note_miss(simulator, address, access, access.kind, clock) : clock;
}

/* A copy in which the compiler knows what every cache with a backlog has in common. */
ALWAYS_INLINE struct cache first_level(const struct simulator *simulator, int level)
{
    struct cache cache = simulator->caches.level[level];
    cache.line_shift = SIMULATION_USUAL_LINE_SHIFT;
    cache.last_byte = (1 << SIMULATION_USUAL_LINE_SHIFT) - 1;
    cache.index_mask = (1 << HIERARCHY_INDEX_BITS) - 1;
    return cache;
}

uint64_t backlog_access(struct simulator *simulator, uint64_t address, uint32_t packed,
                        uint64_t clock)
{
    union packed_access access = {.bits = packed};
    const struct cache cache = first_level(simulator, LEVEL_D1);
    if (access.kind == SITE_FETCH || address < DISABLED_ADDRESS_LIMIT ||
        (address & cache.last_byte) + access.last_byte > cache.last_byte)
        return access_in_full(simulator, address, packed, clock);
    if (cache_probe(&cache, address, clock + 1))
        return clock + 1;
    if (cache.ways != USUAL_WAYS || !cache_load(&cache, address, clock + 1, USUAL_WAYS))
        return access_in_full(simulator, address, packed, clock);
    return note_miss(simulator, address, access, access.kind, clock + 1);
}

uint64_t backlog_fetch(struct simulator *simulator, uint64_t address, uint32_t packed,
                       uint64_t clock)
{
    union packed_access access = {.bits = packed};
    const struct cache cache = first_level(simulator, LEVEL_I1);
    if (cache.ways != USUAL_WAYS ||
        !cache_load(&cache, address + access.last_byte, clock + 1, USUAL_WAYS))
        return access_in_full(simulator, address, packed, clock);
    return note_miss(simulator, address, access, SITE_FETCH, clock + 1);
}

void backlog_begin(struct track *track)
{
    struct backlog *backlog = &track->simulator->backlog;
    backlog->track = track;
    backlog->calls_limit = backlog->calls + BACKLOG_CALLS;
    backlog->calls_done = backlog->calls_end = backlog->calls;
    for (int meter = 0; meter < METER_COUNT; meter++)
        backlog->meters[meter] = 0;
}

void backlog_finish(struct track *track)
{
    settle(track->simulator);
    add_meters(track->area->totals, track->simulator->backlog.meters, false);
}
