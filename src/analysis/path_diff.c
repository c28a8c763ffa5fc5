#include "analysis/path_diff.h"

#include "analysis/values.h"

#include <math.h>

/* The lengths of path ending that are tried, in turn. */
static const uint32_t ending_lengths[] = {64, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1};

/* With more stack nodes than this, a path ends at the real function that holds its self cost. */
#define FINE_STACK_LIMIT 200000U

#define HASH_BASE 0x9e3779b97f4a7c15U

static void add_side(struct path_diff *diff, const struct pairing *pairing, enum side side,
                     uint32_t event)
{
    struct call_tree tree;
    size_t stack_count = pairing->analysis[SIDE_OLD]->profile->stacks.count +
                         pairing->analysis[SIDE_NEW]->profile->stacks.count;
    call_tree_build_coarse(&tree, pairing->analysis[side], event,
                           stack_count > FINE_STACK_LIMIT ? INFINITY : 0);
    diff->tree.estimated |= tree.estimated;
    diff->tree.guessed[side] = tree.guessed[event];
    diff->has_calls &= !tree.estimated && pairing->analysis[side]->has_call_counts;
    uint32_t *merged = indices_allocate(tree.nodes.count);
    for (size_t i = 0; i < tree.nodes.count; i++) {
        struct call_tree_node node = tree.nodes.items[i];
        merged[i] = call_tree_child(
            &diff->tree, node.parent == PROFILE_NONE ? PROFILE_NONE : merged[node.parent],
            pairing->pair_of[side][node.function]);
        if (merged[i] == diff->calls.count)
            VECTOR_PUSH(&diff->calls, (struct path_calls){0});
        diff->calls.items[merged[i]].count[side] += node.calls;
        cost_value cost = call_tree_self(&tree, i)[event];
        cost_value *values = call_tree_self(&diff->tree, merged[i]);
        values[side] += cost;
        values[PATH_CHANGE] = value_sum(values[PATH_CHANGE], side == SIDE_NEW ? cost : -cost);
    }
    free(merged);
    call_tree_free(&tree);
}

/* The nodes whose paths end alike. */
struct ending {
    struct sharing sides[SIDE_COUNT];
};

/* A polynomial hash of each path gives the hash of any ending by one subtraction. */
static uint64_t *hash_paths(const struct call_tree *tree)
{
    uint64_t *hashes = memory_zeroed(tree->nodes.count, sizeof *hashes);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        hashes[i] = (node.parent == PROFILE_NONE ? 0 : hashes[node.parent] * HASH_BASE) +
                    hash_mix(hash_mix(1, node.function), 0);
    }
    return hashes;
}

struct member {
    uint32_t node, ending;
};

static void cancel_endings(struct call_tree *tree, const uint64_t *hashes, uint32_t length)
{
    uint64_t shift = 1;
    for (uint32_t i = 0; i < length; i++)
        shift *= HASH_BASE;
    struct map index = {0};
    VECTOR(struct ending) endings = {0};
    VECTOR(struct member) members = {0};
    uint32_t *path = indices_allocate(tree->nodes.count);
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at)) {
        path[at.depth] = at.node;
        cost_value change = call_tree_self(tree, at.node)[PATH_CHANGE];
        const cost_value *inclusive = call_tree_inclusive(tree, at.node);
        if (at.leaving || change == 0 || at.depth + 1 < length ||
            (inclusive[SIDE_OLD] != 0 && inclusive[SIDE_NEW] != 0))
            continue;
        uint64_t above = at.depth >= length ? hashes[path[at.depth - length]] : 0;
        uint32_t *slot =
            map_slot(&index, hashes[at.node] - above * shift, tree->nodes.items[at.node].function);
        if (*slot == MAP_ABSENT) {
            *slot = (uint32_t)endings.count;
            VECTOR_PUSH(&endings, (struct ending){0});
        }
        struct sharing *side = &endings.items[*slot].sides[change > 0];
        side->claims = value_sum(side->claims, value_magnitude(change));
        VECTOR_PUSH(&members, (struct member){at.node, *slot});
    }
    for (size_t i = 0; i < endings.count; i++) {
        struct sharing *sides = endings.items[i].sides;
        sides[0].amount = sides[1].amount =
            sides[0].claims < sides[1].claims ? sides[0].claims : sides[1].claims;
    }
    for (size_t i = 0; i < members.count; i++) {
        cost_value *change = &call_tree_self(tree, members.items[i].node)[PATH_CHANGE];
        cost_value cancelled = sharing_take(
            &endings.items[members.items[i].ending].sides[*change > 0], value_magnitude(*change));
        *change -= *change > 0 ? cancelled : -cancelled;
    }
    free(path);
    VECTOR_FREE(&members);
    VECTOR_FREE(&endings);
    map_free(&index);
}

void path_diff_build(struct path_diff *diff, const struct pairing *pairing,
                     const uint32_t events[SIDE_COUNT])
{
    *diff = (struct path_diff){.has_calls = true};
    struct call_tree *tree = &diff->tree;
    call_tree_init(tree, PATH_VALUE_COUNT);
    add_side(diff, pairing, SIDE_OLD, events[SIDE_OLD]);
    add_side(diff, pairing, SIDE_NEW, events[SIDE_NEW]);
    call_tree_finish(tree);

    uint64_t *hashes = hash_paths(tree);
    for (size_t i = 0; i < COUNT_OF(ending_lengths); i++)
        cancel_endings(tree, hashes, ending_lengths[i]);
    free(hashes);
    call_tree_sum(tree);
    path_diff_find_places(diff, pairing);
}

uint32_t path_diff_shared_callers(const struct call_tree *tree, uint32_t a, uint32_t b,
                                  uint32_t most)
{
    const struct call_tree_node *nodes = tree->nodes.items;
    uint32_t count = 0;
    for (; count < most; count++) {
        a = nodes[a].parent;
        b = nodes[b].parent;
        if (a == PROFILE_NONE || b == PROFILE_NONE || nodes[a].function != nodes[b].function)
            break;
    }
    return count;
}

void path_diff_free(struct path_diff *diff)
{
    call_tree_free(&diff->tree);
    VECTOR_FREE(&diff->calls);
    VECTOR_FREE(&diff->places);
}
