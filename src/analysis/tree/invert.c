/* Inverts a call tree one level at a time, so that no node is made that would be cut. */
#include "analysis/tree/call_tree.h"
#include "analysis/values.h"

#include <math.h>

/* The self cost of `origin`, on its way up the tree. */
struct climber {
    uint32_t origin, next; /* nodes of the tree */
    uint32_t inverted;     /* the node that it has reached in the inverted tree */
    uint32_t step;         /* its next one, in `steps`, or PROFILE_NONE */
    cost_value weight;
};

/* A node that the next level may have. */
struct step {
    uint32_t parent, function, node;
    cost_value weight;
};

struct inversion {
    struct call_tree *inverted;
    const struct call_tree *tree;
    VECTOR(struct climber) climbers;
    VECTOR(struct step) steps;
};

static void start_climbers(struct inversion *inversion, size_t event)
{
    const struct call_tree *tree = inversion->tree;
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        bool has_cost = false;
        for (size_t any = 0; any < tree->event_count; any++)
            has_cost |= call_tree_self(tree, i)[any] != 0;
        if (has_cost)
            VECTOR_PUSH(
                &inversion->climbers,
                (struct climber){.origin = i,
                                 .next = i,
                                 .inverted = PROFILE_NONE,
                                 .weight = value_magnitude(call_tree_self(tree, i)[event])});
    }
}

static void weigh_steps(struct inversion *inversion)
{
    struct map index = {0};
    inversion->steps.count = 0;
    for (size_t i = 0; i < inversion->climbers.count; i++) {
        struct climber *climber = &inversion->climbers.items[i];
        climber->step = PROFILE_NONE;
        if (climber->next == PROFILE_NONE)
            continue;
        struct call_tree_node next = inversion->tree->nodes.items[climber->next];
        uint32_t *slot = map_slot(&index, climber->inverted, next.function);
        if (*slot == MAP_ABSENT) {
            *slot = (uint32_t)inversion->steps.count;
            VECTOR_PUSH(&inversion->steps,
                        (struct step){climber->inverted, next.function, PROFILE_NONE, 0});
        }
        struct step *step = &inversion->steps.items[*slot];
        step->weight = value_sum(step->weight, climber->weight);
        climber->step = *slot;
        climber->next = next.parent;
    }
    map_free(&index);
}

/* A climber that can go no further leaves its cost where it stands. */
static void take_steps(struct inversion *inversion, double least_weight)
{
    for (size_t i = 0; i < inversion->steps.count; i++) {
        struct step *step = &inversion->steps.items[i];
        if ((double)step->weight >= least_weight)
            step->node = call_tree_append(inversion->inverted, step->parent, step->function);
    }
    size_t kept = 0;
    for (size_t i = 0; i < inversion->climbers.count; i++) {
        struct climber climber = inversion->climbers.items[i];
        if (climber.step == PROFILE_NONE ||
            inversion->steps.items[climber.step].node == PROFILE_NONE) {
            values_add(call_tree_self(inversion->inverted, climber.inverted),
                       call_tree_self(inversion->tree, climber.origin),
                       inversion->tree->event_count);
            continue;
        }
        climber.inverted = inversion->steps.items[climber.step].node;
        inversion->climbers.items[kept++] = climber;
    }
    inversion->climbers.count = kept;
}

void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree, size_t event,
                      double least_weight, uint64_t levels)
{
    call_tree_init(inverted, tree->event_count);
    inverted->estimated = tree->estimated;
    struct inversion inversion = {.inverted = inverted, .tree = tree};
    start_climbers(&inversion, event);
    for (uint64_t level = 0; inversion.climbers.count > 0; level++) {
        weigh_steps(&inversion);
        take_steps(&inversion, level == 0 ? 0 : level < levels ? least_weight : INFINITY);
    }
    VECTOR_FREE(&inversion.climbers);
    VECTOR_FREE(&inversion.steps);
    call_tree_finish(inverted);
}
