#include "profile/stack_rows.h"

#include "base/memory.h"

/* What a node is in the profile. */
struct node_rows {
    struct profile_place place;
    uint32_t part, function, inlined; /* the function is PROFILE_NONE for a root */
    uint32_t stack, call;
    uint32_t parent, first_child, next_sibling;
    bool repeats_call; /* a node above it has the same call row */
    bool calls_itself; /* it is its function's call of itself */
};

static uint32_t add_node(struct stack_rows *rows, uint32_t parent, struct node_rows node)
{
    uint32_t index = (uint32_t)rows->nodes.count;
    node.parent = parent;
    node.first_child = node.next_sibling = PROFILE_NONE;
    if (parent != PROFILE_NONE) {
        node.next_sibling = rows->nodes.items[parent].first_child;
        rows->nodes.items[parent].first_child = index;
    }
    VECTOR_PUSH(&rows->nodes, node);
    return index;
}

uint32_t stack_rows_add_root(struct stack_rows *rows, uint32_t part)
{
    struct node_rows root = {.part = part};
    root.function = root.inlined = root.stack = root.call = PROFILE_NONE;
    return add_node(rows, PROFILE_NONE, root);
}

uint32_t stack_rows_add_call(struct stack_rows *rows, uint32_t parent, struct named_frame frame)
{
    const struct node_rows *outer = &rows->nodes.items[parent];
    struct node_rows node = {frame.place,   outer->part,  frame.function,
                             frame.inlined, outer->stack, .call = PROFILE_NONE};
    node.calls_itself = outer->function == frame.function && outer->inlined == PROFILE_NONE;
    bool folds = rows->fold_recursion && node.calls_itself && outer->calls_itself;
    if (!rows->skip_stacks && !folds)
        node.stack = profile_stack_row(rows->profile,
                                       &(struct profile_stack){.call_address = outer->place.address,
                                                               .parent = outer->stack,
                                                               .function = frame.function,
                                                               .part = outer->part,
                                                               .call_inlined = outer->inlined});
    if (outer->function != PROFILE_NONE)
        node.call =
            profile_call_row(rows->profile, &(struct profile_call){.place = outer->place,
                                                                   .target = frame.entry,
                                                                   .caller = outer->function,
                                                                   .callee = frame.function,
                                                                   .part = outer->part,
                                                                   .inlined = outer->inlined});
    return add_node(rows, parent, node);
}

uint32_t stack_rows_add_inlined(struct stack_rows *rows, uint32_t parent,
                                struct profile_function function, struct profile_place place)
{
    struct node_rows node = rows->nodes.items[parent];
    node.inlined = profile_add_inline(
        rows->profile, (struct profile_inline){function.name, function.file, node.place.file,
                                               node.place.line, node.inlined});
    node.place = place;
    node.call = PROFILE_NONE;
    return add_node(rows, parent, node);
}

static void mark_repeated_calls(struct node_rows *nodes, uint32_t root, uint32_t *times_on_path)
{
    for (uint32_t node = root; node != PROFILE_NONE;) {
        if (nodes[node].call != PROFILE_NONE)
            nodes[node].repeats_call = times_on_path[nodes[node].call]++ > 0;
        uint32_t next = nodes[node].first_child;
        for (; next == PROFILE_NONE && node != root; node = nodes[node].parent) {
            if (nodes[node].call != PROFILE_NONE)
                times_on_path[nodes[node].call]--;
            next = nodes[node].next_sibling;
        }
        node = next;
    }
}

static void mark_all_repeated_calls(struct stack_rows *rows)
{
    uint32_t *times_on_path = memory_zeroed(rows->profile->calls.count, sizeof *times_on_path);
    for (uint32_t i = 0; i < rows->nodes.count; i++)
        if (rows->nodes.items[i].parent == PROFILE_NONE)
            mark_repeated_calls(rows->nodes.items, i, times_on_path);
    free(times_on_path);
    rows->knows_repeats = true;
}

static void add_self_cost(struct profile *profile, const struct node_rows *node, uint32_t event,
                          cost_value value)
{
    uint32_t cost = profile_cost_row(
        profile, &(struct profile_cost){node->place, node->function, node->part, node->inlined});
    profile_cost_values(profile, cost)[event] += value;
    if (node->stack == PROFILE_NONE)
        return;
    profile_stack_values(profile, node->stack)[event] += value;
    if (profile->inlines.count > 0) {
        uint32_t split = profile_split_row(profile, node->stack, node->inlined);
        profile_split_values(profile, split)[event] += value;
    }
}

/* A sample counts once for a call, however often recursion repeats it. Other readers take a call
 * with a count of 0 for self cost, so each has at least 1. */
bool stack_rows_add_values(struct stack_rows *rows, uint32_t event, bool counts_samples,
                           const cost_value *own, size_t count)
{
    struct profile *profile = rows->profile;
    if (!rows->knows_repeats)
        mark_all_repeated_calls(rows);
    cost_value *totals = memory_zeroed(rows->nodes.count, sizeof *totals);
    bool overflows = false;
    for (size_t i = rows->nodes.count; i-- > 0;) {
        const struct node_rows *node = &rows->nodes.items[i];
        if (i < count && own[i]) {
            add_self_cost(profile, node, event, own[i]);
            totals[i] += own[i];
        }
        if (node->parent != PROFILE_NONE)
            totals[node->parent] += totals[i];
        if (node->call == PROFILE_NONE || node->repeats_call)
            continue;
        cost_value *sum = &profile_call_values(profile, node->call)[event];
        overflows |= __builtin_add_overflow(*sum, totals[i], sum);
        uint64_t *calls = &profile->calls.items[node->call].count;
        *calls = counts_samples && *sum > 0 ? (uint64_t)*sum : *calls ? *calls : 1;
    }
    free(totals);
    return !overflows;
}

void stack_rows_free(struct stack_rows *rows)
{
    VECTOR_FREE(&rows->nodes);
}
