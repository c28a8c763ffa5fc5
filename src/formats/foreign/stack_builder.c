#include "formats/foreign/stack_builder.h"

#include "base/memory.h"

#include <string.h>

enum {
    NODE_LIMIT = 20000000
};

/* Parents come first. A root has its part in place of a frame. */
struct stack_node {
    uint32_t parent, frame;
};

static void fail(struct stack_builder *builder, const char *cause)
{
    if (!builder->failed)
        error_set(builder->loader->error, "%s: %s", builder->input->name, cause);
    builder->failed = true;
}

static void fail_by_overflow(struct stack_builder *builder)
{
    fail(builder, "the counts sum to more than 63 bits; they are damaged, or too many files were "
                  "summed");
}

static void fail_by_events(struct stack_builder *builder)
{
    _Static_assert(LOAD_EVENT_LIMIT == 256, "the message gives the limit");
    fail(builder, "there are more events than the limit of 256; record fewer");
}

uint32_t stack_builder_event(struct stack_builder *builder, const char *name, const char *long_name)
{
    struct profile *profile = builder->loader->profile;
    /* These would end the name in a Callgrind file, or in --show. */
    char *word = memory_copy_text(*name ? name : "count");
    for (char *c = word; (c = strpbrk(c, " \t\r\n,:="));)
        *c = '_';
    uint32_t interned = profile_intern_and_free(profile, word);
    for (uint32_t event = 0; event < builder->events.count; event++)
        if (builder->events.items[event].name == interned)
            return event;
    if (builder->events.count == LOAD_EVENT_LIMIT) {
        fail_by_events(builder);
        return 0;
    }
    VECTOR_PUSH(&builder->events,
                (struct stack_event){.name = interned,
                                     .long_name = long_name ? profile_intern(profile, long_name)
                                                            : PROFILE_UNKNOWN});
    return (uint32_t)builder->events.count - 1;
}

uint32_t stack_builder_root(struct stack_builder *builder, struct profile_part part)
{
    uint32_t *root =
        map_slot(&builder->roots, hash_pair(part.program_pid, part.thread), part.program);
    if (*root != MAP_ABSENT)
        return *root;
    part.number = 1;
    uint32_t index = loader_add_part(builder->loader, part);
    bool is_summed = builder->loader->options->sum_parts && builder->nodes.count;
    *root = is_summed ? 0 : (uint32_t)builder->nodes.count;
    if (!is_summed)
        VECTOR_PUSH(&builder->nodes, (struct stack_node){PROFILE_NONE, index});
    return *root;
}

uint32_t stack_builder_frame(struct stack_builder *builder, struct stack_frame frame)
{
    builder->loader->profile->has_lines |= frame.line != 0;
    if (builder->loader->options->detail == LOAD_FUNCTIONS)
        frame.line = 0;
    struct hash_probe probe = hash_index_probe_group(
        &builder->frame_index, frame.function.name, hash_bytes((const char *)&frame, sizeof frame));
    while (hash_probe_next(&probe))
        if (memcmp(&builder->frames.items[probe.item], &frame, sizeof frame) == 0)
            return probe.item;
    hash_probe_insert(&probe, builder->frames.count);
    VECTOR_PUSH(&builder->frames, frame);
    return (uint32_t)builder->frames.count - 1;
}

uint32_t stack_builder_child(struct stack_builder *builder, uint32_t parent, uint32_t frame)
{
    struct hash_probe probe =
        hash_index_probe_group(&builder->node_index, parent, hash_mix(0, hash_pair(parent, frame)));
    while (hash_probe_next(&probe)) {
        struct stack_node node = builder->nodes.items[probe.item];
        if (node.parent == parent && node.frame == frame)
            return probe.item;
    }
    if (builder->nodes.count >= NODE_LIMIT) {
        fail(builder, "the stacks have more nodes than the limit of 20 million; profile a shorter "
                      "run, or with shallower stacks");
        return parent;
    }
    hash_probe_insert(&probe, builder->nodes.count);
    VECTOR_PUSH(&builder->nodes, (struct stack_node){parent, frame});
    return (uint32_t)builder->nodes.count - 1;
}

void stack_builder_add(struct stack_builder *builder, uint32_t node, uint32_t event,
                       cost_value value)
{
    struct stack_event *sums = &builder->events.items[event];
    if (value == INT64_MIN ||
        __builtin_add_overflow(sums->magnitude, llabs(value), &sums->magnitude))
        fail_by_overflow(builder);
    if (!value || builder->failed)
        return;
    if (builder->nodes.items[node].parent == PROFILE_NONE)
        node = stack_builder_child(builder, node,
                                   stack_builder_frame(builder, (struct stack_frame){0}));
    while (sums->own.count <= node)
        VECTOR_PUSH(&sums->own, 0);
    sums->own.items[node] += value;
}

void stack_builder_scale(struct stack_builder *builder, uint32_t event, cost_value factor)
{
    struct stack_event *sums = &builder->events.items[event];
    if (__builtin_mul_overflow(sums->magnitude, factor, &sums->magnitude))
        fail_by_overflow(builder);
    for (size_t node = 0; node < sums->own.count && !builder->failed; node++)
        sums->own.items[node] *= factor;
}

/* What a node is in the profile. */
struct node_rows {
    struct profile_place place;
    uint32_t part, function, inlined; /* the function is PROFILE_NONE for a root */
    uint32_t stack, call;
    uint32_t first_child, next_sibling;
    bool repeats_call; /* a node above it has the same call row */
};

static struct node_rows add_rows(struct stack_builder *builder, const struct node_rows *outer,
                                 struct stack_frame frame)
{
    struct profile *profile = builder->loader->profile;
    struct node_rows rows = *outer;
    rows.place = (struct profile_place){.file = frame.file, .line = frame.line};
    rows.call = rows.first_child = PROFILE_NONE;
    bool is_called = outer->function != PROFILE_NONE;
    if (frame.inlined && is_called) {
        rows.inlined = profile_add_inline(
            profile, (struct profile_inline){frame.function.name, frame.function.file,
                                             outer->place.file, outer->place.line, outer->inlined});
        return rows;
    }
    rows.function = profile_add_function(profile, frame.function);
    rows.inlined = PROFILE_NONE;
    if (!builder->loader->options->skip_stacks)
        rows.stack =
            profile_stack_row(profile, &(struct profile_stack){.parent = outer->stack,
                                                               .function = rows.function,
                                                               .part = rows.part,
                                                               .call_inlined = outer->inlined});
    if (is_called)
        rows.call =
            profile_call_row(profile, &(struct profile_call){.place = outer->place,
                                                             .target.file = frame.function.file,
                                                             .caller = outer->function,
                                                             .callee = rows.function,
                                                             .part = rows.part,
                                                             .inlined = outer->inlined});
    return rows;
}

static void mark_repeated_calls(const struct stack_builder *builder, struct node_rows *rows,
                                uint32_t root, uint32_t *times_on_path)
{
    for (uint32_t node = root; node != PROFILE_NONE;) {
        if (rows[node].call != PROFILE_NONE)
            rows[node].repeats_call = times_on_path[rows[node].call]++ > 0;
        uint32_t next = rows[node].first_child;
        for (; next == PROFILE_NONE && node != root; node = builder->nodes.items[node].parent) {
            if (rows[node].call != PROFILE_NONE)
                times_on_path[rows[node].call]--;
            next = rows[node].next_sibling;
        }
        node = next;
    }
}

static struct node_rows *add_all_rows(struct stack_builder *builder)
{
    struct node_rows *rows = memory_zeroed(builder->nodes.count, sizeof *rows);
    for (uint32_t i = 0; i < builder->nodes.count; i++) {
        struct stack_node node = builder->nodes.items[i];
        if (node.parent == PROFILE_NONE) {
            rows[i].part = node.frame;
            rows[i].function = rows[i].inlined = rows[i].stack = PROFILE_NONE;
            rows[i].call = rows[i].first_child = PROFILE_NONE;
            continue;
        }
        rows[i] = add_rows(builder, &rows[node.parent], builder->frames.items[node.frame]);
        rows[i].next_sibling = rows[node.parent].first_child;
        rows[node.parent].first_child = i;
    }
    uint32_t *times_on_path =
        memory_zeroed(builder->loader->profile->calls.count, sizeof *times_on_path);
    for (uint32_t i = 0; i < builder->nodes.count; i++)
        if (builder->nodes.items[i].parent == PROFILE_NONE)
            mark_repeated_calls(builder, rows, i, times_on_path);
    free(times_on_path);
    return rows;
}

static void add_self_cost(struct profile *profile, const struct node_rows *rows, uint32_t column,
                          cost_value value, bool with_split)
{
    uint32_t cost = profile_cost_row(
        profile, &(struct profile_cost){rows->place, rows->function, rows->part, rows->inlined});
    profile_cost_values(profile, cost)[column] += value;
    if (rows->stack == PROFILE_NONE)
        return;
    profile_stack_values(profile, rows->stack)[column] += value;
    if (with_split) {
        uint32_t split = profile_split_row(profile, rows->stack, rows->inlined);
        profile_split_values(profile, split)[column] += value;
    }
}

/* A sample counts once for a call, however often recursion repeats it. Other readers take a call
 * with a count of 0 for self cost, so each has at least 1. */
static void add_values(struct stack_builder *builder, const struct node_rows *rows,
                       const struct stack_event *event, uint32_t column)
{
    struct profile *profile = builder->loader->profile;
    bool is_samples = strcmp(profile_name(profile, event->name), STACK_SAMPLES_EVENT) == 0;
    cost_value *below = memory_zeroed(builder->nodes.count, sizeof *below);
    for (size_t node = builder->nodes.count; node-- > 0;) {
        cost_value own = node < event->own.count ? event->own.items[node] : 0;
        cost_value total = below[node] + own;
        if (own)
            add_self_cost(profile, &rows[node], column, own, profile->inlines.count > 0);
        if (builder->nodes.items[node].parent != PROFILE_NONE)
            below[builder->nodes.items[node].parent] += total;
        if (rows[node].call == PROFILE_NONE || rows[node].repeats_call)
            continue;
        cost_value *sum = &profile_call_values(profile, rows[node].call)[column];
        if (__builtin_add_overflow(*sum, total, sum))
            fail_by_overflow(builder);
        uint64_t *count = &profile->calls.items[rows[node].call].count;
        *count = is_samples && *sum > 0 ? (uint64_t)*sum : *count ? *count : 1;
    }
    free(below);
}

static uint32_t add_column(struct stack_builder *builder, const struct stack_event *event)
{
    struct loader *loader = builder->loader;
    struct profile *profile = loader->profile;
    uint32_t column = profile_add_event(profile, profile_name(profile, event->name));
    if (column >= LOAD_EVENT_LIMIT) {
        fail_by_events(builder);
        return column;
    }
    if (profile->events.items[column].formula)
        fail(builder, "an earlier file derives an event that this one records; read it alone");
    cost_value *sums[] = {loader->cost_magnitudes, loader->stack_magnitudes,
                          loader->split_magnitudes};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        if (__builtin_add_overflow(sums[i][column], event->magnitude, &sums[i][column]))
            fail_by_overflow(builder);
    loader->records_event[column] = true;
    loader->has_costs |= event->magnitude != 0;
    if (event->long_name)
        profile->events.items[column].long_name = event->long_name;
    return column;
}

static void add_to_profile(struct stack_builder *builder)
{
    struct loader *loader = builder->loader;
    if (!builder->events.count)
        stack_builder_event(builder, STACK_SAMPLES_EVENT, NULL);
    if (!builder->nodes.count)
        stack_builder_root(builder, (struct profile_part){0});
    uint32_t columns[LOAD_EVENT_LIMIT] = {0};
    for (size_t event = 0; event < builder->events.count && !builder->failed; event++)
        columns[event] = add_column(builder, &builder->events.items[event]);
    struct node_rows *rows = builder->failed ? NULL : add_all_rows(builder);
    for (size_t event = 0; event < builder->events.count && !builder->failed; event++)
        add_values(builder, rows, &builder->events.items[event], columns[event]);
    free(rows);
    loader->has_calls = loader->has_samples = true;
    if (builder->cut || builder->input->cut)
        profile_warn(loader->profile,
                     "%s: the file seems cut short, so costs may be missing; was its writer killed "
                     "or the disk full?",
                     builder->input->name);
}

bool stack_builder_finish(struct stack_builder *builder, bool succeeded)
{
    if (succeeded && !builder->failed)
        add_to_profile(builder);
    for (size_t event = 0; event < builder->events.count; event++)
        VECTOR_FREE(&builder->events.items[event].own);
    VECTOR_FREE(&builder->events);
    VECTOR_FREE(&builder->frames);
    VECTOR_FREE(&builder->nodes);
    hash_index_free(&builder->frame_index);
    hash_index_free(&builder->node_index);
    map_free(&builder->roots);
    return succeeded && !builder->failed;
}
