#include "process/caches.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_geometry(struct cache_geometry cache, uint32_t size, uint32_t ways,
                            uint32_t line)
{
    assert_int_equal(cache.size_bytes, size);
    assert_int_equal(cache.ways, ways);
    assert_int_equal(cache.line_bytes, line);
}

static void takes_any_number_of_ways_and_sets(void **state)
{
    (void)state;
    struct cache_geometry cache;
    struct error error;
    assert_true(caches_parse("24576,6,64", &cache, &error));
    assert_geometry(cache, 24576, 6, 64);
    assert_true(caches_parse("4096,128,32", &cache, &error));
    assert_geometry(cache, 4096, 128, 32);
    assert_true(caches_parse("49152,8,64", &cache, &error));
    assert_geometry(cache, 49152, 8, 64);
}

static void refuses_impossible_geometries(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",           "32768",      "32768,8",     "32768,8,64,",     "32768,0,64", "32768,8,0",
        "32768,8,48", "32768,8,16", "49216,8,64",  "64,1,64",         "128,4,64",   "-32768,8,64",
        "32769,8,64", "32k,8,64",   "32768, 8,64", "4295000064,8,64", NULL};
    struct cache_geometry cache;
    struct error error;
    for (const char *const *text = texts; *text; text++)
        if (caches_parse(*text, &cache, &error))
            fail_msg("took '%s'", *text);
}

static void rounds_a_hosts_sets_down(void **state)
{
    (void)state;
    /* 12288 sets become 8192, and 16 ways 24. */
    assert_geometry(caches_round((struct cache_geometry){12 << 20, 16, 64}), 12 << 20, 24, 64);
    /* 53248 sets become 32768, and 11 ways 17.875, so 18. */
    assert_geometry(caches_round((struct cache_geometry){53248 * 11 * 64, 11, 64}), 36 << 20, 18,
                    64);
    assert_geometry(caches_round((struct cache_geometry){8 << 20, 16, 64}), 8 << 20, 16, 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_any_number_of_ways_and_sets),
        cmocka_unit_test(refuses_impossible_geometries),
        cmocka_unit_test(rounds_a_hosts_sets_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
