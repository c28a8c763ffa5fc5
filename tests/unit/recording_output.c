/* File names and closing lines, for orders of events that a real run seldom gives. */
#include "base/memory.h"
#include "output/output.h"
#include "report/text.h"
#include "report/text/summary.h"

#include <dirent.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

static char folder[32];
static struct record_options options;
static char text[8192];

static int is_visible(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* The sorted names in the folder, each followed by a blank. */
static const char *list_files(bool remove)
{
    struct dirent **entries;
    int count = scandir(".", &entries, is_visible, alphasort), length = 0;
    text[0] = '\0';
    for (int i = 0; i < count; i++) {
        length += snprintf(text + length, sizeof text - (size_t)length, "%s ", entries[i]->d_name);
        if (remove)
            unlink(entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return text;
}

static const char *contents(const char *name)
{
    FILE *file = fopen(name, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static int set_up(void **state)
{
    (void)state;
    options = (struct record_options){.output = "out",
                                      .log_file = "log",
                                      .verbosity = 1,
                                      .print_summary = summary_print,
                                      .write_text = text_write};
    strcpy(folder, "/tmp/finegrind-test-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int tear_down(void **state)
{
    (void)state;
    list_files(true);
    return rmdir(folder);
}

/* File times come from a clock that is a tick behind, or more on a busy machine. */
static void await_file_clock(void)
{
    struct timespec now, coarse;
    clock_gettime(CLOCK_REALTIME, &now);
    do {
        usleep(1000);
        clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    } while (coarse.tv_sec != now.tv_sec ? coarse.tv_sec < now.tv_sec
                                         : coarse.tv_nsec <= now.tv_nsec);
}

static struct recording_output *start(void)
{
    struct error error;
    struct recording_output *output = recording_output_open(&options, 1, &error);
    assert_non_null(output);
    recording_output_start(output, "program\0x", sizeof "program\0x");
    await_file_clock();
    return output;
}

static bool dump(struct recording_output *output, enum dump_cause cause, const cost_value *costs)
{
    assert_true(recording_output_begin(output, (struct dump_reason){.cause = cause, .text = "x"}));
    struct profile profile;
    recording_output_init_profile(output, &profile);
    struct profile_function function = {.name = profile_intern(&profile, "f")};
    struct profile_cost cost = {.function = profile_add_function(&profile, function),
                                .inlined = PROFILE_NONE};
    memcpy(profile_add_cost(&profile, cost), costs, profile.events.count * sizeof *costs);
    recording_output_write(output, &profile, 0);
    profile_free(&profile);
    return recording_output_end(output);
}

#define COST(...) ((const cost_value[]){__VA_ARGS__})

static void a_pid_that_equals_a_part_number_overwrites_nothing(void **state)
{
    (void)state;
    struct recording_output *parent = start(), *child = recording_output_for_child(parent, 2);
    assert_true(dump(child, DUMP_EXIT, COST(7)));
    assert_true(dump(parent, DUMP_TIMER, COST(1)));
    assert_true(dump(parent, DUMP_TIMER, COST(2)));
    assert_string_equal(list_files(false), "log out.1 out.2 out.2+2 ");
    assert_non_null(strstr(contents("out.2"), "totals: 7\n"));
    recording_output_free(parent);
    recording_output_free(child);
}

static void check_parts_across_an_exec(const char *files)
{
    struct recording_output *before = start();
    assert_true(dump(before, DUMP_CLIENT, COST(1)));
    assert_true(dump(before, DUMP_EXEC, COST(2)));
    struct recording_output *after = recording_output_for_exec(before);
    recording_output_free(before);
    recording_output_start(after, "next", sizeof "next");
    assert_true(dump(after, DUMP_CLIENT, COST(3)));
    assert_true(dump(after, DUMP_EXIT, COST(4)));
    recording_output_free(after);
    assert_string_equal(list_files(false), files);
    assert_non_null(strstr(contents("out.exec1"), "totals: 2\n"));
    assert_non_null(strstr(contents("out"), "totals: 4\n"));
}

static void parts_go_on_across_an_exec(void **state)
{
    (void)state;
    check_parts_across_an_exec("log out out.1 out.2 out.exec1 ");
}

static void combined_parts_stay_with_their_program(void **state)
{
    (void)state;
    options.combine_dumps = true;
    check_parts_across_an_exec("log out out.exec1 ");
    assert_non_null(strstr(contents("out.exec1"), "totals: 1\n"));
    assert_non_null(strstr(contents("out"), "totals: 3\n"));
}

static void half_a_part_is_taken_back(void **state)
{
    (void)state;
    options.combine_dumps = true;
    struct recording_output *output = start();
    assert_true(dump(output, DUMP_CLIENT, COST(1)));
    char *first = memory_copy_text(contents("out"));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){strlen(first) + 20, usual.rlim_max});
    bool written = dump(output, DUMP_EXIT, COST(2));
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(written);
    assert_string_equal(contents("out"), first);
    assert_non_null(strstr(contents("log"), "cannot write"));
    free(first);
    recording_output_free(output);
}

/* The figures and the table are from a run of Cachegrind 3.27.1. */
static void cachegrinds_table(void **state)
{
    (void)state;
    options.compat_mode = COMPAT_CACHEGRIND;
    options.settings.cache_sim = options.settings.branch_sim = true;
    struct recording_output *output = start();
    assert_true(dump(
        output, DUMP_EXIT,
        COST(529373, 133192, 52161, 2188, 3512, 880, 1898, 2278, 786, 89389, 8205, 3786, 470)));
    recording_output_free(output);
    assert_string_equal(strstr(contents("log"), "==1== I refs"),
                        "==1== I refs:        529,373\n"
                        "==1== I1  misses:      2,188\n"
                        "==1== LLi misses:      1,898\n"
                        "==1== I1  miss rate:    0.41%\n"
                        "==1== LLi miss rate:    0.36%\n"
                        "==1== \n"
                        "==1== D refs:        185,353  (133,192 rd   + 52,161 wr)\n"
                        "==1== D1  misses:      4,392  (  3,512 rd   +    880 wr)\n"
                        "==1== LLd misses:      3,064  (  2,278 rd   +    786 wr)\n"
                        "==1== D1  miss rate:     2.4% (    2.6%     +    1.7%  )\n"
                        "==1== LLd miss rate:     1.7% (    1.7%     +    1.5%  )\n"
                        "==1== \n"
                        "==1== LL refs:         6,580  (  5,700 rd   +    880 wr)\n"
                        "==1== LL misses:       4,962  (  4,176 rd   +    786 wr)\n"
                        "==1== LL miss rate:      0.7% (    0.6%     +    1.5%  )\n"
                        "==1== \n"
                        "==1== Branches:       93,175  ( 89,389 cond +  3,786 ind)\n"
                        "==1== Mispredicts:     8,675  (  8,205 cond +    470 ind)\n"
                        "==1== Mispred rate:      9.3% (    9.2%     +   12.4%   )\n");
    assert_non_null(strstr(contents("out"), "summary: 529373 2188 1898 133192 3512 2278 52161 880 "
                                            "786 89389 8205 3786 470\n"));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_pid_that_equals_a_part_number_overwrites_nothing),
        TEST(parts_go_on_across_an_exec),
        TEST(combined_parts_stay_with_their_program),
        TEST(half_a_part_is_taken_back),
        TEST(cachegrinds_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
