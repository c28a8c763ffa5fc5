/* Small inputs for the reader's rules, its errors and warnings, formulas and gmon.out. */
#include "../profile_check.h"
#include "formats/gmon/gmon.h"
#include "profile/formula.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define START "events: Ir\nfl=a.c\nfn=f\n"
#define EXTENDED "events: Ir\n#: finegrind 1\n"
#define MAX "9223372036854775807"

static struct profile profile;
static struct error error;

static bool load(const char *text)
{
    profile_free(&profile);
    profile_init(&profile);
    return load_bytes(&profile, text, strlen(text), (struct load_options){0}, &error);
}

static cost_value total(uint32_t event)
{
    cost_value sum = 0;
    for (size_t row = 0; row < profile.costs.count; row++)
        sum += profile_cost_values(&profile, row)[event];
    return sum;
}

static void assert_holds(const char *text, const char *wanted)
{
    if (!strstr(text, wanted))
        fail_msg("'%s' lacks '%s'", text, wanted);
}

static void errors_give_line_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "is empty"},
        {"events: Ir\rfn=f\r1 2\r", "CR alone"},
        {"<html>\n", ":1: text comes before any `events:`"},
        {"fn=f\n1 2\n", ":1: data comes before any `events:`"},
        {"cmd: x\nfn=f\n1 2\nevents: Ir\n", ":2: no `events:` line follows"},
        {"version: 2\n", ":1: expected version 1"},
        {"events:\n", ":1: expected the names of events"},
        {"events: Ir Ir\n", ":1: expected each event's name once"},
        {"positions: line instr\n", ":1: expected some of `instr bb line`"},
        {"pid: many\n", ":1: expected one number"},
        {"events: Ir\n1 2\n", ":2: costs come before any `fn=`"},
        {START "1 2x\n", ":4: expected a whole number, found '2x'"},
        {START "1 1.5\n", ":4: expected a whole number, found '1.5'"},
        {START "1 1,000\n", ":4: expected a whole number"},
        {START "1 2 3\n", ":4: expected no more counts"},
        {START "1x 2\n", ":4: expected a position"},
        {START "5 1\n-6 1\n", ":5: expected a line number"},
        {START "4294967296 1\n", ":4: expected a line number"},
        {START "1 9223372036854775808\n", ":4: expected a count that does not overflow"},
        {START "1 99999999999999999999999\n", ":4: expected a count that does not overflow"},
        {START "1 0x10000000000000000\n", ":4: expected a count that does not overflow"},
        {START "1 " MAX "\nfn=g\n2 1\n", ":6: the sum of Ir overflows"},
        {START "cfn=g\ncalls=1 1\n1 " MAX "\ncalls=1 1\n1 1\n", ":8: the sum of Ir overflows"},
        {START "1 1\ncfn=g\ncalls=1 1\n1 " MAX "\n", "sum of Ir over calls overflows"},
        {START "cfn=g\ncalls=" MAX " 1\n1 1\ncalls=1 1\n1 1\n", ":8: the sum of calls overflows"},
        {START "calls=1 1\n1 1\n", ":4: `calls=` comes before any `cfn=`"},
        {START "cfn=g\ncalls=x 1\n1 1\n", ":5: expected a count of calls"},
        {START "cfn=g\ncalls=1 1\nfn=g\n1 1\n", ":6: expected the cost of the call"},
        {START "jcnd=1/ 4\n", ":4: expected a count of jumps"},
        {START "fn=(12 g\n", ":4: expected an id"},
        {START "xy=1\n", ":4: 'xy=1' is not a line of the format"},
        {START "hello\n", ":4: 'hello' is not a line of the format"},
        {START "summary: lots\n", ":4: expected a total"},
        {"event: X = Ir / 2\n" START, ":1: 'Ir / 2' is not a formula"},
        {"event: X Y = Ir\n" START, ":1: expected one word"},
        {"event: X = Y\nevent: Y = X\n" START, "uses itself"},
        {"event: X = 2 Ir\n" START "1 " MAX "\n", "overflows"},
        {EXTENDED "#: in 1\n", ":3: expected the id of an earlier `#: frame`"},
        {EXTENDED "#: name 4000000000 x\n", ":3: expected the next id in order"},
        {EXTENDED "#: frame 1 1 0 0 0 0\n", ":3: expected the id of an earlier `#: frame`"},
        {EXTENDED "#: function 1 0 0 0\n#:> 1 1 0 0 1 1\n", ":4: expected the distance back"},
        {EXTENDED "#:> 0 0 0 0 1 1\n", ":3: expected the id of an earlier `#: function`"},
        {"gmon\1", "--exe=FILE"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (load(cases[i][0]))
            fail_msg("accepted: %s", cases[i][0]);
        assert_holds(error.message, "standard input");
        assert_holds(error.message, cases[i][1]);
    }
}

static void tolerated_input_sums_to_ten(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\xef\xbb\xbf"
         "events: Ir \r\n\r\n fn=f \r\n\t1\t10 \r\n\r\n",
         NULL},
        {"events: Ir\npositions: instr line\nfn=f\n0x10 1 10\n", NULL},
        {"positions: instr line\n" START "0x10 1 4\n" START "1 6\n", NULL},
        {"summary: 10\n" START "1-3 4\n5:6 6\n", NULL},
        {"cmd: sh -c a=1\n\nx=2\n5 6\nif x: y\n" START "1 10\n", NULL},
        {START "fn=(18446744073709551615) g\nfn=(18446744073709551615)\n1 10\n", NULL},
        {START "1 10\njcnd=4 1 9\nfn=g\n", NULL},
        {START "1 10\ncfn=g\ncalls=1 1\n\n# note\n1 99\n", NULL},
        {START "#: in 7\n1 10\n", NULL},
        {EXTENDED "#: later-keyword 1\nfn=f\n1 10\ntotals: 10\n", NULL},
        {"events: Ir\n#: finegrind 2\n#: in x\nfn=f\n1 10\n", "use a newer finegrind"},
        {"creator: callgrind-3.19.0\n" START "1 10\n2 3", "cut short"},
        {"creator: callgrind-3.19.0\n" START "1 10\n", "cut short"},
        {"creator: callgrind-3.19.0\n" START "1 10\ntotals: 10", NULL},
        {START "1 10\ncfn=(", "cut short"},
        {START "1 10\ntotals: 10\npart: 2\n", "cut short"},
        {START "1 10\ntotals: 11\n", "`totals:` gives 11 for Ir, but the costs sum to 10"},
        {START "1 10\nsummary: 90\n", "`summary:` gives 90"},
        {START "1 10\ncfn=g\ncalls=1 1\n1 18446744073709551610\n", "wrapped below zero"},
        {"host: a\n" START "1 10\n", "unknown header line 'host: a'"},
        {"event: X = Ir + Far\n" START "1 10\n", "unknown event"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!load(cases[i][0]))
            fail_msg("%s: %s", cases[i][0], error.message);
        assert_int_equal(total(0), 10);
        if (profile.warnings.count != (cases[i][1] != NULL))
            fail_msg("%zu warnings: %s", profile.warnings.count, cases[i][0]);
        if (cases[i][1])
            assert_holds(profile_name(&profile, profile.warnings.items[0]), cases[i][1]);
    }
}

static void targets_do_not_move_the_position(void **state)
{
    (void)state;
    profile_free(&profile);
    profile_init(&profile);
    assert_true(profile_load(&profile, TESTS_DIR "/corpus/edge/relative.out",
                             &(struct load_options){.detail = LOAD_LINES}, &error));
    const int lines[][2] = {{10, 1}, {11, 5}, {12, 4}, {20, 10}};
    for (size_t row = 0; row < COUNT_OF(lines); row++) {
        assert_int_equal(profile.costs.items[row].place.line, lines[row][0]);
        assert_int_equal(*profile_cost_values(&profile, row), lines[row][1]);
    }
    assert_int_equal(profile.calls.items[0].target.line, 100);
    struct profile_jump jump = profile.jumps.items[0];
    assert_true(jump.conditional && jump.executed == 4 && jump.taken == 1);
    assert_true(jump.place.line == 11 && jump.target.line == 20);
}

static void formulas_become_events(void **state)
{
    (void)state;
    assert_true(load("event: Two = 2 Ir\nevents: Ir I1mr D1mr cpu-clock\nfn=f\n1 100 3 4 1000\n"));
    static const struct {
        const char *text;
        cost_value value;
    } cases[] = {{"Ir", 100},
                 {"Two", 200},
                 {"L1m", 7},
                 {"CEst", 170},
                 {"Ir+10*I1mr", 130},
                 {"Ir - D1mr * 5", 80},
                 {"-Two+3 L1m", -179},
                 {"cpu-clock-Ir", 900},
                 {"Own = 0x10 Two", 3200},
                 {"Own", 3200},
                 {"2 (Ir - (I1mr + D1mr) * 10) - (Two)", -140}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t event = 0;
        assert_true(formula_select_event(&profile, cases[i].text, &event, &error));
        assert_int_equal(total(event), cases[i].value);
    }
    static const char *const refused[][2] = {{"Dw", "no event 'Dw'; choose from Ir I1mr"},
                                             {"Ir+Dw", "no event 'Dw'"},
                                             {"LLm", "no event 'LLm'"},
                                             {"Ir=Two", "already"},
                                             {"0.5*Ir", "not a formula"},
                                             {"Ir+", "not a formula"},
                                             {"(Ir", "not a formula"},
                                             {"()", "not a formula"},
                                             {"", "not a formula"},
                                             {MAX "*Ir", "overflows"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        uint32_t event = 0;
        assert_false(formula_select_event(&profile, refused[i][0], &event, &error));
        assert_holds(error.message, refused[i][1]);
    }
}

/* The corpus has this file's symbols but not its program. */
static void read_symbols(struct gmon_program *program)
{
    FILE *symbols = fopen(TESTS_DIR "/corpus/gmon.nm", "r");
    for (char line[200]; fgets(line, sizeof line, symbols);) {
        char *name = NULL;
        uint64_t start = strtoull(line, &name, 16);
        name += strlen(" T ");
        struct profile_function function = {profile_intern(&profile, strsep(&name, "\n")), 0, 0};
        if (program->functions.count)
            program->functions.items[program->functions.count - 1].end = start;
        VECTOR_PUSH(&program->functions,
                    (struct gmon_function){start, start, profile_add_function(&profile, function)});
    }
    fclose(symbols);
}

static void expect_function(const char *name, cost_value self, cost_value children, uint64_t calls)
{
    uint32_t function = profile_add_function(
        &profile, (struct profile_function){profile_intern(&profile, name), 0, 0});
    for (size_t row = 0; row < profile.costs.count; row++)
        if (profile.costs.items[row].function == function)
            self -= *profile_cost_values(&profile, row);
    for (size_t row = 0; row < profile.calls.count; row++) {
        if (profile.calls.items[row].caller == function)
            children -= *profile_call_values(&profile, row);
        if (profile.calls.items[row].callee == function)
            calls -= profile.calls.items[row].count;
    }
    if (self || children || calls)
        fail_msg("%s is off by %d, %d and %d", name, (int)self, (int)children, (int)calls);
}

static void gmon_time_goes_to_callers_by_their_calls(void **state)
{
    (void)state;
    profile_free(&profile);
    profile_init(&profile);
    struct input input;
    assert_true(input_open(&input, TESTS_DIR "/corpus/gmon.out", &error) && gmon_detect(&input));
    struct gmon_data data = {.name = "gmon.out"};
    assert_true(gmon_parse(&data, input.bytes.items, input.bytes.count, 8, &error));
    struct gmon_program program = {0};
    read_symbols(&program);
    struct load_options options = {0};
    struct loader loader = {.profile = &profile, .options = &options, .error = &error};
    assert_true(gmon_build(&loader, &data, &program));
    assert_int_equal(total(0), 23);
    /* leaf's 19 samples are shared 5 to 20, as 3.8 and 15.2. */
    expect_function("leaf", 19, 0, 25);
    expect_function("heavy", 4, 4, 5);
    expect_function("ping", 0, 15, 20);
    expect_function("pong", 0, 0, 15);
    expect_function("main", 0, 23, 0);
    VECTOR_FREE(&program.functions);
    gmon_data_free(&data);
    input_close(&input);
}

static void gmon_of_a_big_endian_32_bit_machine_parses(void **state)
{
    (void)state;
    static const char bytes[] = "gmon\0\0\0\1............"
                                "\0"
                                "\0\0\x10\0"
                                "\0\0\x10\x08"
                                "\0\0\0\2"
                                "\0\0\0\x64"
                                "seconds........s"
                                "\0\0\1\2"
                                "\1"
                                "\0\0\x10\0"
                                "\0\0\x10\4"
                                "\0\0\0\7";
    for (size_t missing = 0; missing < 2; missing++) {
        struct gmon_data data = {.name = "gmon.out"};
        assert_true(gmon_parse(&data, bytes, sizeof bytes - 1 - missing, 4, &error));
        struct gmon_bin bin = data.bins.items[0];
        assert_true(bin.start == 0x1004 && bin.end == 0x1008 && bin.samples == 258);
        assert_true(missing ? data.cut && !data.arcs.count : data.arcs.items[0].count == 7);
        gmon_data_free(&data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_give_line_and_cause),
        cmocka_unit_test(tolerated_input_sums_to_ten),
        cmocka_unit_test(targets_do_not_move_the_position),
        cmocka_unit_test(formulas_become_events),
        cmocka_unit_test(gmon_time_goes_to_callers_by_their_calls),
        cmocka_unit_test(gmon_of_a_big_endian_32_bit_machine_parses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
