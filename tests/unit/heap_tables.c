/* The table of live blocks and the exact peak, against the plainest way to get their answers. */
#include "base/memory.h"
#include "collector/memory/live_blocks.h"
#include "collector/memory/peak.h"
#include "collector/pages.h"
#include "recorder/memory/allocators.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

void *pages_allocate_scattered(size_t bytes)
{
    return memory_zeroed(bytes, 1);
}

void pages_free(void *pages, size_t bytes)
{
    (void)bytes;
    free(pages);
}

static void blocks_are_found_until_they_are_taken(void **state)
{
    (void)state;
    enum {
        ADDRESSES = 40000
    };
    static uint64_t sizes[ADDRESSES];
    struct live_blocks blocks = {0};
    srandom(1);
    for (int step = 0; step < 1000000; step++) {
        size_t i = (size_t)random() % ADDRESSES;
        uint64_t key = (0x7f0000001000 + i / 2 * 8) | (i % 2 ? BLOCK_OF_POOL : 0);
        uint64_t size = random() % 2 ? 0 : 1 + (uint64_t)random();
        struct live_block former =
            size ? live_blocks_put(&blocks, (struct live_block){.key = key, .bytes = size})
                 : live_blocks_take(&blocks, key);
        assert_int_equal((uint64_t)former.key, sizes[i] ? key : 0);
        assert_int_equal((uint64_t)former.bytes, sizes[i]);
        sizes[i] = size;
    }
    /* Its size has followed the live blocks, and not the half million that there were. */
    assert_true(blocks.limit < 2 * ADDRESSES);
    free(blocks.slots);
}

static void a_set_of_offsets_holds_all_that_were_added(void **state)
{
    (void)state;
    enum {
        LONGEST = 3 * OFFSET_SET_GROWTHS
    };
    static uint64_t added[LONGEST];
    srandom(1);
    for (int round = 0; round < 2000; round++) {
        uint64_t period = 1 + (uint64_t)random() % 200, run = 1 + (uint64_t)random() % 6;
        uint64_t first = (uint64_t)random() % 64;
        size_t count = round % 50 ? 1 + (size_t)random() % 40 : LONGEST;
        struct offset_set set = {0};
        for (size_t i = 0; i < count; i++) {
            size_t step = round % 3 == 0   ? i
                          : round % 3 == 1 ? count - i
                                           : (size_t)random() % count;
            added[i] = first + step / run * period + step % run * 4;
            if (!offset_set_holds(&set, added[i]))
                offset_set_add(&set, added[i], 4);
        }
        for (size_t i = 0; i < count; i++)
            assert_true(offset_set_holds(&set, added[i]));
        if (round % 3 == 0 && period > 4 * run + 4)
            assert_false(offset_set_holds(&set, first + 4 * run));
    }
}

static void the_peak_is_that_of_a_snapshot_at_every_step(void **state)
{
    (void)state;
    enum {
        HOLDERS = 7
    };
    static struct heap_totals totals;
    struct heap_counters counters[HOLDERS] = {0};
    uint64_t at_peak[HOLDERS] = {0}, peak = 0, live = 0;
    srandom(2);
    for (int step = 0; step < 100000; step++) {
        struct heap_counters *holder = &counters[random() % HOLDERS];
        uint64_t bytes = 1 + (uint64_t)random() % 100;
        bool frees = random() % 2 && holder->live_bytes >= bytes;
        (frees ? peak_subtract : peak_add)(&totals, holder, bytes);
        live += frees ? -bytes : bytes;
        for (int i = 0; i < HOLDERS; i++) {
            at_peak[i] = live >= peak ? counters[i].live_bytes : at_peak[i];
            assert_int_equal(heap_counters_at_peak(&counters[i], &totals), at_peak[i]);
        }
        peak = live > peak ? live : peak;
    }
    uint64_t highest = 0;
    for (int i = 0; i < RECORDING_HEAP_SPANS; i++)
        if (totals.spans[i].most.live_bytes > highest)
            highest = totals.spans[i].most.live_bytes;
    assert_int_equal(highest, peak);
}

static void allocators_are_known_by_their_whole_names(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint8_t action, size;
    } cases[] = {
        {"malloc@@GLIBC_2.2.5", ALLOCATOR_RETURNS, 1},
        {"je_aligned_alloc", ALLOCATOR_RETURNS, 2},
        {"tc_posix_memalign", ALLOCATOR_STORES, 3},
        {"mi_heap_realloc", ALLOCATOR_RESIZES, 3},
        {"_ZnamSt11align_val_tRKSt9nothrow_t", ALLOCATOR_RETURNS, 1},
        {"_ZdlPvm", ALLOCATOR_FREES, 0},
        {"_RNvCs1234_7___rustc14___rust_realloc", ALLOCATOR_RESIZES, 4},
        {"_ZnwmPv", ALLOCATOR_NONE, 0},
        {"_ZdlPvS_", ALLOCATOR_NONE, 0},
        {"malloc_trim", ALLOCATOR_NONE, 0},
        {"xmalloc", ALLOCATOR_NONE, 0},
        {"free.cold", ALLOCATOR_NONE, 0},
        {"__rust_alloc_error_handler", ALLOCATOR_NONE, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct recording_allocator does = allocators_by_name(cases[i].name);
        assert_int_equal(does.action, cases[i].action);
        assert_int_equal(does.size, cases[i].size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_found_until_they_are_taken),
        cmocka_unit_test(a_set_of_offsets_holds_all_that_were_added),
        cmocka_unit_test(the_peak_is_that_of_a_snapshot_at_every_step),
        cmocka_unit_test(allocators_are_known_by_their_whole_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
