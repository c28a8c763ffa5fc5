#include "recorder/stack_tree.h"

#include "base/memory.h"
#include "profile/stack_limits.h"
#include "recorder/stack_splits.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

enum {
    LISTED_CHILDREN = 12,
    PREFETCH_EDGES = 16,
    MAPPED_EDGES = 1 << 16, /* at a time */
    EDGES_WORTH_A_THREAD = 1 << 14
};

struct stack_links {
    uint32_t first_child, next_sibling;
};

enum step_kind {
    STEP_UNNAMED,
    STEP_CALL,
    STEP_MERGED,
    STEP_STAY /* the cost remains the parent's, as for a skipped function */
};

/* What an arc means in the tree. */
struct step {
    uint64_t call_address;
    uint32_t function, call_inlined;
    enum step_kind kind;
    bool keeps_site; /* shares no node with calls from other addresses */
};

struct stack_walk {
    struct stack_tree *tree;
    struct conversion *conversion;
    struct area *const *areas;
    size_t area_count;
    pthread_t thread;
    bool threaded;
    pthread_mutex_t conversion_lock; /* the caller's until it ends the walk */
    /* Copies for the time of the walk, so that the two threads write no cache line in common. */
    struct profile rows;
    struct stack_tree children;
    struct step *steps; /* by arc */

    const struct area *area;
    uint32_t *nodes; /* by edge: the profile's node plus two, 1 for the top, 0 if not yet made */
    VECTOR(uint32_t) ancestors;
    struct kept_nodes {
        uint32_t *nodes, count; /* by edge, the profile's node itself */
    } * kept;                   /* for each area, if it has splits */
};

/* `symbolize` finds a call's inlined frames by its address. That takes up to twice the nodes, which
 * the system's files are seldom worth. */
static bool awaits_inlined_frames(const struct conversion *conversion, uint32_t index)
{
    const struct object *object = naming_object(conversion->naming, index);
    const struct profile *profile = conversion->profile;
    return object && conversion->code->options->inlines && !object_info(object)->has_debug_info &&
           !code_map_is_packaged(profile_name(profile, profile->objects.items[index].path));
}

static struct step name_step(struct conversion *conversion, uint32_t index)
{
    struct step step = {.kind = STEP_CALL, .call_inlined = PROFILE_NONE};
    if (index == ARC_MERGED) {
        step.kind = STEP_MERGED;
        step.function = conversion_special_function(conversion->profile, MERGED_CONTEXTS);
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
        step.keeps_site = awaits_inlined_frames(conversion, at.object);
    }
    return step;
}

static const struct step *step_of(struct stack_walk *walk, uint32_t arc)
{
    if (arc >= walk->conversion->counts->limit.arcs)
        arc = ARC_SILENT;
    if (walk->steps[arc].kind == STEP_UNNAMED) {
        pthread_mutex_lock(&walk->conversion_lock);
        walk->steps[arc] = name_step(walk->conversion, arc);
        pthread_mutex_unlock(&walk->conversion_lock);
    }
    return &walk->steps[arc];
}

/* An edge with cost has an arc with cost, so after this the walk seldom needs the conversion. */
static void name_likely_steps(struct stack_walk *walk)
{
    const struct counts *counts = walk->conversion->counts;
    size_t words = 1 + walk->rows.events.count;
    for (uint32_t arc = 0; arc < counts->limit.arcs; arc++)
        if (arc < ARC_FIRST || counts->arcs[arc * words + 1])
            step_of(walk, arc);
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
            if (child->function == step->function && child->call_inlined == step->call_inlined &&
                (!step->keeps_site || child->call_address == step->call_address))
                return slot;
            slot = &tree->links.items[*slot].next_sibling;
        }
    }
    return map_slot(&tree->further_children, hash_pair(parent, step->function),
                    step->keeps_site ? step->call_address : ~(uint64_t)step->call_inlined);
}

static uint32_t child_of(struct stack_walk *walk, uint32_t parent, const struct step *step)
{
    if (step->kind == STEP_STAY)
        return parent;
    struct profile *profile = &walk->rows;
    profile->stacks_merged |= step->kind == STEP_MERGED;
    uint32_t *slot = child_slot(&walk->children, profile, parent, step);
    if (*slot != PROFILE_NONE) {
        /* A node for several call sites has no address. */
        if (profile->stacks.items[*slot].call_address != step->call_address)
            profile->stacks.items[*slot].call_address = 0;
        return *slot;
    }
    uint32_t child = *slot = (uint32_t)profile->stacks.count;
    VECTOR_PUSH(&walk->children.links, (struct stack_links){PROFILE_NONE, PROFILE_NONE});
    profile_add_stack(profile, (struct profile_stack){.call_address = step->call_address,
                                                      .parent = parent,
                                                      .function = step->function,
                                                      .call_inlined = step->call_inlined});
    return child;
}

/* Returns the profile's node for the one that an edge made, adding it after its ancestors. */
static uint32_t node_of(struct stack_walk *walk, uint32_t index)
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

static void take_edge(struct stack_walk *walk, uint32_t index, struct recording_edge *edge)
{
    struct profile *profile = &walk->rows;
    uint32_t from = edge->parent;
    uint32_t to =
        edge->folds ? area_edge_words(walk->conversion->session, walk->area)[index] : index;
    if (from >= index || to > index)
        return;
    uint32_t parent = node_of(walk, from), child = node_of(walk, to);
    if (child != PROFILE_NONE && step_of(walk, edge->arc)->kind != STEP_STAY)
        profile->stacks.items[child].count += edge->calls;
    edge->calls = 0;
    const uint8_t *column = walk->conversion->session->settings.column;
    for (size_t event = 0; event < profile->events.count; event++) {
        bool is_self = event >= column[EVENT_AcCost1] && event <= column[EVENT_SpLoss2];
        if (child != PROFILE_NONE)
            ((uint64_t *)profile_stack_values(profile, child))[event] += edge->inclusive[event];
        if (parent != PROFILE_NONE && !is_self)
            ((uint64_t *)profile_stack_values(profile, parent))[event] -= edge->inclusive[event];
        edge->inclusive[event] = 0;
    }
}

static void take_edges(struct stack_walk *walk, uint32_t first, uint32_t end)
{
    const struct session *session = walk->conversion->session;
    uint32_t arc_limit = walk->conversion->counts->limit.arcs;
    for (uint32_t index = first; index < end; index++) {
        if (index + PREFETCH_EDGES < end) {
            const struct recording_edge *ahead =
                area_edge(session, walk->area, index + PREFETCH_EDGES);
            uint32_t arc = ahead->arc, parent = ahead->parent;
            __builtin_prefetch(&walk->steps[MIN(arc, arc_limit)]);
            __builtin_prefetch(&walk->nodes[MIN(parent, index)]);
        }
        struct recording_edge *edge = area_edge(session, walk->area, index);
        uint64_t any_cost = 0;
        for (size_t event = 0; event < walk->rows.events.count; event++)
            any_cost |= edge->inclusive[event];
        if (any_cost)
            take_edge(walk, index, edge);
    }
}

static void take_area(struct stack_walk *walk, const struct area *area, struct kept_nodes *kept)
{
    const struct session *session = walk->conversion->session;
    uint32_t edge_count = area_edge_count(session, area);
    size_t edge_bytes = recording_edge_bytes(&session->settings);
    walk->area = area;
    walk->nodes = memory_zeroed(edge_count + 1, sizeof *walk->nodes);
    walk->nodes[0] = PROFILE_NONE + 2;
    for (uint32_t first = 1; first < edge_count; first += MAPPED_EDGES) {
        uint32_t count = MIN(edge_count - first, MAPPED_EDGES);
        session_map_pages(area_edge(session, area, first), count * edge_bytes);
        take_edges(walk, first, first + count);
        if (count == MAPPED_EDGES)
            session_unmap_pages(area_edge(session, area, 0), (first + count) * edge_bytes);
    }
    if (!area->head->split_count) {
        free(walk->nodes);
        return;
    }
    for (uint32_t index = 0; index < edge_count; index++)
        walk->nodes[index] -= 2;
    *kept = (struct kept_nodes){walk->nodes, edge_count};
}

static void *take_areas(void *argument)
{
    struct stack_walk *walk = argument;
    for (size_t i = 0; i < walk->area_count; i++)
        take_area(walk, walk->areas[i], &walk->kept[i]);
    return NULL;
}

struct stack_walk *stack_walk_begin(struct stack_tree *tree, struct conversion *conversion,
                                    struct area *const *areas, size_t area_count)
{
    const struct profile *profile = conversion->profile;
    struct stack_walk *walk = memory_zeroed(1, sizeof *walk);
    *walk = (struct stack_walk){
        .tree = tree,
        .conversion = conversion,
        .areas = areas,
        .area_count = area_count,
        .conversion_lock = PTHREAD_MUTEX_INITIALIZER,
        .rows = {.events = profile->events,
                 .stacks = profile->stacks,
                 .stack_values = profile->stack_values},
        .children = *tree,
        .steps = memory_zeroed(conversion->counts->limit.arcs + 1, sizeof *walk->steps),
        .kept = memory_zeroed(area_count, sizeof *walk->kept),
    };
    size_t edges = 0;
    for (size_t i = 0; i < area_count; i++)
        edges += area_edge_count(conversion->session, areas[i]);
    if (edges >= EDGES_WORTH_A_THREAD)
        name_likely_steps(walk);
    pthread_mutex_lock(&walk->conversion_lock);
    walk->threaded =
        edges >= EDGES_WORTH_A_THREAD && pthread_create(&walk->thread, NULL, take_areas, walk) == 0;
    return walk;
}

void stack_walk_end(struct stack_walk *walk)
{
    pthread_mutex_unlock(&walk->conversion_lock);
    if (walk->threaded)
        pthread_join(walk->thread, NULL);
    else
        take_areas(walk);
    struct profile *profile = walk->conversion->profile;
    *walk->tree = walk->children;
    profile->stacks = walk->rows.stacks;
    profile->stack_values = walk->rows.stack_values;
    profile->stacks_merged |= walk->rows.stacks_merged;
    struct stack_splits *splits = stack_splits_begin(walk->conversion);
    for (size_t i = 0; i < walk->area_count; i++) {
        stack_splits_take(splits, walk->areas[i], walk->kept[i].nodes, walk->kept[i].count);
        free(walk->kept[i].nodes);
        profile->inlines_folded |= shared_flag(&walk->areas[i]->head->inlines_folded);
    }
    stack_splits_end(splits);
    free(walk->kept);
    VECTOR_FREE(&walk->ancestors);
    free(walk->steps);
    free(walk);
}

void stack_tree_discard(const struct session *session, const struct area *area)
{
    uint32_t edge_count = area_edge_count(session, area);
    for (uint32_t index = 0; index < edge_count; index++) {
        struct recording_edge *edge = area_edge(session, area, index);
        edge->calls = 0;
        memset(edge->inclusive, 0, session->settings.event_count * sizeof *edge->inclusive);
    }
    stack_splits_discard(session, area);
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
