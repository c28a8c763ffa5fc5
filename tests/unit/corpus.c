/* The reader against tests/corpus/expected.tsv, at every level of detail, and again after writing.
 * Inclusive costs belong to the analyses and are checked with them. */
#include "base/memory.h"
#include "formats/load.h"
#include "formats/write.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    FILE_NAME,
    EVENT,
    TOTAL,
    FUNCTION,
    SELF,
    INCLUSIVE,
    CALLS,
    FIELDS
};

static bool is_named(const struct profile *profile, uint32_t index, const char *wanted)
{
    const struct profile_function *function = &profile->functions.items[index];
    const char *name = profile_name(profile, function->name);
    char *in_file = memory_format("%s:%s", profile_name(profile, function->file), name);
    char *in_object = memory_format(
        "%s:%s", profile_name(profile, profile->objects.items[function->object].path), name);
    bool found = !strcmp(name, wanted) || !strcmp(in_file, wanted) || !strcmp(in_object, wanted);
    free(in_file);
    free(in_object);
    return found;
}

static void expect(char **row, int field, long long actual)
{
    if (strcmp(row[field], "-") != 0 && strtoll(row[field], NULL, 10) != actual)
        fail_msg("%s, %s of %s: %lld, not %s", row[FILE_NAME], row[EVENT], row[FUNCTION], actual,
                 row[field]);
}

static void check_row(const struct profile *profile, char **row)
{
    uint32_t event = profile_find_event(profile, row[EVENT]);
    assert_int_not_equal(event, PROFILE_NONE);
    bool *named = memory_zeroed(profile->functions.count, sizeof *named);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        named[i] = is_named(profile, i, row[FUNCTION]);
    long long total = 0, self = 0, calls = 0;
    for (size_t i = 0; i < profile->costs.count; i++) {
        total += profile_cost_values(profile, i)[event];
        self += named[profile->costs.items[i].function] * profile_cost_values(profile, i)[event];
    }
    for (size_t i = 0; i < profile->calls.count; i++)
        calls += named[profile->calls.items[i].callee] * (long long)profile->calls.items[i].count;
    expect(row, TOTAL, total);
    expect(row, SELF, self);
    expect(row, CALLS, calls);
    free(named);
}

static void load(struct profile *profile, const char *path, struct load_options options)
{
    struct error error;
    profile_init(profile);
    if (!profile_load(profile, path, &options, &error))
        fail_msg("%s", error.message);
}

static void check_after_writing(const struct profile *profile, char **row, bool compressed)
{
    int descriptor = memfd_create("profile", 0);
    char *path = memory_format("/proc/self/fd/%d", descriptor);
    struct callgrind_options options = callgrind_options_for(profile);
    options.compress_positions = options.compress_strings = compressed;
    struct error error;
    assert_true(profile_save(profile, path, &options, &error));
    struct profile again;
    load(&again, path, (struct load_options){0});
    check_row(&again, row);
    assert_int_equal(again.warnings.count, 0);
    assert_int_equal(again.parts.count, profile->parts.count);
    assert_int_equal(again.costs.count, profile->costs.count);
    assert_int_equal(again.calls.count, profile->calls.count);
    profile_free(&again);
    free(path);
    close(descriptor);
}

static bool is_damaged(const char *name)
{
    static const char *const damaged[] = {"cl327-client-requests.out", "pyprof2calltree.out",
                                          "edge/id-undefined.out", "edge/summary-too-small.out",
                                          "edge/truncated.out"};
    for (size_t i = 0; i < COUNT_OF(damaged); i++)
        if (strcmp(name, damaged[i]) == 0)
            return true;
    return false;
}

static void every_expected_row_holds(void **state)
{
    (void)state;
    FILE *table = fopen(TESTS_DIR "/corpus/expected.tsv", "r");
    char line[1024];
    assert_non_null(fgets(line, sizeof line, table));
    int rows = 0;
    while (fgets(line, sizeof line, table)) {
        char *row[FIELDS];
        char *rest = line;
        for (int field = 0; field < FIELDS; field++)
            row[field] = strsep(&rest, "\t\n");
        if (strcmp(row[FILE_NAME], "gmon.out") == 0)
            continue; /* needs its program: tests/formats/test_gmon.py */
        char *path = memory_format(TESTS_DIR "/corpus/%s", row[FILE_NAME]);
        for (enum load_detail detail = LOAD_INSTRUCTIONS; detail <= LOAD_FUNCTIONS; detail++) {
            struct profile profile;
            load(&profile, path,
                 (struct load_options){.detail = detail, .sum_parts = detail == LOAD_FUNCTIONS});
            check_row(&profile, row);
            if (profile.warnings.count != is_damaged(row[FILE_NAME]))
                fail_msg("%s: %s", path,
                         profile.warnings.count ? profile_name(&profile, profile.warnings.items[0])
                                                : "no warning");
            check_after_writing(&profile, row, detail != LOAD_LINES);
            profile_free(&profile);
        }
        free(path);
        rows++;
    }
    fclose(table);
    assert_true(rows > 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_expected_row_holds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
