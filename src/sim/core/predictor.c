#include "sim/core/predictor.h"

enum {
    ONE_DOUBT = 1 << PREDICTOR_CONFIDENCE_BITS,
    FULL_DOUBT = 160 * ONE_DOUBT,
    NEEDS_TABLES = UINT16_MAX + 1, /* in a memo: older branches matter here */
};

size_t predictor_bytes(const struct core_model *model)
{
    return ((size_t)model->branch_entries + model->target_entries + 1) / 2 * 2 *
           sizeof(struct predictor_entry);
}

static struct predictor_tables make_tables(struct predictor_entry *entries, uint32_t count)
{
    return (struct predictor_tables){entries,
                                     (unsigned)__builtin_clzll(count / PREDICTOR_TABLES) + 1};
}

void predictor_init(struct predictor *predictor, const struct core_model *model, void *memory)
{
    /* So the tables see 4, 12, 28 and 64 branches. */
    static const uint8_t bits_for_64[PREDICTOR_TABLES] = {16, 48, 28, 64};
    for (int i = 0; i < PREDICTOR_TABLES; i++)
        predictor->masks[i] =
            UINT64_MAX >> (64 - (bits_for_64[i] * model->branch_history + 63) / 64);
    struct predictor_entry *entries = memory;
    predictor->directions = make_tables(entries, model->branch_entries);
    predictor->targets = make_tables(entries + model->branch_entries, model->target_entries);
}

/* These do without a branch, which the host could no more predict than the model can. */
static inline struct predictor_entry *choose(bool first, struct predictor_entry *one,
                                             struct predictor_entry *other)
{
    return __builtin_expect_with_probability(first, 1, 0.5) ? one : other;
}

static inline void update_doubt(struct predictor_entry *own, uint16_t value)
{
    unsigned renewed = -(unsigned)(own->value != value);
    own->state = (uint16_t)(((own->state - ONE_DOUBT) & (~renewed | PREDICTOR_SUREST)) |
                            (FULL_DOUBT & renewed));
}

static inline void train(struct predictor_entry *entry, uint16_t value)
{
    unsigned confidence = entry->state & PREDICTOR_SUREST;
    unsigned right = entry->value == value;
    entry->value ^= (entry->value ^ value) & -(unsigned)!confidence;
    entry->state += (right & (confidence < PREDICTOR_SUREST)) - (!right & (confidence > 0));
}

struct place {
    struct predictor_entry *entry;
    unsigned tag;
};

static inline struct place place_in(const struct predictor *predictor,
                                    const struct predictor_tables *tables, unsigned table,
                                    uint32_t key)
{
    uint64_t history = table < PREDICTOR_TABLES / 2 ? predictor->recent : predictor->distant;
    uint64_t hash = core_hash((history & predictor->masks[table]) + key);
    return (struct place){&tables->entries[(hash >> tables->shift) * PREDICTOR_TABLES + table],
                          (hash >> 32) & (UINT16_MAX - PREDICTOR_SUREST)};
}

/* Takes an entry in the first table from this one that has a weak one, and weakens those before. */
static void allocate(struct predictor *predictor, const struct predictor_tables *tables,
                     unsigned table, uint32_t key, uint16_t value)
{
    for (; table < PREDICTOR_TABLES; table++) {
        struct place place = place_in(predictor, tables, table, key);
        if (!(place.entry->state & PREDICTOR_SUREST)) {
            *place.entry = (struct predictor_entry){value, (uint16_t)place.tag};
            return;
        }
        place.entry->state--;
    }
}

/* Returns whether the tables were wrong. */
static __attribute__((noinline)) bool learn(struct predictor *predictor,
                                            const struct predictor_tables *tables, uint32_t key,
                                            uint16_t value)
{
    struct predictor_entry *own = &predictor->branches[predictor_index(key)];
    struct predictor_entry *longest = own;
    struct predictor_entry *decider = own;
    unsigned unmatched = 0;
#pragma GCC unroll 4
    for (unsigned table = 0; table < PREDICTOR_TABLES; table++) {
        struct place place = place_in(predictor, tables, table, key);
        unsigned confidence = place.entry->state ^ place.tag;
        longest = choose(confidence <= PREDICTOR_SUREST, place.entry, longest);
        decider = choose(confidence - 1 < PREDICTOR_SUREST, place.entry, decider);
        unmatched = confidence <= PREDICTOR_SUREST ? table + 1 : unmatched;
    }
    /* A branch without doubt has not kept its entries in the tables honest. */
    bool missed = (decider->value != value) | (own->state <= PREDICTOR_SUREST);
    if (missed & (longest->value != value))
        allocate(predictor, tables, unmatched, key, value);
    update_doubt(own, value);
    train(longest, value);
    if (decider != longest)
        train(decider, value);
    if (own != decider)
        train(own, value);
    return missed;
}

bool predictor_misses(struct predictor *predictor, const struct predictor_tables *tables,
                      uint32_t key, uint16_t value)
{
    struct predictor_entry *own = &predictor->branches[predictor_index(key)];
    uint64_t hash = core_hash(predictor->recent + key);
    uint32_t *memo = &predictor->memos[hash >> (64 - PREDICTOR_MEMO_BITS)];
    uint32_t tag = (uint32_t)(hash >> PREDICTOR_MEMO_TAG_SHIFT);
    uint32_t noted = *memo - tag;
    if ((own->value == value && own->state < ONE_DOUBT) || noted == value)
        return false;
    if (noted < NEEDS_TABLES) {
        *memo = learn(predictor, tables, key, value) ? 0 : tag + NEEDS_TABLES;
        return true;
    }

    struct predictor_entry *longest = own;
#pragma GCC unroll 4
    for (unsigned table = 0; table < PREDICTOR_TABLES; table++) {
        struct place place = place_in(predictor, tables, table, key);
        longest =
            choose((place.entry->state ^ place.tag) <= PREDICTOR_SUREST, place.entry, longest);
    }
    if (longest->value != value || ~longest->state & PREDICTOR_SUREST || own->state < ONE_DOUBT)
        return learn(predictor, tables, key, value);
    *memo = noted == NEEDS_TABLES ? *memo : tag + value;
    update_doubt(own, value);
    return false;
}
