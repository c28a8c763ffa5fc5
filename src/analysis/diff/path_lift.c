#include "analysis/diff/path_lift.h"

#include "analysis/function_name.h"
#include "analysis/values.h"
#include "base/path.h"
#include "base/prefix.h"

#include <math.h>

/* The share of a function's change that may be shown in a wrong inlined frame. */
#define TOLERANCE 0.1

static void lift(struct call_tree *tree, size_t from, uint32_t to)
{
    values_add(call_tree_self(tree, to), call_tree_self(tree, from), PATH_VALUE_COUNT);
    memset(call_tree_self(tree, from), 0, PATH_VALUE_COUNT * sizeof(cost_value));
}

/* The sizes of the changes in some parts of a function. */
struct spread {
    double all, largest;
};

static void spread_add(struct spread *spread, double change)
{
    spread->all += fabs(change);
    spread->largest = fmax(spread->largest, fabs(change));
}

/* A real function's change by path and by inlined frame is exact; by both at once it may not be. */
struct function_change {
    struct spread by_path, by_frame, by_both;
};

/* A change on one path, or in one frame, leaves no choice; the estimate only has to agree. */
static bool is_sure(const struct function_change *change, double guessed)
{
    double least = fmax(change->by_path.all, change->by_frame.all);
    if (2 * guessed <= TOLERANCE * least)
        return true;
    const struct spread *path = &change->by_path, *frame = &change->by_frame;
    return fmin(path->all - path->largest, frame->all - frame->largest) <= TOLERANCE * least &&
           change->by_both.all <= (1 + TOLERANCE) * least;
}

/* For each node, that of its real function. */
static uint32_t *find_hosts(const struct call_tree *tree, const struct pairing *pairing)
{
    uint32_t *hosts = indices_allocate(tree->nodes.count);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        bool is_inlined = pairing_function(pairing, node.function)->inlined;
        hosts[i] = is_inlined && node.parent != PROFILE_NONE ? hosts[node.parent] : i;
    }
    return hosts;
}

static void measure_changes(const struct call_tree *tree, const uint32_t *hosts,
                            const double *guessed, struct function_change *changes)
{
    /* Each real function is a root, with its inlined frames below it. */
    struct call_tree frames;
    call_tree_init(&frames, 1);
    VECTOR(uint32_t) owners = {0};
    uint32_t *frame_of = indices_allocate(tree->nodes.count);
    double *by_path = memory_zeroed(tree->nodes.count, sizeof *by_path);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        uint32_t owner = tree->nodes.items[hosts[i]].function;
        if (guessed[owner] == 0)
            continue;
        frame_of[i] = call_tree_child(&frames, hosts[i] == i ? PROFILE_NONE : frame_of[node.parent],
                                      node.function);
        if (frame_of[i] == owners.count)
            VECTOR_PUSH(&owners, owner);
        const cost_value *change = &call_tree_self(tree, i)[PATH_CHANGE];
        values_add(call_tree_self(&frames, frame_of[i]), change, 1);
        by_path[hosts[i]] += (double)*change;
        spread_add(&changes[owner].by_both, (double)*change);
    }
    for (size_t i = 0; i < tree->nodes.count; i++)
        spread_add(&changes[tree->nodes.items[i].function].by_path, by_path[i]);
    for (size_t i = 0; i < owners.count; i++)
        spread_add(&changes[owners.items[i]].by_frame, (double)*call_tree_self(&frames, i));
    free(by_path);
    free(frame_of);
    VECTOR_FREE(&owners);
    call_tree_free(&frames);
}

void path_diff_lift_guesses(struct path_diff *diff, const struct pairing *pairing,
                            const double *guessed)
{
    struct call_tree *tree = &diff->tree;
    uint32_t *hosts = find_hosts(tree, pairing);
    struct function_change *changes = memory_zeroed(pairing->pairs.count, sizeof *changes);
    measure_changes(tree, hosts, guessed, changes);
    diff->hides_inlined = memory_zeroed(pairing->pairs.count, sizeof(bool));
    for (size_t pair = 0; pair < pairing->pairs.count; pair++)
        diff->hides_inlined[pair] = !is_sure(&changes[pair], guessed[pair]);
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (hosts[i] != i && diff->hides_inlined[tree->nodes.items[hosts[i]].function])
            lift(tree, i, hosts[i]);
    free(changes);
    free(hosts);
}

/* A template that is not divided among its frames may hold the program's own code, inlined. */
static bool is_runtime(const struct analysis_function *function, bool is_divided)
{
    static const char *const objects[] = {
        "libc.so", "libm.so", "libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.so", NULL};
    /* These run all of a program or a thread, and what ends it. */
    static const char *const starters[] = {"__libc_start_", "(below main)", "start_thread", "clone",
                                           NULL};
    if (starts_with_any(path_suffix(function->object, 1), objects))
        return !starts_with_any(function->name, starters);
    return (function->inlined || is_divided) &&
           (strstr(function->file, "/include/c++/") || strstr(function->file, "/rustc/"));
}

void path_diff_lift_runtime(struct path_diff *diff, const struct pairing *pairing)
{
    struct call_tree *tree = &diff->tree;
    bool *in_runtime = memory_zeroed(pairing->pairs.count, sizeof *in_runtime);
    for (uint32_t pair = 0; pair < pairing->pairs.count; pair++)
        in_runtime[pair] = is_runtime(pairing_function(pairing, pair),
                                      diff->is_divided && !diff->hides_inlined[pair]);
    uint32_t *entries = indices_allocate(tree->nodes.count);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        if (!in_runtime[node.function] || node.parent == PROFILE_NONE)
            continue;
        entries[i] = entries[node.parent];
        if (entries[i] != PROFILE_NONE)
            lift(tree, i, entries[i]);
        else if (!function_name_is_address(pairing_function(pairing, node.function)->name))
            entries[i] = i;
    }
    free(entries);
    free(in_runtime);
}
