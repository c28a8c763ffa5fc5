/* Seeded random profiles keep every count through writing, reading, summing and selecting. */
#include "../profile_check.h"
#include "formats/sink.h"
#include "profile/select.h"
#include "profile/stack_limits.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEEDS = 120
};

static uint64_t state;

static uint64_t random_bits(void)
{
    return hash_mix(hash_mix(0, ++state), 1);
}

static uint32_t below(size_t limit)
{
    return (uint32_t)(random_bits() % limit);
}

static uint32_t random_name(struct profile *profile)
{
    static const char *const names[] = {"???",        "main",
                                        "f'2",        "(below main)",
                                        "(12) x",     "(7)x",
                                        "a=b # c: d", "caf\xe9",
                                        "#: in 1",    "fn=x",
                                        "+5",         "*",
                                        "totals: 3",  "std::map<int, int>::at(int const&)",
                                        "./a/../b.c", "\x1b[2J"};
    return profile_intern(profile, names[below(COUNT_OF(names))]);
}

static struct profile_place random_place(struct profile *profile)
{
    static const uint64_t bases[] = {0, 0x401000, UINT64_MAX - 255};
    return (struct profile_place){bases[below(3)] + below(256), random_name(profile),
                                  below(20) ? below(150) : UINT32_MAX - below(3)};
}

static uint32_t random_frame(const struct profile *profile)
{
    return profile->inlines.count && below(2) ? below(profile->inlines.count) : PROFILE_NONE;
}

static void fill_values(const struct profile *profile, cost_value *values)
{
    for (size_t i = 0; i < profile->events.count; i++)
        values[i] = below(3) ? (cost_value)(random_bits() >> (11 + below(53))) - below(3) : 0;
}

static void add_tables(struct profile *profile)
{
    static const char *const events[] = {"Ir", "Time_(10ns)", "cpu-clock", "Dw"};
    for (uint32_t i = 1 + below(4); i > 0; i--)
        profile_add_event(profile, events[below(COUNT_OF(events))]);
    for (uint32_t i = below(4); i > 0; i--) {
        uint32_t path = random_name(profile);
        uint32_t index = profile_add_object(profile, path);
        if (index)
            profile->objects.items[index] =
                (struct profile_object){path, profile_intern(profile, "00ff17"), 62, 0x7f00000000};
    }
    for (uint32_t i = 1 + below(12); i > 0; i--)
        profile_add_function(profile,
                             (struct profile_function){random_name(profile), random_name(profile),
                                                       below(profile->objects.count)});
    for (uint32_t i = below(8); i > 0; i--)
        profile_add_inline(profile, (struct profile_inline){
                                        random_name(profile), random_name(profile),
                                        random_name(profile), below(99), random_frame(profile)});
    for (uint32_t i = 0, parts = 1 + below(3); i < parts; i++) {
        VECTOR_PUSH(&profile->parts, (struct profile_part){
                                         i + 1, below(3), below(2),
                                         profile_intern(profile, "./a b"), random_name(profile),
                                         i % 2 ? random_name(profile) : 0, i % 2, PROFILE_UNKNOWN});
        VECTOR_PUSH(&profile->settings,
                    (struct profile_note){profile_intern(profile, "cpu"), random_name(profile), i});
    }
}

/* Each cost also goes to a new stack node, so that both sum alike. */
static void add_cost_and_node(struct profile *profile, uint32_t part)
{
    size_t functions = profile->functions.count;
    cost_value *values =
        profile_add_cost(profile, (struct profile_cost){random_place(profile), below(functions),
                                                        part, random_frame(profile)});
    fill_values(profile, values);
    uint32_t parent = profile->stacks.count ? below(profile->stacks.count) : PROFILE_NONE;
    if (parent != PROFILE_NONE && profile->stacks.items[parent].part != part)
        parent = PROFILE_NONE;
    struct profile_stack node = {random_bits() >> below(64), below(9), parent,
                                 below(functions),           part,     random_frame(profile)};
    memcpy(profile_add_stack(profile, node), values, profile->events.count * sizeof *values);
    for (uint64_t splits = below(3); splits > 0; splits--) {
        struct profile_split split = {(uint32_t)profile->stacks.count - 1, random_frame(profile)};
        fill_values(profile, profile_add_split(profile, split));
    }
}

static void add_call_and_jump(struct profile *profile, uint32_t part)
{
    size_t functions = profile->functions.count;
    struct profile_call call = {random_place(profile), random_place(profile), below(1000),
                                below(functions),      below(functions),      part,
                                random_frame(profile)};
    call.target.file = profile->functions.items[call.callee].file;
    fill_values(profile, profile_add_call(profile, call));
    struct profile_jump jump = {
        random_place(profile), random_place(profile), 50 + below(50), 0,
        below(functions),      below(functions),      part,           below(2)};
    jump.taken = jump.conditional ? below(50) : jump.executed;
    VECTOR_PUSH(&profile->jumps, jump);
}

static void make_profile(struct profile *profile, uint64_t seed)
{
    state = seed << 32;
    profile_init(profile);
    profile->has_addresses = profile->has_lines = profile->has_call_graph = true;
    profile->stacks_merged = below(2);
    profile->inlines_folded = below(2);
    add_tables(profile);
    for (uint32_t i = below(60); i > 0; i--)
        (below(3) ? add_cost_and_node : add_call_and_jump)(profile, below(profile->parts.count));
}

static void load_into(struct profile *loaded, const struct profile *written,
                      struct callgrind_options layout, struct load_options options)
{
    char *text = write_text(written, layout);
    struct error error;
    if (!load_bytes(loaded, text, strlen(text), options, &error))
        fail_msg("seed %d: %s", (int)(state >> 32), error.message);
    free(text);
}

static void writing_and_reading_loses_nothing(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile made, loaded;
        make_profile(&made, seed);
        made.sampled = seed % 5 == 0;
        struct callgrind_options layout = callgrind_options_for(&made);
        layout.compress_strings = seed & 1;
        layout.compress_positions = seed & 2;
        profile_init(&loaded);
        load_into(&loaded, &made, layout, (struct load_options){0});
        assert_int_equal(fingerprint(&loaded, true), fingerprint(&made, true));
        stack_limits_warn(&made);
        assert_int_equal(loaded.warnings.count, made.warnings.count);
        assert_int_equal(loaded.sampled, made.sampled);
        assert_int_equal(loaded.stacks_merged, made.stacks_merged);
        assert_int_equal(loaded.inlines_folded, made.inlines_folded);
        assert_int_equal(loaded.parts.count, made.parts.count);
        for (size_t i = 0; i < made.parts.count; i++) {
            assert_int_equal(loaded.parts.items[i].thread, made.parts.items[i].thread);
            assert_string_equal(profile_name(&loaded, loaded.parts.items[i].trigger),
                                profile_name(&made, made.parts.items[i].trigger));
            assert_string_equal(profile_name(&loaded, loaded.settings.items[i].value),
                                profile_name(&made, made.settings.items[i].value));
        }
        profile_free(&made);
        profile_free(&loaded);
    }
}

/* Returns the number of rows. */
static size_t check_sum(const char *const *paths, size_t count, uint64_t expected)
{
    struct profile sum;
    struct error error;
    profile_init(&sum);
    if (!profile_load_files(&sum, paths, count, &(struct load_options){.sum_parts = true}, &error))
        fail_msg("%s", error.message);
    assert_int_equal(fingerprint(&sum, false), expected);
    assert_int_equal(sum.parts.count, 1);
    size_t rows = sum.costs.count + sum.calls.count + sum.stacks.count;
    profile_free(&sum);
    return rows;
}

/* The files differ in their events, and the first comes twice. */
static void loading_several_files_adds_them(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        FILE *files[2];
        char names[2][32];
        uint64_t prints[2];
        for (size_t i = 0; i < 2; i++) {
            struct profile made;
            make_profile(&made, seed + i);
            struct callgrind_options layout = callgrind_options_for(&made);
            files[i] = fdopen(memfd_create("profile", 0), "w");
            callgrind_write(&made, &layout, files[i]);
            fflush(files[i]);
            snprintf(names[i], sizeof names[i], "/proc/self/fd/%d", fileno(files[i]));
            prints[i] = fingerprint(&made, false);
            profile_free(&made);
        }
        const char *paths[] = {names[0], names[1], names[0]};
        assert_int_equal(check_sum(paths, 3, 2 * prints[0] + prints[1]),
                         check_sum(paths, 2, prints[0] + prints[1]));
        fclose(files[0]);
        fclose(files[1]);
    }
}

static void parts_written_one_by_one_read_as_the_whole(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile whole, loaded;
        make_profile(&whole, seed);
        char *text = NULL;
        size_t length = 0;
        FILE *stream = open_memstream(&text, &length);
        for (size_t i = 0; i < whole.parts.count; i++) {
            struct profile part;
            make_profile(&part, seed);
            profile_keep_parts(&part, (bool[]){i == 0, i == 1, i == 2});
            struct callgrind_options layout = callgrind_options_for(&part);
            layout.continues = i > 0;
            callgrind_write(&part, &layout, stream);
            profile_free(&part);
        }
        fclose(stream);
        struct error error;
        profile_init(&loaded);
        assert_true(load_bytes(&loaded, text, length, (struct load_options){0}, &error));
        assert_int_equal(fingerprint(&loaded, true), fingerprint(&whole, true));
        free(text);
        profile_free(&whole);
        profile_free(&loaded);
    }
}

static void a_file_cut_anywhere_is_never_taken_for_whole(void **unused)
{
    (void)unused;
    struct profile made;
    profile_init(&made);
    for (uint64_t seed = 0; made.parts.count != 1 || made.stacks.count < 8 || made.calls.count < 3;
         seed++) {
        profile_free(&made);
        make_profile(&made, seed);
    }
    char *text = write_text(&made, callgrind_options_for(&made));
    size_t body = (size_t)(strstr(text, "summary:") - text);
    size_t totals = (size_t)(strstr(text, "\ntotals:") - text);
    for (size_t length = 0; length < strlen(text); length++) {
        struct profile loaded;
        struct error error;
        profile_init(&loaded);
        bool read = load_bytes(&loaded, text, length, (struct load_options){0}, &error);
        assert_true(read || length < body);
        if (read && !loaded.warnings.count)
            assert_true(length > totals && fingerprint(&loaded, true) == fingerprint(&made, true));
        assert_true(loaded.stacks.count == 0 || loaded.stacks.count == made.stacks.count);
        profile_free(&loaded);
    }
    free(text);
    profile_free(&made);
}

static void numbers_are_spelled_as_printf_does(void **unused)
{
    (void)unused;
    struct sink *sink = sink_open(stdout);
    for (uint64_t i = 0, power = 1; i < 100000; i++, power = i % 20 ? power * 10 : 1) {
        const uint64_t numbers[] = {i, power, power - 1, ~i, random_bits() >> below(64)};
        for (size_t k = 0; k < COUNT_OF(numbers); k++) {
            char expected[64];
            size_t length =
                (size_t)sprintf(expected, "%" PRIx64 " %" PRIu64, numbers[k], numbers[k]);
            sink_hexadecimal(sink, numbers[k]);
            sink_field(sink, numbers[k]);
            assert_int_equal(sink->used, length);
            assert_memory_equal(sink->bytes, expected, length);
            sink->used = 0;
        }
    }
    sink_close(sink);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_spelled_as_printf_does),
        cmocka_unit_test(writing_and_reading_loses_nothing),
        cmocka_unit_test(loading_several_files_adds_them),
        cmocka_unit_test(parts_written_one_by_one_read_as_the_whole),
        cmocka_unit_test(a_file_cut_anywhere_is_never_taken_for_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
