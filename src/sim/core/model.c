/* The named cores. Zen 5's figures were measured, or fitted to programs, on such a machine; see
 * docs/cycles.md. The others' are estimates from the cores' published designs. */
#include "sim/core/model.h"

#include <stddef.h>

const char *const core_names[CORE_NAMED_COUNT] = {"zen5", "golden-cove", "neoverse-v2",
                                                  "cortex-a53"};

#define TICKS(cycles) (uint32_t)((cycles) * CORE_TICKS + 0.5)
#define NUMBER(field, ...)                                                                         \
    {                                                                                              \
        offsetof(struct core_model, field),                                                        \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define CYCLES(field, a, b, c, d) NUMBER(field, TICKS(a), TICKS(b), TICKS(c), TICKS(d))
#define CLASS(name, a, a_interval, b, b_interval, c, c_interval, d, d_interval)                    \
    CYCLES(classes[CLASS_##name].latency, a, b, c, d),                                             \
        CYCLES(classes[CLASS_##name].interval, a_interval, b_interval, c_interval, d_interval)

// clang-format off
static const struct {
    size_t offset;
    uint32_t values[CORE_NAMED_COUNT];
} rows[] = {
    /*                               zen5  golden-cove  neoverse-v2  cortex-a53 */
    NUMBER(in_order,                    0,           0,           0,          1),
    NUMBER(width,                       7,           6,           6,          2),
    NUMBER(window,                    272,         320,         224,         16),
    NUMBER(vector_bytes,               64,          32,          16,          8),
    CYCLES(load_interval,             0.3,        0.33,        0.33,          1),
    CYCLES(vector_load_interval,      0.6,        0.33,        0.33,          1),
    CYCLES(store_interval,            0.5,         0.5,         0.5,          1),
    CYCLES(branch_interval,          0.33,         0.5,         0.5,          1),
    CYCLES(taken_interval,              1,           1,           1,          2),
    CYCLES(call_interval,             1.6,           2,         1.5,          2),
    CYCLES(indirect_interval,         2.5,           3,           2,          3),
    CYCLES(mispredict_penalty,         23,          17,          12,          8),
    NUMBER(branch_history,             64,          64,          64,          8),
    NUMBER(branch_entries,          32768,       16384,       16384,       2048),
    NUMBER(target_entries,           4096,        4096,        4096,        256),
    CYCLES(forward_latency,          0.25,           2,           4,          3),
    CYCLES(vector_forward_latency,      9,           7,           6,          4),
    CYCLES(failed_forward_latency,     17,          19,          11,          8),
    CYCLES(fetch_lead,                 30,          30,          30,          2),
    CYCLES(decode_penalty,              2,           2,           1,          0),
    CYCLES(store_lead,                 60,          60,          60,         40),
    CYCLES(set_interval,                7,           2,           2,          0),
    CYCLES(set_store_interval,         32,           8,           8,          0),
    NUMBER(prefetch_depth,             80,          32,          64,          6),
    NUMBER(prefetch_stride,         16384,        2048,        2048,        256),
    NUMBER(wrong_path,                160,         160,         128,          0),
    NUMBER(i1_kb,                      32,          32,          64,         32),
    NUMBER(i1_ways,                     8,           8,           4,          2),
    NUMBER(d1_kb,                      48,          48,          64,         32),
    NUMBER(d1_ways,                    12,          12,           4,          4),
    CYCLES(d1_latency,                4.5,           5,           4,          3),
    CYCLES(vector_load_latency,         8,           7,           6,          3),
    NUMBER(l2_kb,                    1024,        2048,        2048,        512),
    NUMBER(l2_ways,                    16,          16,           8,         16),
    CYCLES(l2_latency,                 15,          16,          11,         17),
    CYCLES(l2_interval,               1.5,           2,           2,          8),
    CYCLES(l2_stream_interval,        1.3,           2,           2,          8),
    NUMBER(l3_kb,                   20480,       30720,       32768,          0),
    NUMBER(l3_ways,                    16,          15,          16,         16),
    CYCLES(l3_latency,                 48,         100,          80,         17),
    CYCLES(l3_interval,                 3,           8,           7,          8),
    CYCLES(l3_stream_interval,        2.7,           7,           5,          8),
    CYCLES(memory_latency,            540,         380,         330,        180),
    CYCLES(memory_interval,            42,          24,          18,         60),
    CYCLES(memory_stream_interval,      7,          18,           7,         36),
    NUMBER(tlb1_entries,               96,          96,          48,         10),
    NUMBER(tlb2_entries,             4096,        2048,        2048,        512),
    CYCLES(tlb2_latency,                7,           7,           5,          2),
    CYCLES(walk_latency,               90,          30,          30,         20),
    CYCLES(walk_interval,              30,          12,          12,         30),
    /*                     latency, interval */
    CLASS(move,               0,    0,     0,    0,     0,    0,     1,    0),
    CLASS(integer,            1,  0.2,     1,  0.2,     1, 0.17,     1,  0.5),
    CLASS(shift,              1,  0.3,     1,  0.4,     1, 0.25,     1,  0.5),
    CLASS(address,            2,  0.3,     2,  0.3,     2,  0.4,     2,  0.5),
    CLASS(bit_count,          1,  0.3,     3,    1,     1, 0.25,     1,    1),
    CLASS(multiply,           3, 0.33,     3,    1,     2,  0.5,     3,    1),
    CLASS(multiply_wide,      4,    1,     4,    1,     3,  0.5,     6,    4),
    CLASS(divide_32,         12,    6,    12,    6,     9,    9,     9,    9),
    CLASS(divide_64,         13,    8,    15,   10,    13,   13,    14,   14),
    CLASS(vector,             2,  0.3,     1, 0.33,     2, 0.25,     3,  0.5),
    CLASS(vector_multiply,    3,  0.5,     5,  0.5,     4,  0.5,     4,    1),
    CLASS(shuffle,            2,  0.3,     1,  0.5,     2, 0.25,     3,  0.5),
    CLASS(permute,            4,  0.5,     3,    1,     4,  0.5,     4,    1),
    CLASS(transfer,         4.5,    1,     3,    1,     3,    1,     3,    1),
    CLASS(convert,            4,  0.5,     5,  0.5,     3,  0.5,     4,    1),
    CLASS(crypto,             4,    1,     4,    1,     2,  0.5,     3,    1),
    CLASS(float_add,       2.25,  0.5,     2,  0.5,     2, 0.25,     4,  0.5),
    CLASS(float_multiply,   3.5,  0.5,     4,  0.5,     3, 0.25,     4,  0.5),
    CLASS(float_fused,      4.5,  0.5,     4,  0.5,     4, 0.25,     8,  0.5),
    CLASS(float_divide_32,   10,  2.5,    11,    3,     9,    2,    13,   10),
    CLASS(float_divide_64,   13,    4,    14,    4,    13,    4,    22,   19),
    CLASS(square_root,       19,    7,    16,    5,    13,    4,    22,   19),
    CLASS(extended_float,     6,    2,     4,    1,     6,    2,     8,    2),
    CLASS(gather,            12,   11,    14,    4,     6,    4,     8,    8),
    CLASS(atomic,            18,   18,    18,   18,    12,   12,    10,   10),
    CLASS(microcode,          8,    4,     8,    4,     6,    3,     8,    6),
    CLASS(serializing,       80,   80,    80,   80,    40,   40,    30,   30),
    CLASS(string_start,       0,   15,     0,   20,     0,   15,     0,   15),
    CLASS(string_byte,        0, 0.016,    0, 0.016,    0, 0.03,     0, 0.125),
};
// clang-format on

_Static_assert(sizeof rows / sizeof *rows * sizeof(uint32_t) == sizeof(struct core_model),
               "every parameter has a row");

void core_model_named(struct core_model *model, unsigned index)
{
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        *(uint32_t *)((char *)model + rows[i].offset) = rows[i].values[index];
}
