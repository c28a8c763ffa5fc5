/* What describes a processor core to the model of cycles; see pipeline.h. Freestanding. */
#ifndef FINEGRIND_SIM_CORE_MODEL_H
#define FINEGRIND_SIM_CORE_MODEL_H

#include <stdint.h>

enum {
    CORE_TICKS = 64, /* in a cycle. All times are whole ticks. */
    CORE_LINE_SHIFT = 6,
    CORE_PAGE_SHIFT = 12,
    CORE_WINDOW_LIMIT = 960,
    CORE_LONGEST_CYCLES = 1000, /* so that a time fits in 16 bits */
};

/* Why a cycle was spent. */
enum core_cause {
    CAUSE_BASE,       /* the core's width, and the throughput of its units */
    CAUSE_DEPENDENCE, /* waiting for a result, or for a load that hits the first cache */
    CAUSE_BRANCH,
    CAUSE_FETCH,
    CAUSE_L2, /* waiting for data from there */
    CAUSE_L3,
    CAUSE_MEMORY,
    CAUSE_TLB,
    CAUSE_COUNT
};

/* Operations of one unit compete for it. */
enum core_unit {
    UNIT_NONE,
    UNIT_INTEGER,
    UNIT_MULTIPLIER,
    UNIT_VECTOR,
    UNIT_SHUFFLER,
    UNIT_FLOAT_ADDER,
    UNIT_FLOAT_MULTIPLIER,
    UNIT_LOAD,
    UNIT_STORE,
    UNIT_BRANCH,
    UNIT_DISPATCH, /* nothing else starts meanwhile */
    /* These are busy for so long that other blocks run meanwhile. */
    UNIT_DIVIDER,
    UNIT_FLOAT_DIVIDER,
    UNIT_COUNT
};

/* The classes of operation, and their units. */
#define CORE_CLASSES(X)                                                                            \
    X(move, UNIT_NONE)                                                                             \
    X(integer, UNIT_INTEGER)                                                                       \
    X(shift, UNIT_INTEGER)                                                                         \
    X(address, UNIT_INTEGER)                                                                       \
    X(bit_count, UNIT_INTEGER)                                                                     \
    X(multiply, UNIT_MULTIPLIER)                                                                   \
    X(multiply_wide, UNIT_MULTIPLIER)                                                              \
    X(divide_32, UNIT_DIVIDER)                                                                     \
    X(divide_64, UNIT_DIVIDER)                                                                     \
    X(vector, UNIT_VECTOR)                                                                         \
    X(vector_multiply, UNIT_FLOAT_MULTIPLIER)                                                      \
    X(shuffle, UNIT_SHUFFLER)                                                                      \
    X(permute, UNIT_SHUFFLER)                                                                      \
    X(transfer, UNIT_SHUFFLER)                                                                     \
    X(convert, UNIT_FLOAT_ADDER)                                                                   \
    X(crypto, UNIT_FLOAT_MULTIPLIER)                                                               \
    X(float_add, UNIT_FLOAT_ADDER)                                                                 \
    X(float_multiply, UNIT_FLOAT_MULTIPLIER)                                                       \
    X(float_fused, UNIT_FLOAT_MULTIPLIER)                                                          \
    X(float_divide_32, UNIT_FLOAT_DIVIDER)                                                         \
    X(float_divide_64, UNIT_FLOAT_DIVIDER)                                                         \
    X(square_root, UNIT_FLOAT_DIVIDER)                                                             \
    X(extended_float, UNIT_FLOAT_ADDER)                                                            \
    X(gather, UNIT_DISPATCH)                                                                       \
    X(atomic, UNIT_DISPATCH)                                                                       \
    X(microcode, UNIT_DISPATCH)                                                                    \
    X(serializing, UNIT_DISPATCH)                                                                  \
    X(string_start, UNIT_DISPATCH)                                                                 \
    X(string_byte, UNIT_DISPATCH)

enum core_class {
#define X(name, unit) CLASS_##name,
    CORE_CLASSES(X)
#undef X
    CLASS_COUNT
};

enum core_quantity {
    QUANTITY_NUMBER,
    QUANTITY_CYCLES /* held as ticks */
};

/* The other parameters, with their least and greatest values. docs/cycles.md explains them. */
#define CORE_PARAMETERS(X)                                                                         \
    X(in_order, NUMBER, 0, 1)                                                                      \
    X(width, NUMBER, 1, 32)                                                                        \
    X(window, NUMBER, 16, CORE_WINDOW_LIMIT)                                                       \
    X(vector_bytes, NUMBER, 8, 64)                                                                 \
    X(load_interval, CYCLES, 0, 16)                                                                \
    X(vector_load_interval, CYCLES, 0, 16)                                                         \
    X(store_interval, CYCLES, 0, 16)                                                               \
    X(branch_interval, CYCLES, 0, 16)                                                              \
    X(taken_interval, CYCLES, 0, 16)                                                               \
    X(call_interval, CYCLES, 0, 16)                                                                \
    X(indirect_interval, CYCLES, 0, 16)                                                            \
    X(mispredict_penalty, CYCLES, 0, 100)                                                          \
    X(branch_history, NUMBER, 2, 64)                                                               \
    X(branch_entries, NUMBER, 64, 1 << 20)                                                         \
    X(target_entries, NUMBER, 64, 1 << 20)                                                         \
    X(forward_latency, CYCLES, 0, 100)                                                             \
    X(vector_forward_latency, CYCLES, 0, 100)                                                      \
    X(failed_forward_latency, CYCLES, 0, 100)                                                      \
    X(fetch_lead, CYCLES, 0, CORE_LONGEST_CYCLES)                                                  \
    X(decode_penalty, CYCLES, 0, 100)                                                              \
    X(store_lead, CYCLES, 0, CORE_LONGEST_CYCLES)                                                  \
    X(set_interval, CYCLES, 0, 100)                                                                \
    X(set_store_interval, CYCLES, 0, 100)                                                          \
    X(prefetch_depth, NUMBER, 1, 250)                                                              \
    X(prefetch_stride, NUMBER, 0, 1 << 20)                                                         \
    X(wrong_path, NUMBER, 0, CORE_WINDOW_LIMIT)                                                    \
    X(i1_kb, NUMBER, 1, 1024)                                                                      \
    X(i1_ways, NUMBER, 1, 16)                                                                      \
    X(d1_kb, NUMBER, 1, 1024)                                                                      \
    X(d1_ways, NUMBER, 1, 16)                                                                      \
    X(d1_latency, CYCLES, 1, 100)                                                                  \
    X(vector_load_latency, CYCLES, 1, 100)                                                         \
    X(l2_kb, NUMBER, 0, 1 << 20)                                                                   \
    X(l2_ways, NUMBER, 1, 32)                                                                      \
    X(l2_latency, CYCLES, 1, CORE_LONGEST_CYCLES)                                                  \
    X(l2_interval, CYCLES, 0, CORE_LONGEST_CYCLES)                                                 \
    X(l2_stream_interval, CYCLES, 0, CORE_LONGEST_CYCLES)                                          \
    X(l3_kb, NUMBER, 0, 1 << 20)                                                                   \
    X(l3_ways, NUMBER, 1, 32)                                                                      \
    X(l3_latency, CYCLES, 1, CORE_LONGEST_CYCLES)                                                  \
    X(l3_interval, CYCLES, 0, CORE_LONGEST_CYCLES)                                                 \
    X(l3_stream_interval, CYCLES, 0, CORE_LONGEST_CYCLES)                                          \
    X(memory_latency, CYCLES, 1, CORE_LONGEST_CYCLES)                                              \
    X(memory_interval, CYCLES, 0, CORE_LONGEST_CYCLES)                                             \
    X(memory_stream_interval, CYCLES, 0, CORE_LONGEST_CYCLES)                                      \
    X(tlb1_entries, NUMBER, 8, 1 << 16)                                                            \
    X(tlb2_entries, NUMBER, 8, 1 << 20)                                                            \
    X(tlb2_latency, CYCLES, 0, 100)                                                                \
    X(walk_latency, CYCLES, 0, CORE_LONGEST_CYCLES)                                                \
    X(walk_interval, CYCLES, 0, CORE_LONGEST_CYCLES)

struct core_model {
#define X(name, quantity, least, most) uint32_t name;
    CORE_PARAMETERS(X)
#undef X
    struct core_timing {
        uint32_t latency;  /* from the operands to the result */
        uint32_t interval; /* between the starts of two that are independent */
    } classes[CLASS_COUNT];
};

enum {
    CORE_NAMED_COUNT = 4
};

/* The first is the default. */
extern const char *const core_names[CORE_NAMED_COUNT];

void core_model_named(struct core_model *model, unsigned index);

static inline uint64_t core_later(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

static inline uint64_t core_earlier(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

#define CORE_HASH_FACTOR 0x9e3779b97f4a7c15

/* Its upper bits depend on all of the value's. */
static inline uint64_t core_hash(uint64_t value)
{
    return value * CORE_HASH_FACTOR;
}

/* For tables that generated code reads too: a shorter factor, and a result of that many bits. */
#define CORE_QUICK_FACTOR 0x9e3779b1U

static inline uint32_t core_quick_hash(uint64_t value, unsigned bits)
{
    return (uint32_t)value * CORE_QUICK_FACTOR >> (32 - bits);
}

#endif
