/* The model of cycles, on loops whose time can be worked out by hand from a core's parameters. */
#include "launch/core_file.h"
#include "sim/core/pipeline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    A = CORE_FIRST_REGISTER,
    B,
    ROUNDS = 20000,
    MOST_STEPS = 64,
    CODE = 0x400000,
    DATA = 0x10000000,
    LINE = 1 << CORE_LINE_SHIFT,
};

static const struct core_operation
    multiply = {.class = CLASS_multiply, .sources = {A}, .results = {A}},
    multiply_apart = {.class = CLASS_multiply, .sources = {B}, .results = {A}},
    divide_apart = {.class = CLASS_divide_32, .sources = {B}, .results = {A}},
    chase = {.class = CLASS_move, .address = {A}, .results = {A}, .loads = true},
    load_apart = {.class = CLASS_move, .address = {B}, .results = {A}, .loads = true},
    prefetch = {.class = CLASS_move, .address = {B}, .loads = true, .prefetches = true},
    spill = {.class = CLASS_move, .address = {B}, .sources = {A}, .stores = true},
    compare = {.class = CLASS_integer, .sources = {B}, .results = {CORE_FLAGS}, .is_fusible = true},
    branch = {.class = CLASS_move, .control = CONTROL_CONDITIONAL, .sources = {CORE_FLAGS}},
    dispatch = {.class = CLASS_move, .control = CONTROL_INDIRECT, .sources = {B}};

static struct core_model model;
static struct core *core;
static uint64_t ticks[CAUSE_COUNT];
static uint64_t seed;

static uint32_t draw(void)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(seed >> 33);
}

static void charge(void *context, unsigned instruction, enum core_cause cause, uint64_t amount)
{
    (void)context;
    (void)instruction;
    ticks[cause] += amount;
}

static void start_core(void)
{
    free(core);
    size_t bytes = (core_bytes(&model) + 63) / 64 * 64;
    core = memset(aligned_alloc(64, bytes), 0, bytes);
    core_init(core, &model, charge, NULL);
    memset(ticks, 0, sizeof ticks);
    seed = 1;
}

static int use_default(void **state)
{
    (void)state;
    core_model_named(&model, 0);
    start_core();
    return 0;
}

static _Alignas(8) char paths[2][4096];

/* Instruction i accesses word i + 1 of the record; a load has `load_bytes` and a store 4. */
static const struct core_path *plan(bool branches, uint8_t load_bytes,
                                    const struct core_operation *const *operations)
{
    struct core_item items[8];
    struct core_access accesses[8];
    uint8_t count = 0;
    for (; operations[count]; count++) {
        const struct core_operation *operation = operations[count];
        accesses[count] = (struct core_access){count + 1, operation->stores ? 4 : load_bytes,
                                               operation->stores, 0};
        items[count] =
            (struct core_item){operation, &accesses[count], operation->loads || operation->stores,
                               count, CODE + count};
    }
    struct core_route route = {CODE, count + !branches, items, count, branches};
    assert_true(core_path_room(&route) <= sizeof paths[0]);
    core_path_plan((struct core_path *)paths[branches], &route, &model);
    return (struct core_path *)paths[branches];
}

#define PLAN(branches, bytes, ...)                                                                 \
    plan(branches, bytes, (const struct core_operation *[]){__VA_ARGS__, NULL})

static void run(const struct core_path *path, uint64_t first, uint64_t second)
{
    uint64_t waits[MOST_STEPS] = {0};
    core_run(core, (uint64_t[]){0, first, second, 0}, waits, path);
    ticks[CAUSE_BASE] += path->base;
    for (int i = 0; i < MOST_STEPS; i++)
        ticks[CAUSE_DEPENDENCE] += waits[i];
}

static uint64_t total(void)
{
    uint64_t sum = 0;
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        sum += ticks[cause];
    assert_int_equal(sum, core->retirement);
    return sum;
}

/* The cold start is worth some ticks a round. */
static void assert_each_round(uint64_t actual, uint64_t expected)
{
    assert_in_range(actual / ROUNDS, expected - expected / 50, expected + expected / 50 + 8);
}

static uint64_t repeat(const struct core_path *path)
{
    start_core();
    for (int i = 0; i < ROUNDS; i++)
        run(path, DATA, DATA);
    return total();
}

static void a_chain_takes_its_latency_and_the_rest_their_throughput(void **state)
{
    (void)state;
    struct core_timing timing = model.classes[CLASS_multiply];
    assert_each_round(repeat(PLAN(false, 0, &multiply, &multiply)), 2 * timing.latency);
    assert_each_round(ticks[CAUSE_DEPENDENCE], 2 * (timing.latency - timing.interval));
    assert_each_round(repeat(PLAN(false, 0, &multiply_apart, &multiply_apart)),
                      2 * timing.interval);
    assert_each_round(repeat(PLAN(false, 0, &divide_apart)),
                      model.classes[CLASS_divide_32].interval);
    assert_each_round(repeat(PLAN(false, 8, &chase)), model.d1_latency);
}

static void a_chain_runs_through_memory(void **state)
{
    (void)state;
    uint32_t chain = model.classes[CLASS_multiply].latency + model.forward_latency;
    assert_each_round(repeat(PLAN(false, 4, &spill, &load_apart, &multiply)), chain);
    assert_each_round(repeat(PLAN(false, 8, &spill, &load_apart, &multiply)),
                      chain + model.failed_forward_latency);
}

static void an_in_order_core_waits_where_another_goes_on(void **state)
{
    (void)state;
    model.in_order = true;
    assert_true(repeat(PLAN(false, 8, &load_apart, &multiply)) >=
                (uint64_t)ROUNDS * model.d1_latency);
    model.in_order = false;
    assert_true(repeat(PLAN(false, 8, &load_apart, &multiply)) <= (uint64_t)ROUNDS * CORE_TICKS);
}

/* Goes round `lines` in an order that no prefetcher follows. Returns the ticks of the last rounds.
 */
static uint64_t scatter(const struct core_operation *load, uint32_t lines)
{
    const struct core_path *path = PLAN(false, 8, load);
    start_core();
    uint64_t warm = 0;
    for (uint32_t i = 0, at = 0; i < lines + ROUNDS;
         i++, at = (at * 1664525 + 1013904223) % lines) {
        if (i == lines)
            warm = total();
        run(path, DATA + (uint64_t)at * LINE, 0);
    }
    return total() - warm;
}

static void each_level_has_its_latency_and_misses_overlap(void **state)
{
    (void)state;
    model.prefetch_depth = 1;
    model.tlb2_latency = model.set_interval = 0;
    assert_each_round(scatter(&chase, 256), model.d1_latency);
    assert_each_round(scatter(&chase, 4096), model.l2_latency);
    assert_true(ticks[CAUSE_L2] > 0 && ticks[CAUSE_L3] == 0);
    assert_each_round(scatter(&chase, 1 << 16), model.l3_latency);
    assert_each_round(scatter(&load_apart, 1 << 16), model.l3_interval);
    model.l3_kb = 0;
    assert_each_round(scatter(&chase, 1 << 16), model.memory_latency);
    assert_each_round(scatter(&load_apart, 1 << 16), model.memory_interval);
    model.window = 16;
    model.wrong_path = 0;
    model.memory_interval = 0;
    assert_in_range(scatter(&load_apart, 1 << 16) / ROUNDS, model.memory_latency / 32,
                    model.memory_latency / 8);
}

static void pages_beyond_the_tlb_cost_a_walk(void **state)
{
    (void)state;
    uint64_t within = scatter(&chase, 1 << 16);
    model.tlb2_entries = 16;
    assert_true(scatter(&chase, 1 << 16) - within > (uint64_t)ROUNDS * model.walk_latency * 9 / 10);
    assert_true(ticks[CAUSE_TLB] > ticks[CAUSE_L3]);
}

static void streams_strides_and_the_program_prefetch(void **state)
{
    (void)state;
    static const int strides[] = {LINE, -LINE, 5 * LINE};
    for (size_t i = 0; i < sizeof strides / sizeof *strides; i++) {
        const struct core_path *path = PLAN(false, 8, &chase);
        start_core();
        for (int round = 0; round < ROUNDS; round++)
            run(path, DATA + round * strides[i], 0);
        assert_true(total() / ROUNDS < model.memory_latency / 10);
    }
    uint64_t ahead[32] = {0};
    const struct core_path *path = PLAN(false, 8, &prefetch, &chase);
    start_core();
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t now = ahead[round % 32];
        ahead[round % 32] = DATA + (uint64_t)draw() % (1 << 24) * LINE;
        run(path, ahead[round % 32], now);
    }
    assert_true(total() / ROUNDS < model.memory_latency / 5);
}

/* A period of 0 never repeats. Returns the share, in percent, of a penalty for every branch. */
static uint64_t mispredicted(unsigned period, bool is_indirect, bool is_loop)
{
    const struct core_path *ways[] = {PLAN(false, 0, &compare, is_indirect ? &dispatch : &branch),
                                      PLAN(true, 0, &compare, is_indirect ? &dispatch : &branch)};
    start_core();
    for (unsigned round = 0; round < 2 * ROUNDS; round++) {
        if (period && round % period == 0)
            seed = 1;
        if (round == ROUNDS)
            ticks[CAUSE_BRANCH] = 0;
        core->target = core_target(draw() % 4);
        run(ways[is_indirect || (is_loop ? round % period > 0 : draw() % 2)], 0, 0);
    }
    return 100 * ticks[CAUSE_BRANCH] / model.mispredict_penalty / ROUNDS;
}

static void long_patterns_are_learnt_and_chance_is_not(void **state)
{
    (void)state;
    assert_in_range(mispredicted(0, false, false), 47, 55);
    assert_in_range(mispredicted(0, true, false), 72, 80);
    assert_int_equal(mispredicted(500, false, false), 0);
    assert_in_range(mispredicted(200, true, false), 0, 1);
    assert_int_equal(mispredicted(40, false, true), 0);
    model.branch_history = 8;
    assert_int_equal(mispredicted(40, false, true), 2);
}

static bool read_text(struct core_model *into, const char *text, struct error *error)
{
    char path[] = "/tmp/finegrind-core-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    if (text)
        fputs(text, file);
    else
        core_file_write(file, &model);
    fclose(file);
    bool is_read = core_file_choose(into, path, error);
    unlink(path);
    return is_read;
}

static void a_file_changes_a_named_core(void **state)
{
    (void)state;
    struct core_model read;
    struct error error;
    for (unsigned i = 0; i < CORE_NAMED_COUNT; i++) {
        assert_true(core_file_choose(&model, core_names[i], &error));
        assert_true(read_text(&read, NULL, &error));
        assert_memory_equal(&read, &model, sizeof model);
    }
    assert_true(read_text(&read,
                          "\xef\xbb\xbf# mine\r\n base=cortex-a53\r\n\r\nl2_kb = 256 # less\r"
                          "multiply_latency\t= 2.5",
                          &error));
    model.l2_kb = 256;
    model.classes[CLASS_multiply].latency = 5 * CORE_TICKS / 2;
    assert_memory_equal(&read, &model, sizeof model);

    static const char *const faults[][2] = {
        {"\nwidht = 4", ":2: there is no parameter 'widht'"},
        {"width = 0", "width must be a whole number from 1 to 32, not '0'"},
        {"width = 2.5", "whole number"},
        {"d1_latency = nan", "number of cycles"},
        {"width =", "not ''"},
        {"# empty", "sets nothing"},
        {"width 4", "expected 'parameter = value'"},
        {"width = 4\nbase = zen5", "put it first"},
        {"base = m1", "choose from zen5, "},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        if (read_text(&read, faults[i][0], &error) || !strstr(error.message, faults[i][1]))
            fail_msg("'%s' gave '%s'", faults[i][0], error.message);
}

static void the_extremes_of_every_parameter_run(void **state)
{
    (void)state;
    for (int greatest = 0; greatest < 2; greatest++) {
#define X(name, quantity, least, most)                                                             \
    model.name = (greatest ? (most) : (least)) * (QUANTITY_##quantity ? CORE_TICKS : 1);
        CORE_PARAMETERS(X)
#undef X
        assert_true(scatter(&chase, 4096) >= (uint64_t)ROUNDS * model.d1_latency);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, use_default)
    const struct CMUnitTest tests[] = {
        TEST(a_chain_takes_its_latency_and_the_rest_their_throughput),
        TEST(a_chain_runs_through_memory),
        TEST(an_in_order_core_waits_where_another_goes_on),
        TEST(each_level_has_its_latency_and_misses_overlap),
        TEST(pages_beyond_the_tlb_cost_a_walk),
        TEST(streams_strides_and_the_program_prefetch),
        TEST(long_patterns_are_learnt_and_chance_is_not),
        TEST(a_file_changes_a_named_core),
        TEST(the_extremes_of_every_parameter_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
