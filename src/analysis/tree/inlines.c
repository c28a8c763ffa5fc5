#include "analysis/tree/inlines.h"

#include "analysis/values.h"

#include <sys/param.h>

/* Sharing in proportion gives every node a child for every frame. Where that would make more nodes
 * than this, a claim with a small share of the total takes its cost from as few frames as it can.
 */
#define PROPORTIONAL_NODE_LIMIT 1000000U
#define SMALL_SHARE 0.0001
/* What a node's splits must hold, as a share of the rest, to stand for that. */
#define FAIR_SAMPLE 0.001

struct claim {
    uint32_t node;
    cost_value amount;
};

/* A *pool* is what a split speaks of: a frame, with those of its source lines if it has any. */
struct division {
    struct call_tree *tree;
    const struct analysis *analysis;
    const uint32_t *tree_nodes;
    const bool *is_divided;
    struct buckets frames_of_root, nodes_of_root, frames_of_pool, splits_of_pool;
    size_t node_count, lead_event;
    double small_share;

    size_t event;
    cost_value *left;           /* for each frame */
    cost_value *rest, *sampled; /* for each node: not yet placed, and placed by its splits */
    VECTOR(struct claim) claims;
};

/* The frames that some claims take from. */
struct supply {
    const uint32_t *frames;
    size_t frame_count;
    cost_value all_left;
};

uint32_t tree_inlines_descend(struct call_tree *tree, const struct analysis *analysis,
                              uint32_t node, uint32_t frame)
{
    uint32_t functions[ANALYSIS_DEEPEST_FRAME];
    size_t count = 0;
    for (const struct analysis_frame *at = &analysis->frames.items[frame];
         at->parent != PROFILE_NONE; at = &analysis->frames.items[at->parent])
        functions[count++] = at->function;
    while (count > 0)
        node = call_tree_child(tree, node, functions[--count]);
    return node;
}

static cost_value whole_cost(const struct division *division, uint32_t frame)
{
    const struct analysis *analysis = division->analysis;
    return analysis->frame_values.items[frame * analysis->event_count + division->event];
}

static struct supply supply_of(const struct division *division, const struct buckets *frames,
                               size_t key)
{
    struct supply supply = {frames->items + frames->first[key], buckets_size(frames, key), 0};
    for (size_t i = 0; i < supply.frame_count; i++)
        supply.all_left = value_sum(supply.all_left, MAX(division->left[supply.frames[i]], 0));
    return supply;
}

static void move(struct division *division, uint32_t node, uint32_t frame, cost_value amount)
{
    division->left[frame] = value_sum(division->left[frame], -amount);
    division->rest[node] = value_sum(division->rest[node], -amount);
    if (amount == 0 || !division->is_divided[node])
        return;
    uint32_t inner = tree_inlines_descend(division->tree, division->analysis, node, frame);
    cost_value *from = &call_tree_self(division->tree, node)[division->event];
    cost_value *to = &call_tree_self(division->tree, inner)[division->event];
    *from = value_sum(*from, -amount);
    *to = value_sum(*to, amount);
}

static void take_in_proportion(struct division *division, struct supply *supply, struct claim claim)
{
    struct sharing sharing = {claim.amount, supply->all_left};
    for (size_t i = 0; i < supply->frame_count && sharing.amount > 0; i++) {
        cost_value share = sharing_take(&sharing, division->left[supply->frames[i]]);
        supply->all_left -= share;
        move(division, claim.node, supply->frames[i], share);
    }
}

/* The frame that has given the least part of its cost is next, so that any run of many small claims
 * still gets the frames in proportion. */
static void take_in_turn(struct division *division, struct supply *supply, struct claim claim)
{
    while (claim.amount > 0 && supply->all_left > 0) {
        uint32_t next = PROFILE_NONE;
        double most = 0;
        for (size_t i = 0; i < supply->frame_count; i++) {
            uint32_t frame = supply->frames[i];
            double part = (double)division->left[frame] /
                          (double)MAX(value_magnitude(whole_cost(division, frame)), 1);
            if (part > most) {
                next = frame;
                most = part;
            }
        }
        if (next == PROFILE_NONE)
            return;
        cost_value share = MIN(claim.amount, division->left[next]);
        supply->all_left -= share;
        claim.amount -= share;
        move(division, claim.node, next, share);
    }
}

/* Large claims go first, while the proportions are undisturbed. */
static void divide_among_claims(struct division *division, struct supply supply)
{
    double small = division->small_share * (double)division->analysis->totals[division->event];
    for (int is_small = 0; is_small <= 1; is_small++) {
        for (size_t i = 0; i < division->claims.count; i++) {
            struct claim claim = division->claims.items[i];
            if (((double)claim.amount < small) != is_small)
                continue;
            claim.amount = MIN(claim.amount, division->rest[claim.node]);
            (is_small ? take_in_turn : take_in_proportion)(division, &supply, claim);
        }
    }
    division->claims.count = 0;
}

static struct claim split_claim(const struct division *division, uint32_t position)
{
    const struct profile *profile = division->analysis->profile;
    uint32_t row = division->splits_of_pool.items[position];
    return (struct claim){division->tree_nodes[profile->splits.items[row].node],
                          profile_split_values(profile, row)[division->event]};
}

static void place_splits(struct division *division, uint32_t pool)
{
    const struct buckets *splits = &division->splits_of_pool;
    /* A formula can make costs negative, and then a part may exceed its whole. */
    bool is_unbounded = division->analysis->has_negative[division->event] &&
                        buckets_size(&division->frames_of_pool, pool) == 1;
    for (uint32_t i = splits->first[pool]; i < splits->first[pool + 1]; i++) {
        struct claim claim = split_claim(division, i);
        division->sampled[claim.node] = value_sum(division->sampled[claim.node], claim.amount);
        if (is_unbounded)
            move(division, claim.node, pool, claim.amount);
        else
            VECTOR_PUSH(&division->claims, claim);
    }
    divide_among_claims(division, supply_of(division, &division->frames_of_pool, pool));
}

/* `factors` holds each node's rest, divided by what its splits placed. */
static void extend_splits(struct division *division, uint32_t pool, const double *factors)
{
    const struct buckets *splits = &division->splits_of_pool;
    struct supply supply = supply_of(division, &division->frames_of_pool, pool);
    struct sharing sharing = {supply.all_left, 0};
    for (uint32_t i = splits->first[pool]; i < splits->first[pool + 1]; i++) {
        struct claim claim = split_claim(division, i);
        double wanted = (double)claim.amount * factors[claim.node];
        if (wanted < 1 || wanted >= (double)INT64_MAX)
            continue;
        VECTOR_PUSH(&division->claims, (struct claim){claim.node, (cost_value)wanted});
        sharing.claims = value_sum(sharing.claims, (cost_value)wanted);
    }
    for (size_t i = 0; i < division->claims.count; i++)
        division->claims.items[i].amount = sharing_take(&sharing, division->claims.items[i].amount);
    divide_among_claims(division, supply);
}

/* A node's rest can be misplaced only by an exchange, with other nodes and between pools. */
static void note_guesses(const struct division *division, uint32_t root)
{
    const struct buckets *nodes = &division->nodes_of_root, *frames = &division->frames_of_root;
    cost_value all = 0, largest_pool = 0;
    for (uint32_t i = nodes->first[root]; i < nodes->first[root + 1]; i++)
        all = value_sum(all, MAX(division->rest[nodes->items[i]], 0));
    for (uint32_t i = frames->first[root]; i < frames->first[root + 1]; i++) {
        struct supply pool = supply_of(division, &division->frames_of_pool, frames->items[i]);
        largest_pool = MAX(largest_pool, pool.all_left);
    }
    struct call_tree *tree = division->tree;
    for (uint32_t i = nodes->first[root]; i < nodes->first[root + 1]; i++) {
        uint32_t node = nodes->items[i];
        cost_value amount =
            MIN(division->rest[node], all - MAX(division->rest[node], largest_pool));
        if (amount <= 0 || !division->is_divided[node])
            continue;
        tree->guessed[division->event] = value_sum(tree->guessed[division->event], amount);
        if (division->event == division->lead_event)
            VECTOR_PUSH(&tree->guesses, (struct call_tree_guess){node, amount});
    }
}

static void place_rest(struct division *division, uint32_t root)
{
    const struct buckets *nodes = &division->nodes_of_root;
    for (uint32_t i = nodes->first[root]; i < nodes->first[root + 1]; i++) {
        uint32_t node = nodes->items[i];
        if (division->is_divided[node] && division->rest[node] > 0)
            VECTOR_PUSH(&division->claims, (struct claim){node, division->rest[node]});
    }
    divide_among_claims(division, supply_of(division, &division->frames_of_root, root));
}

static void divide_event(struct division *division)
{
    uint32_t frame_count = (uint32_t)division->analysis->frames.count;
    for (uint32_t frame = 0; frame < frame_count; frame++)
        division->left[frame] = whole_cost(division, frame);
    for (size_t node = 0; node < division->node_count; node++) {
        division->rest[node] = call_tree_self(division->tree, node)[division->event];
        division->sampled[node] = 0;
    }
    for (uint32_t pool = 0; pool < frame_count; pool++)
        place_splits(division, pool);

    for (uint32_t root = 0; root < frame_count; root++)
        note_guesses(division, root);
    double *factors = memory_zeroed(division->node_count, sizeof *factors);
    for (size_t node = 0; node < division->node_count; node++) {
        double rest = (double)division->rest[node], sampled = (double)division->sampled[node];
        if (rest > 0 && sampled >= FAIR_SAMPLE * rest)
            factors[node] = rest / sampled;
    }
    for (uint32_t pool = 0; pool < frame_count; pool++)
        extend_splits(division, pool, factors);
    free(factors);
    for (uint32_t root = 0; root < frame_count; root++)
        place_rest(division, root);
}

static struct buckets group(uint32_t *keys, size_t count, const struct analysis *analysis)
{
    struct buckets buckets = buckets_build(keys, count, analysis->frames.count);
    free(keys);
    return buckets;
}

static void group_frames(struct division *division)
{
    const struct analysis *analysis = division->analysis;
    size_t count = analysis->frames.count;
    uint32_t *roots = indices_allocate(count), *pools = indices_allocate(count);
    for (uint32_t i = 0; i < count; i++) {
        struct analysis_frame frame = analysis->frames.items[i];
        roots[i] = frame.root;
        pools[i] = analysis->functions.items[frame.function].is_line ? frame.parent : i;
    }
    division->frames_of_root = group(roots, count, analysis);
    division->frames_of_pool = group(pools, count, analysis);
}

/* Leaves out the functions that have only one frame. */
static void group_nodes_and_splits(struct division *division)
{
    const struct analysis *analysis = division->analysis;
    const struct profile *profile = analysis->profile;
    uint32_t *roots = indices_allocate(division->node_count);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        uint32_t root = analysis->function_frames[profile->stacks.items[i].function];
        if (division->tree_nodes[i] != PROFILE_NONE &&
            buckets_size(&division->frames_of_root, root) > 1)
            roots[division->tree_nodes[i]] = root;
    }
    uint32_t *pools = indices_allocate(profile->splits.count);
    for (size_t row = 0; row < profile->splits.count; row++) {
        struct profile_split split = profile->splits.items[row];
        uint32_t node = division->tree_nodes[split.node];
        if (node != PROFILE_NONE && roots[node] != PROFILE_NONE)
            pools[row] = analysis_frame_of(analysis, profile->stacks.items[split.node].function,
                                           split.inlined);
    }
    division->nodes_of_root = group(roots, division->node_count, analysis);
    division->splits_of_pool = group(pools, profile->splits.count, analysis);
}

/* How many nodes there would be if all were shared in proportion. */
static uint64_t count_shares(const struct division *division)
{
    uint64_t shares = 0;
    for (size_t frame = 0; frame < division->analysis->frames.count; frame++) {
        const struct buckets *nodes = &division->nodes_of_root;
        for (uint32_t i = nodes->first[frame]; i < nodes->first[frame + 1]; i++)
            if (division->is_divided[nodes->items[i]])
                shares += buckets_size(&division->frames_of_root, frame);
    }
    return shares;
}

void tree_inlines_divide(struct call_tree *tree, const struct analysis *analysis,
                         const uint32_t *nodes, const bool *is_divided, size_t event)
{
    struct division division = {
        .tree = tree,
        .analysis = analysis,
        .tree_nodes = nodes,
        .is_divided = is_divided,
        .node_count = tree->nodes.count,
        .lead_event = event,
        .left = values_allocate(analysis->frames.count, 1),
        .rest = values_allocate(tree->nodes.count, 1),
        .sampled = values_allocate(tree->nodes.count, 1),
    };
    group_frames(&division);
    group_nodes_and_splits(&division);
    division.small_share = count_shares(&division) > PROPORTIONAL_NODE_LIMIT ? SMALL_SHARE : 0;
    for (; division.event < analysis->event_count; division.event++)
        divide_event(&division);
    buckets_free(&division.frames_of_root);
    buckets_free(&division.frames_of_pool);
    buckets_free(&division.nodes_of_root);
    buckets_free(&division.splits_of_pool);
    VECTOR_FREE(&division.claims);
    free(division.left);
    free(division.rest);
    free(division.sampled);
}
