/* The code that an exit's code calls when a line is not in its cache's index. It does what
 * cache_touch would for a miss whose entry is free, as nearly all are, and leaves the rest to C.
 * With the geometry in constants that takes less than half of the instructions. */
#include "collector/x86/replay_code.h"

enum {
    MOST_WAYS = 64,
    WAYS_FOR_LEA = 8,
    TAG = RAX,
    FIRST_SLOT = RDX,
    ENTRY = R9,
    OLDEST = R10,
    /* These two hold constants, which are set again afterwards. */
    AGE = INDEX_BITS,
    OTHER_OLDEST = ENTRIES,
};

struct handler {
    const struct simulator *simulator;
    const struct cache *cache;
    const uint8_t *in_full, *noted_in_full, *occupied;
};

static struct memory element(const struct handler *handler, const void *first, int index,
                             int scale_shift)
{
    struct memory memory =
        in_simulator((size_t)((const char *)first - (const char *)handler->simulator));
    memory.index = (uint8_t)index;
    memory.scale_shift = (uint8_t)scale_shift;
    return memory;
}

/* A field of the backlog's next miss, with the offset of that in r10. */
#define NEXT_MISS(handler, field)                                                                  \
    element(handler, &(handler)->simulator->backlog.misses->field, R10, 0)

static void emit_stamp(const struct handler *handler)
{
    x86_increment(HOT, CLOCK);
    x86_store(HOT, element(handler, handler->cache->entry_stamps, ENTRY, 3), CLOCK);
}

static void emit_side_ways(struct handler *handler)
{
    handler->occupied = replay_code.hot.at;
    x86_compare(HOT, RDX, TAG);
    uint8_t *has_rival = x86_skip(HOT, SHORT_IF | CONDITION_NOT_EQUAL);
    emit_stamp(handler);
    x86_return(HOT);
    x86_land(HOT, has_rival);
    handler->noted_in_full = replay_code.hot.at;
    x86_load(HOT, RAX, NEXT_MISS(handler, address));
    x86_load_32(HOT, RDX, NEXT_MISS(handler, packed));
    x86_jump(HOT, handler->in_full);
}

static void emit_keep_lower(int lowest, int other)
{
    x86_compare(HOT, other, lowest);
    x86_move_if(HOT, CONDITION_BELOW, lowest, other);
}

/* Leaves the way in OLDEST. For each, in one of two chains:
 *     mov age, [slot_entries + 4 * (first + way)]; mov age, [stamps + 8 * age]
 *     lea age, [8 * age + way]
 *     cmp age, oldest; cmovb oldest, age */
static void emit_oldest_way(const struct handler *handler)
{
    const struct cache *cache = handler->cache;
    for (uint32_t way = 0; way < cache->ways; way++) {
        int oldest = way % 2 ? OTHER_OLDEST : OLDEST;
        int age = way < 2 ? oldest : AGE;
        x86_load_32(HOT, age, element(handler, cache->slot_entries + way, FIRST_SLOT, 2));
        x86_load(HOT, age, element(handler, cache->entry_stamps, age, 3));
        if (cache->ways > WAYS_FOR_LEA)
            x86_lea(HOT, age, memory_indexed(NO_REGISTER, age, 3, 0));
        x86_lea(HOT, age, memory_indexed(NO_REGISTER, age, 3, (int32_t)way));
        if (age != oldest)
            emit_keep_lower(oldest, age);
    }
    if (cache->ways > 1)
        emit_keep_lower(OLDEST, OTHER_OLDEST);
    x86_operate(HOT, OPERATION_AND, OLDEST,
                (cache->ways > WAYS_FOR_LEA ? MOST_WAYS : WAYS_FOR_LEA) - 1);
}

static void emit_load(const struct handler *handler)
{
    const struct cache *cache = handler->cache;
    x86_move_32(HOT, ENTRY, TAG);
    x86_shift_right(HOT, false, ENTRY, LINE_SHIFT);
    x86_operate(HOT, OPERATION_AND, ENTRY, (int32_t)cache->index_mask);
    x86_operate(HOT, OPERATION_ADD, ENTRY, CACHE_FIRST_ENTRY);
    x86_load(HOT, RDX, element(handler, cache->entry_tags, ENTRY, 3));
    x86_operate(HOT, OPERATION_COMPARE, RDX, 0);
    x86_jump_if(HOT, CONDITION_NOT_EQUAL, handler->occupied);

    x86_lea_32(HOT, FIRST_SLOT, memory_at(ENTRY, -CACHE_FIRST_ENTRY));
    x86_operate(HOT, OPERATION_AND, FIRST_SLOT, (int32_t)cache->sets - 1);
    x86_multiply_32(HOT, FIRST_SLOT, FIRST_SLOT, cache->ways);
    for (uint32_t way = 0; way < cache->ways; way++) {
        x86_compare_memory(HOT, TAG, element(handler, cache->slot_tags + way, FIRST_SLOT, 3));
        x86_jump_if(HOT, CONDITION_EQUAL, handler->noted_in_full);
    }
    x86_store(HOT, element(handler, cache->entry_tags, ENTRY, 3), TAG);
    emit_stamp(handler);

    emit_oldest_way(handler);
    x86_lea(HOT, FIRST_SLOT, memory_indexed(FIRST_SLOT, OLDEST, 0, 0));
    x86_load_32(HOT, OLDEST, element(handler, cache->slot_entries, FIRST_SLOT, 2));
    x86_store_constant(HOT, true, element(handler, cache->entry_tags, OLDEST, 3), 0);
    x86_store(HOT, element(handler, cache->slot_tags, FIRST_SLOT, 3), TAG);
    x86_store_32(HOT, element(handler, cache->slot_entries, FIRST_SLOT, 2), ENTRY);
    replay_emit_constants();
}

/* A fetch is of its last line alone. An access may also straddle, be masked off, or hit. */
const uint8_t *replay_emit_miss_handler(const struct simulator *simulator, int level,
                                        const uint8_t *make_room)
{
    const struct cache *cache = &simulator->caches.level[level];
    struct handler handler = {simulator, cache, .in_full = replay_code.full_thunk};
    if (cache->ways > MOST_WAYS || cache->sets & (cache->sets - 1))
        return handler.in_full;
    emit_side_ways(&handler);

    const uint8_t *entry = replay_code.hot.at;
    if (level == LEVEL_D1) {
        x86_lea_32(HOT, R9, memory_indexed(RAX, RDX, 0, 0));
        x86_operate_on(HOT, OPERATION_XOR, R9, RAX);
        x86_operate(HOT, OPERATION_AND, R9, LINE_BYTES);
        x86_jump_if(HOT, CONDITION_NOT_EQUAL, handler.in_full);
        x86_operate(HOT, OPERATION_COMPARE, RAX, DISABLED_ADDRESS_LIMIT);
        x86_jump_if(HOT, CONDITION_BELOW, handler.in_full);
    }
    /* The miss is written down now, to free the registers, and counted at the end. */
    x86_load(HOT, R10, IN_SIMULATOR(backlog.miss_bytes));
    x86_load_32(HOT, R9, logged_node());
    x86_store(HOT, NEXT_MISS(&handler, address), RAX);
    x86_store_32(HOT, NEXT_MISS(&handler, packed), RDX);
    x86_store_32(HOT, NEXT_MISS(&handler, node), R9);
    if (level == LEVEL_I1) {
        x86_operate(HOT, OPERATION_AND, RDX, LINE_BYTES - 1);
        x86_operate_on(HOT, OPERATION_ADD, RAX, RDX);
    }
    x86_operate_on_al(HOT, OPERATION_OR, LINE_BYTES - 1);
    emit_load(&handler);

    x86_add_constant(HOT, IN_SIMULATOR(backlog.miss_bytes), sizeof(struct backlog_miss));
    x86_compare_constant(HOT, IN_SIMULATOR(backlog.miss_bytes), sizeof(uint32_t),
                         sizeof simulator->backlog.misses);
    x86_jump_if(HOT, CONDITION_EQUAL, make_room);
    x86_return(HOT);
    return entry;
}
