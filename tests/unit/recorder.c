/* The recorder, driven by a pretend collector. */
#include "base/memory.h"
#include "base/wildcard.h"
#include "formats/load.h"
#include "launch/start_recorder.h"
#include "process/control_channel.h"
#include "protocol/stop_request.h"
#include "recorder/counts.h"
#include "recorder/path_table.h"

#include "pretend_collector.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[64];
static struct profile profile;

static int set_up(void **state)
{
    (void)state;
    static char *command[] = {"pretend", NULL};
    options = (struct record_options){
        .settings = {.collect_at_start = true,
                     .default_rule.recursion_levels = 2,
                     .stack_node_limit = 100},
        .command = command,
        .output = "out",
        .log_fd = STDERR_FILENO,
        .dump_line = true,
        .dump_instr = true,
        .demangle = true,
        .instrument_at_start = true,
    };
    profile_init(&profile);
    strcpy(folder, "/tmp/finegrind-recorder-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    profile_free(&profile);
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Runs a collector, and waits until it and all its recorders are gone. Returns its status. */
static int record(void (*collect)(void))
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t collector = fork();
    if (collector == 0) {
        struct error error;
        alarm(180);
        int segment = launch_recorder(&options, "collector", &error);
        REQUIRE(segment >= 0 && waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
        begin(segment);
        collect();
        _exit((int)ask(REQUEST_EXIT, 0, 0, 0));
    }
    int status;
    assert_int_equal(waitpid(collector, &status, 0), collector);
    while (wait(NULL) > 0)
        continue;
    return status;
}

static void load(const char *path)
{
    struct error error;
    profile_free(&profile);
    profile_init(&profile);
    if (!profile_load_files(&profile, &path, 1, &(struct load_options){0}, &error))
        fail_msg("%s", error.message);
}

static void record_and_load(void (*collect)(void))
{
    assert_int_equal(record(collect), 0);
    load("out");
}

static bool is_named(uint32_t function, const char *name)
{
    return strcmp(profile_name(&profile, profile.functions.items[function].name), name) == 0;
}

/* An address of 0 stands for all. */
static cost_value cost_at(const char *function, uint64_t address, const char *event)
{
    cost_value sum = 0;
    for (size_t row = 0; row < profile.costs.count; row++) {
        struct profile_cost cost = profile.costs.items[row];
        uint32_t object = profile.functions.items[cost.function].object;
        if (is_named(cost.function, function) &&
            (!address || cost.place.address + profile.objects.items[object].load_bias == address))
            sum += profile_cost_values(&profile, row)[profile_find_event(&profile, event)];
    }
    return sum;
}

static cost_value self_in(const char *path, const char *function)
{
    load(path);
    return cost_at(function, 0, "Ir");
}

static void assert_call(const char *caller, const char *callee, uint64_t count, cost_value cost)
{
    for (size_t row = 0; row < profile.calls.count; row++) {
        struct profile_call call = profile.calls.items[row];
        if (is_named(call.caller, caller) && is_named(call.callee, callee)) {
            assert_int_equal(call.count, count);
            assert_int_equal(profile_call_values(&profile, row)[0], cost);
            return;
        }
    }
    fail_msg("%s does not call %s", caller, callee);
}

static uint32_t assert_node(uint32_t parent, const char *function, cost_value self)
{
    for (uint32_t node = 0; node < profile.stacks.count; node++) {
        if (profile.stacks.items[node].parent == parent &&
            is_named(profile.stacks.items[node].function, function)) {
            assert_int_equal(profile_stack_values(&profile, node)[0], self);
            return node;
        }
    }
    fail_msg("no node for %s", function);
    return 0;
}

static void collect_overlapping_blocks(void)
{
    struct recording_node *node = add_root(ADDRESS(alpha), 1);
    uint32_t block = add_block(node, ADDRESS(alpha), 4);
    add_exit(
        node,
        (struct recording_exit){ADDRESS(alpha) + 12, block, .instructions = 2, .kind = EXIT_BRANCH},
        3);
    add_exit(node,
             (struct recording_exit){.block = block, .instructions = 4, .stub_instructions = 1},
             10);
    add_exit(node, (struct recording_exit){.block = block, .instructions = 3, .kind = EXIT_ROUNDS},
             500);
    run_block(add_root(ADDRESS(alpha), 1), ADDRESS(alpha) + 4, 2, 100);
    run_block(node, ADDRESS(alpha) + 5, 1, 7); /* as after a jump over a prefix */
    run_block(add_root(ADDRESS(alpha), 5), ADDRESS(alpha), 1, 9);
    struct recording_node *idle = add_root(ADDRESS(beta), 1);
    context_of(idle)->collecting = false;
    run_block(idle, ADDRESS(beta), 1, 1000);
}

static void overlapping_blocks_make_one_row_each(void **state)
{
    (void)state;
    options.collect_jumps = options.settings.jumps = true;
    record_and_load(collect_overlapping_blocks);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha), "Ir"), 13);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 4, "Ir"), 113);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 5, "Ir"), 7);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 8, "Ir"), 610);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 12, "Ir"), 20);
    assert_int_equal(cost_at("alpha'2", 0, "Ir"), 9);
    assert_int_equal(profile.costs.count, 6);
    assert_int_equal(profile.jumps.count, 1);
    assert_int_equal(profile.jumps.items[0].taken, 3);
    assert_int_equal(profile.jumps.items[0].executed, 113);
}

static void collect_sites(void)
{
    struct recording_node *node = add_root(ADDRESS(alpha), 1);
    uint32_t block = add_block(node, ADDRESS(alpha), 2);
    add_site(node, SITE_FETCH, 0, 2, 1);
    add_site(node, SITE_CONDITIONAL, 0, 4, 0);
    add_site(node, SITE_READ, 1, 5, 3);
    add_site(node, SITE_READ, 1, 1, 0);
    add_site(node, SITE_READ_DISABLED, 1, 6, 0);
    add_exit(node, (struct recording_exit){.block = block, .instructions = 1, .sites = 2}, 100);
    add_exit(node, (struct recording_exit){.block = block, .instructions = 2, .sites = 5}, 10);
}

static void sites_give_their_events(void **state)
{
    (void)state;
    options.settings.cache_sim = options.settings.branch_sim = true;
    options.settings.i1 = options.settings.d1 = options.settings.ll =
        (struct cache_geometry){32768, 8, 64};
    record_and_load(collect_sites);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha), "I1mr"), 2);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha), "ILmr"), 1);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha), "Bc"), 110);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha), "Bcm"), 4);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 4, "Dr"), 14);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 4, "D1mr"), 6);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 4, "DLmr"), 3);
}

static void miss_on_an_uncounted_way(void)
{
    struct recording_node *node = add_root(ADDRESS(alpha), 1);
    uint32_t block = add_block(node, ADDRESS(alpha), 2);
    add_site(node, SITE_FETCH, 0, 2, 1);
    add_implied_exit(node, (struct recording_exit){.block = block, .instructions = 2, .sites = 1});
    run_block(node, ADDRESS(alpha) + 2UL * INSTRUCTION_BYTES, 3, 1);
}

static void a_miss_is_kept_though_its_block_counts_in_the_next_part(void **state)
{
    (void)state;
    options.settings.cache_sim = true;
    options.settings.i1 = options.settings.d1 = options.settings.ll =
        (struct cache_geometry){32768, 8, 64};
    record_and_load(miss_on_an_uncounted_way);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha), "Ir"), 0);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha), "I1mr"), 2);
}

static void collect_through_skipped(void)
{
    struct recording_node *host = add_root(ADDRESS(alpha), 1);
    struct recording_node *skipped = call(host, ADDRESS(alpha) + 8, ADDRESS(beta), 2);
    struct recording_node *callee = call(skipped, ADDRESS(beta) + 8, ADDRESS(omega), 3);
    context_of(skipped)->host = context_of(callee)->callers = host->context;
    context_of(skipped)->host_object = own_object;
    context_of(skipped)->host_address = ADDRESS(alpha) + 8;
    run_block(skipped, ADDRESS(beta), 3, 2);
    run_block(callee, ADDRESS(omega), 5, 2);
}

static void skipped_code_is_paid_by_its_host(void **state)
{
    (void)state;
    record_and_load(collect_through_skipped);
    assert_int_equal(cost_at("alpha", ADDRESS(alpha) + 8, "Ir"), 6);
    assert_int_equal(cost_at("beta", 0, "Ir"), 0);
    assert_int_equal(profile.calls.count, 1);
    assert_call("alpha", "omega'alpha", 3, 10);
}

static void collect_until_killed(void)
{
    struct recording_node *outer = add_root(ADDRESS(alpha), 1);
    run_block(outer, ADDRESS(alpha), 5, 1);
    run_block(call(outer, ADDRESS(alpha), ADDRESS(beta), 1), ADDRESS(beta), 2, 10);
    struct recording_node *handler = add_root(ADDRESS(omega), 1);
    run_block(call(handler, ADDRESS(omega), ADDRESS(alpha), 1), ADDRESS(alpha), 5, 8);
    area->head->state = AREA_RUNNING;
    raise(SIGKILL);
}

static void a_kill_loses_no_call(void **state)
{
    (void)state;
    assert_int_equal(record(collect_until_killed), SIGKILL);
    load("out");
    assert_call("alpha", "beta", 1, 20);
    assert_call("omega", "alpha", 1, 40);
}

static void collect_tree(void)
{
    struct recording_node *root = add_root(ADDRESS(alpha), 1);
    uint32_t context = add_context(add_function(ADDRESS(beta)), 1);
    struct recording_node *first = add_calls(root, ADDRESS(alpha), context, 1, NULL);
    struct recording_node *second = add_calls(root, ADDRESS(alpha) + 4, context, 1, NULL);
    struct recording_node *inner = call(first, ADDRESS(beta), ADDRESS(omega), 1);
    add_calls(inner, ADDRESS(omega), inner->context, 6, inner);
    run_block(root, ADDRESS(alpha), 1, 58);
    node_slots(second)[run_block(first, ADDRESS(beta), 1, 30)].count = 7;
    run_block(inner, ADDRESS(omega), 1, 5);
}

static void calls_from_two_sites_share_a_stack(void **state)
{
    (void)state;
    options.settings.stacks = true;
    record_and_load(collect_tree);
    uint32_t merged = assert_node(assert_node(PROFILE_NONE, "alpha", 58), "beta", 37);
    assert_int_equal(profile.stacks.items[merged].count, 2);
    assert_int_equal(profile.stacks.items[assert_node(merged, "omega", 5)].count, 7);
    assert_int_equal(profile.stacks.count, 3);
    assert_false(profile.stacks_merged);
}

static void collect_in_parts(void)
{
    struct recording_node *a = add_root(ADDRESS(alpha), 1);
    uint32_t slot = run_block(a, ADDRESS(alpha), 1, 1000);
    ask(REQUEST_ZERO, 0, 0, 0);
    node_slots(a)[slot].count = 3;
    ask(REQUEST_DUMP, 0, TRIGGER_CLIENT, 0);
    node_slots(a)[slot].count = 5;
    ask(REQUEST_RECYCLE, 0, 0, 0);
    shared->count.blocks = shared->count.exits = 1;
    shared->count.lengths = 0;
    run_block(call(a, ADDRESS(alpha), ADDRESS(beta), 1), ADDRESS(beta), 1, 7);
    run_block(a, ADDRESS(alpha), 1, 6);
}

static void each_part_has_the_cost_since_the_last(void **state)
{
    (void)state;
    assert_int_equal(record(collect_in_parts), 0);
    assert_int_equal(self_in("out.1", "alpha"), 3);
    assert_int_equal(profile.calls.count, 0);
    assert_int_equal(self_in("out", "alpha"), 11);
    assert_call("alpha", "beta", 1, 7);
}

static void collect_in_threads(void)
{
    struct recording_node *node = add_root(ADDRESS(alpha), 1);
    uint32_t slot = run_block(node, ADDRESS(alpha), 1, 1);
    add_area(2);
    node = add_node(NULL, 0, node->context);
    node_slots(node)[slot].count = 20;
    ask(REQUEST_RELEASE, 1, 0, 0);
    area->head->thread = 3;
    node_slots(node)[slot].count = 300;
}

static void threads_are_summed(void **state)
{
    (void)state;
    assert_int_equal(record(collect_in_threads), 0);
    assert_int_equal(self_in("out", "alpha"), 321);
}

static void threads_are_kept_apart(void **state)
{
    (void)state;
    options.settings.separate_threads = true;
    assert_int_equal(record(collect_in_threads), 0);
    assert_int_equal(self_in("out-01", "alpha"), 1);
    assert_int_equal(self_in("out-02", "alpha"), 20);
    assert_int_equal(self_in("out-03", "alpha"), 300);
}

/* The child counts 20 more, and its file becomes "child". */
static void collect_and_fork(void)
{
    run_block(add_root(ADDRESS(alpha), 1), ADDRESS(alpha), 1, 1);
    struct session copy;
    struct error error;
    REQUIRE(session_create(&copy, &session.settings, 0, "", &error));
    copy.shared->instrumenting = true;
    int area_segment = attach_area(&copy, 0, 1);
    copy.shared->lock = 1;
    pid_t child = fork();
    if (child == 0) {
        while (copy.shared->lock)
            usleep(100);
        session = copy;
        shared = copy.shared;
        area = session_area(&session, 0);
        shared->pid = area->head->pid = (uint32_t)getpid();
        run_block(add_root(ADDRESS(alpha), 1), ADDRESS(alpha), 1, 20);
        _exit((int)ask(REQUEST_EXIT, 0, 0, 0));
    }
    ask(REQUEST_FORK, (uint64_t)child, (uint64_t)copy.segment.id, (uint64_t)area_segment);
    copy.shared->lock = 0;
    REQUIRE(waitpid(child, NULL, 0) == child);
    REQUIRE(rename(memory_format("out.%d", child), "child") == 0);
    ask(REQUEST_EXIT, 0, 0, 0);
    _exit(rename(memory_format("out.%d", getpid()), "out") != 0);
}

static void a_child_starts_from_zero(void **state)
{
    (void)state;
    options.output = "out.%p";
    assert_int_equal(record(collect_and_fork), 0);
    assert_int_equal(self_in("out", "alpha"), 1);
    assert_int_equal(self_in("child", "alpha"), 20);
}

static void a_child_inherits_as_in_valgrind(void **state)
{
    (void)state;
    options.output = "out.%p";
    options.compat_mode = COMPAT_CALLGRIND;
    options.settings.like_valgrind = true;
    assert_int_equal(record(collect_and_fork), 0);
    assert_int_equal(self_in("out", "alpha"), 1);
    assert_int_equal(self_in("child", "alpha"), 21);
}

static void collect_and_exec(void)
{
    struct recording_node *node = add_root(ADDRESS(alpha), 1);
    uint32_t slot = run_block(node, ADDRESS(alpha), 1, 1);
    int64_t segment = ask_with(REQUEST_EXEC, 0, true, 0, "/missing");
    ask(REQUEST_EXEC_FAILED, 0, (uint64_t)segment, 0);
    node_slots(node)[slot].count = 20;
    segment = ask_with(REQUEST_EXEC, 0, true, 0, "/next");
    session_detach(&session);
    begin((int)segment);
    run_block(add_root(ADDRESS(beta), 1), ADDRESS(beta), 1, 300);
}

static void an_exec_loses_nothing(void **state)
{
    (void)state;
    options.trace_children = true;
    assert_int_equal(record(collect_and_exec), 0);
    assert_int_equal(self_in("out.exec1", "alpha"), 1);
    assert_int_equal(self_in("out.exec2", "alpha"), 20);
    assert_int_equal(self_in("out", "beta"), 300);
    assert_int_equal(profile.costs.count, 1);
}

static void stop_when_asked(int signal)
{
    (void)signal;
    uint32_t poked = AREA_ASKED_TO_STOP;
    while (!atomic_compare_exchange_strong(&area->head->state, &poked, AREA_OUTSIDE) &&
           poked != AREA_OUTSIDE)
        poked = AREA_ASKED_TO_STOP;
}

static void collect_and_steer(void)
{
    struct error error;
    run_block(add_root(ADDRESS(alpha), 1), ADDRESS(alpha), 2, 21);
    char *status = control_send(getpid(), CONTROL_STATUS, NULL, &error);
    REQUIRE(status && strstr(status, "instructions: 42\n"));
    signal(STOP_REQUEST_SIGNAL, stop_when_asked);
    area->head->tid = (uint32_t)gettid();
    area->head->state = AREA_RUNNING;
    REQUIRE(control_send(getpid(), CONTROL_DUMP, "now", &error));
    REQUIRE(area->head->state == AREA_OUTSIDE);
    REQUIRE(control_send(getpid(), CONTROL_OFF, NULL, &error) && !shared->instrumenting);
    control_send(getpid(), CONTROL_KILL, NULL, &error);
}

static void control_stops_running_threads(void **state)
{
    (void)state;
    assert_int_equal(record(collect_and_steer), SIGKILL);
    assert_int_equal(self_in("out.1", "alpha"), 42);
    assert_int_equal(self_in("out", "alpha"), 0);
}

static void scribble(void *memory, size_t bytes)
{
    static unsigned seed = 1;
    /* Mostly small numbers, which pass for indices. */
    for (uint32_t *word = memory; bytes >= sizeof *word; bytes -= sizeof *word)
        *word++ = (uint32_t)rand_r(&seed) % (rand_r(&seed) % 8 ? 300 : RAND_MAX);
}

static void collect_nonsense(void)
{
    enum {
        BYTES = 1 << 14
    };
    shared->count = (struct recording_counts){2, 0, 200, 200, 200, 200, 200, 9000, 200, 500};
    void *tables[] = {shared->functions, shared->contexts, shared->arcs, shared->blocks,
                      shared->exits,     shared->lengths,  shared->sites};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        scribble(tables[i], BYTES);
    const struct recording_settings *settings = &session.settings;
    scribble(area_at(area, settings->area.nodes[0]), BYTES);
    scribble(area_at(area, settings->area.bookings[0]), BYTES);
    area->head->arenas[0] =
        (struct recording_arena){.node_units = UINT32_MAX, .booking_count = 500};
}

static void a_scribbled_session_still_ends_in_a_file(void **state)
{
    (void)state;
    options.collect_jumps = options.settings.jumps = options.settings.stacks =
        options.settings.branch_sim = true;
    assert_int_equal(record(collect_nonsense), 0);
    assert_int_equal(access("out", R_OK), 0);
}

static void patterns_match_whole_names(void **state)
{
    (void)state;
    assert_true(wildcard_match("*::wrapper::*", "a::b::wrapper::c"));
    assert_true(wildcard_match("operator[](?nt)", "operator[](int)"));
    assert_true(wildcard_match("a*b*", "aab"));
    assert_false(wildcard_match("main", "main2"));
    assert_false(wildcard_match("a?", "a"));
}

/* A block of 2 instructions leads to one of 3, which returns. Another of 5 joins that. */
static void stop_after_joining(void)
{
    struct recording_node *node = add_root(ADDRESS(alpha), 1);
    uint32_t first = add_block(node, ADDRESS(alpha), 2);
    uint32_t last = add_block(node, ADDRESS(alpha) + 2UL * INSTRUCTION_BYTES, 3);
    uint32_t other = add_block(node, ADDRESS(alpha) + 5UL * INSTRUCTION_BYTES, 5);
    uint32_t way =
        add_implied_exit(node, (struct recording_exit){.block = first, .instructions = 2});
    uint32_t leaving = add_exit(
        node, (struct recording_exit){.block = last, .instructions = 3, .follows = way}, 6);
    add_exit(node, (struct recording_exit){.block = other, .instructions = 5, .joins = way}, 7);
    ask(REQUEST_DUMP, 0, TRIGGER_CLIENT, 0);
    ask(REQUEST_DUMP, 0, TRIGGER_CLIENT, 0);
    node_slots(node)[leaving].count = 1 + 10;
}

static void a_part_may_end_between_joining_a_block_and_leaving_it(void **state)
{
    (void)state;
    options.settings.stacks = true;
    assert_int_equal(record(stop_after_joining), 0);
    assert_int_equal(self_in("out.1", "alpha"), 6 * 3 + 7 * 5);
    assert_int_equal(profile_stack_values(&profile, 0)[0], 6 * 3 + 7 * 5);
    assert_int_equal(self_in("out.2", "alpha"), 0);
    assert_int_equal(self_in("out", "alpha"), 10 * 2 + 11 * 3);
    assert_int_equal(profile_stack_values(&profile, 0)[0], 10 * 2 + 11 * 3);
}

static void paths_past_a_small_limit_are_merged_only_as_they_double(void **state)
{
    (void)state;
    enum {
        LIMIT = 10,
        COSTLY = 100,
        CHEAP = 1000
    };
    struct path_table paths = {0};
    path_table_begin(&paths, 1);
    uint32_t root = path_table_child(&paths, 0, 1, 0, 0);
    unsigned mergings = 0;
    for (uint32_t function = 1; function <= COSTLY + CHEAP; function++) {
        uint32_t path = path_table_child(&paths, root, function, 0, 0);
        *path_table_self(&paths, path) = function <= COSTLY ? 1000000 : 1;
        if (function < COSTLY)
            continue;
        const struct path *before = paths.all.items;
        path_table_prune(&paths, LIMIT, false);
        mergings += paths.all.items != before;
    }
    assert_in_range(mergings, 1, 1 + CHEAP / COSTLY);
    path_table_prune(&paths, LIMIT, true);
    /* With path 0, the root and its merged child. */
    assert_int_equal(paths.all.count, COSTLY + 3);
    path_table_free(&paths);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(overlapping_blocks_make_one_row_each),
        TEST(sites_give_their_events),
        TEST(a_miss_is_kept_though_its_block_counts_in_the_next_part),
        TEST(skipped_code_is_paid_by_its_host),
        TEST(a_kill_loses_no_call),
        TEST(calls_from_two_sites_share_a_stack),
        TEST(each_part_has_the_cost_since_the_last),
        TEST(a_part_may_end_between_joining_a_block_and_leaving_it),
        TEST(threads_are_summed),
        TEST(threads_are_kept_apart),
        TEST(a_child_starts_from_zero),
        TEST(a_child_inherits_as_in_valgrind),
        TEST(an_exec_loses_nothing),
        TEST(control_stops_running_threads),
        TEST(a_scribbled_session_still_ends_in_a_file),
        cmocka_unit_test(patterns_match_whole_names),
        cmocka_unit_test(paths_past_a_small_limit_are_merged_only_as_they_double),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
