#include "recording/recorder/stack_tree.h"

#include "recording/recorder/dense.h"

#include <string.h>
#include <sys/param.h>

enum {
    LISTED_CHILDREN = 12,
    PREFETCH_EDGES = 16,
    UNMAP_EVERY_EDGES = 1 << 16
};

struct stack_links {
    uint32_t first_child, next_sibling;
};

enum step_kind {
    STEP_UNNAMED,
    STEP_CALL,
    STEP_STAY /* the cost remains the parent's, as for a skipped function */
};

/* What an arc means in the tree. */
struct step {
    uint64_t call_address;
    uint32_t function, call_inlined;
    enum step_kind kind;
};

struct walk {
    struct stack_tree *tree;
    struct conversion *conversion;
    const struct area *area;
    struct step *steps; /* by arc */
    uint32_t *nodes;    /* by edge: the profile's node plus two, 1 for the top, 0 if not yet made */
    VECTOR(uint32_t) ancestors;
};

static struct step name_step(struct conversion *conversion, uint32_t index)
{
    struct step step = {.kind = STEP_CALL, .call_inlined = PROFILE_NONE};
    if (index == ARC_MERGED) {
        conversion->profile->stacks_merged = true;
        step.function = conversion_special_function(conversion->profile, "(merged contexts)");
        return step;
    }
    struct recording_arc arc = conversion->session->shared->arcs[index];
    struct recording_context callee = conversion_context(conversion, arc.callee);
    if (index < ARC_FIRST || !arc.callee || callee.host)
        return (struct step){.kind = STEP_STAY};
    step.function = conversion_function(conversion, callee.function);
    if (arc.caller) {
        struct code_address at =
            conversion_payer(conversion, arc.caller, arc.object, arc.address).at;
        step.call_address = at.address;
        step.call_inlined = naming_inlined(conversion->naming, at.object, at.address);
    }
    return step;
}

static const struct step *step_of(struct walk *walk, uint32_t arc)
{
    if (arc >= walk->conversion->counts->limit.arcs)
        arc = ARC_SILENT;
    if (walk->steps[arc].kind == STEP_UNNAMED)
        walk->steps[arc] = name_step(walk->conversion, arc);
    return &walk->steps[arc];
}

/* Returns the child's index, or the place where a new one belongs, holding PROFILE_NONE. */
static uint32_t *child_slot(struct stack_tree *tree, const struct profile *profile, uint32_t parent,
                            const struct step *step)
{
    _Static_assert(MAP_ABSENT == PROFILE_NONE, "both kinds of slot look empty alike");
    if (parent != PROFILE_NONE) {
        uint32_t *slot = &tree->links.items[parent].first_child;
        for (int listed = 0; listed < LISTED_CHILDREN; listed++) {
            if (*slot == PROFILE_NONE)
                return slot;
            const struct profile_stack *child = &profile->stacks.items[*slot];
            if (child->function == step->function && child->call_inlined == step->call_inlined)
                return slot;
            slot = &tree->links.items[*slot].next_sibling;
        }
    }
    return map_slot(&tree->further_children, hash_pair(parent, step->function), step->call_inlined);
}

static uint32_t child_of(struct walk *walk, uint32_t parent, const struct step *step)
{
    if (step->kind == STEP_STAY)
        return parent;
    struct profile *profile = walk->conversion->profile;
    uint32_t *slot = child_slot(walk->tree, profile, parent, step);
    if (*slot != PROFILE_NONE) {
        /* A node for several call sites has no address. */
        if (profile->stacks.items[*slot].call_address != step->call_address)
            profile->stacks.items[*slot].call_address = 0;
        return *slot;
    }
    uint32_t child = *slot = (uint32_t)profile->stacks.count;
    VECTOR_PUSH(&walk->tree->links, (struct stack_links){PROFILE_NONE, PROFILE_NONE});
    profile_add_stack(profile, (struct profile_stack){.call_address = step->call_address,
                                                      .parent = parent,
                                                      .function = step->function,
                                                      .call_inlined = step->call_inlined});
    return child;
}

/* Returns the profile's node for the one that an edge made, adding it after its ancestors. */
static uint32_t node_of(struct walk *walk, uint32_t index)
{
    const struct session *session = walk->conversion->session;
    while (!walk->nodes[index]) {
        VECTOR_PUSH(&walk->ancestors, index);
        uint32_t parent = area_edge(session, walk->area, index)->parent;
        index = parent < index ? parent : 0;
    }
    uint32_t node = walk->nodes[index] - 2;
    while (walk->ancestors.count) {
        index = walk->ancestors.items[--walk->ancestors.count];
        node = child_of(walk, node, step_of(walk, area_edge(session, walk->area, index)->arc));
        walk->nodes[index] = node + 2;
    }
    return node;
}

static void take_edge(struct walk *walk, uint32_t index, struct recording_edge *edge)
{
    struct profile *profile = walk->conversion->profile;
    uint32_t from = edge->parent, to = edge->child;
    if (from >= index || to > index)
        return;
    uint32_t parent = node_of(walk, from), child = node_of(walk, to);
    if (child != PROFILE_NONE && step_of(walk, edge->arc)->kind == STEP_CALL)
        profile->stacks.items[child].count += edge->calls;
    edge->calls = 0;
    for (size_t event = 0; event < profile->events.count; event++) {
        if (child != PROFILE_NONE)
            ((uint64_t *)profile_stack_values(profile, child))[event] += edge->inclusive[event];
        if (parent != PROFILE_NONE)
            ((uint64_t *)profile_stack_values(profile, parent))[event] -= edge->inclusive[event];
        edge->inclusive[event] = 0;
    }
}

void stack_tree_take(struct stack_tree *tree, struct conversion *conversion,
                     const struct area *area)
{
    const struct session *session = conversion->session;
    uint32_t edge_count = area_edge_count(session, area);
    struct walk walk = {
        .tree = tree,
        .conversion = conversion,
        .area = area,
        .steps = dense_zeroed(conversion->counts->limit.arcs + 1, sizeof *walk.steps),
        .nodes = dense_zeroed(edge_count + 1, sizeof *walk.nodes),
    };
    walk.nodes[0] = PROFILE_NONE + 2;
    struct profile *profile = conversion->profile;
    DENSE_RESERVE(&tree->links, edge_count);
    DENSE_RESERVE(&profile->stacks, edge_count);
    DENSE_RESERVE(&profile->stack_values, edge_count * profile->events.count + 1);
    for (uint32_t index = 1; index < edge_count; index++) {
        if (index + PREFETCH_EDGES < edge_count)
            __builtin_prefetch(
                &walk.steps[MIN(area_edge(session, area, index + PREFETCH_EDGES)->arc,
                                conversion->counts->limit.arcs)]);
        struct recording_edge *edge = area_edge(session, area, index);
        uint64_t any_cost = 0;
        for (size_t event = 0; event < session->settings.event_count; event++)
            any_cost |= edge->inclusive[event];
        if (any_cost)
            take_edge(&walk, index, edge);
        if (index % UNMAP_EVERY_EDGES == 0)
            session_unmap_pages(area_edge(session, area, 0),
                                index * recording_edge_bytes(&session->settings));
    }
    free(walk.steps);
    free(walk.nodes);
    VECTOR_FREE(&walk.ancestors);
}

void stack_tree_discard(const struct session *session, const struct area *area)
{
    uint32_t edge_count = area_edge_count(session, area);
    for (uint32_t index = 0; index < edge_count; index++) {
        struct recording_edge *edge = area_edge(session, area, index);
        edge->calls = 0;
        memset(edge->inclusive, 0, session->settings.event_count * sizeof *edge->inclusive);
    }
}

/* The newest nodes are the likeliest to hold cost whose instructions were not yet counted. */
static void trim(struct profile *profile, size_t event, uint64_t excess)
{
    for (size_t node = profile->stacks.count; excess && node-- > 0;) {
        cost_value *value = &profile_stack_values(profile, node)[event];
        uint64_t removed = MIN(excess, (uint64_t)*value);
        *value -= (cost_value)removed;
        excess -= removed;
    }
}

void stack_tree_balance(struct profile *profile)
{
    size_t events = profile->events.count;
    uint64_t missing[EVENT_LIMIT] = {0};
    for (size_t row = 0; row < profile->costs.count; row++)
        for (size_t event = 0; event < events; event++)
            missing[event] += (uint64_t)profile_cost_values(profile, row)[event];
    for (size_t node = 0; node < profile->stacks.count; node++) {
        cost_value *values = profile_stack_values(profile, node);
        for (size_t event = 0; event < events; event++) {
            values[event] = MAX(values[event], 0);
            missing[event] -= (uint64_t)values[event];
        }
    }
    cost_value *stackless = NULL;
    for (size_t event = 0; event < events; event++) {
        if ((int64_t)missing[event] <= 0) {
            trim(profile, event, -missing[event]);
            continue;
        }
        if (!stackless)
            stackless = profile_add_stack(
                profile, (struct profile_stack){
                             .parent = PROFILE_NONE,
                             .function = conversion_special_function(profile, "(no stack)"),
                             .call_inlined = PROFILE_NONE});
        stackless[event] = (cost_value)missing[event];
    }
}

void stack_tree_free(struct stack_tree *tree)
{
    VECTOR_FREE(&tree->links);
    map_free(&tree->further_children);
}
