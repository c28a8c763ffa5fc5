#include "formats/foreign/stack_builder.h"

#include "base/memory.h"
#include "formats/callgrind/scan.h"
#include "profile/stack_rows.h"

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
    builder->failed =
        builder->failed || !loader_fail_by_overflow(builder->loader, builder->input->name);
}

uint32_t stack_builder_event(struct stack_builder *builder, const char *name, const char *long_name)
{
    struct profile *profile = builder->loader->profile;
    uint32_t interned = loader_event_name(builder->loader, name);
    for (uint32_t event = 0; event < builder->events.count; event++)
        if (builder->events.items[event].name == interned)
            return event;
    if (builder->events.count == LOAD_EVENT_LIMIT) {
        builder->failed = !loader_fail_by_events(builder->loader, builder->input->name);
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

/* Blanks around a name would not survive a Callgrind file. */
static uint32_t trimmed(struct profile *profile, uint32_t name)
{
    const char *text = scan_blanks(profile_name(profile, name));
    size_t length = strlen(text);
    while (length && scan_is_blank(text[length - 1]))
        length--;
    return length ? profile_intern_bytes(profile, text, length) : PROFILE_UNKNOWN;
}

static void trim_names(struct stack_builder *builder)
{
    struct profile *profile = builder->loader->profile;
    for (size_t i = 0; i < builder->frames.count; i++) {
        struct stack_frame *frame = &builder->frames.items[i];
        uint32_t path = trimmed(profile, profile->objects.items[frame->function.object].path);
        frame->function = (struct profile_function){trimmed(profile, frame->function.name),
                                                    trimmed(profile, frame->function.file),
                                                    profile_add_object(profile, path)};
        frame->file = trimmed(profile, frame->file);
    }
}

static void add_nodes(const struct stack_builder *builder, struct stack_rows *rows)
{
    for (size_t i = 0; i < builder->nodes.count; i++) {
        struct stack_node node = builder->nodes.items[i];
        if (node.parent == PROFILE_NONE) {
            stack_rows_add_root(rows, node.frame);
            continue;
        }
        struct stack_frame frame = builder->frames.items[node.frame];
        struct profile_place place = {.file = frame.file, .line = frame.line};
        if (frame.inlined && builder->nodes.items[node.parent].parent != PROFILE_NONE)
            stack_rows_add_inlined(rows, node.parent, frame.function, place);
        else
            stack_rows_add_call(
                rows, node.parent,
                (struct named_frame){profile_add_function(rows->profile, frame.function),
                                     PROFILE_NONE,
                                     place,
                                     {.file = frame.function.file}});
    }
}

static void add_values(struct stack_builder *builder, struct stack_rows *rows,
                       const struct stack_event *event, uint32_t column)
{
    bool is_samples = strcmp(profile_name(rows->profile, event->name), STACK_SAMPLES_EVENT) == 0;
    if (!stack_rows_add_values(rows, column, is_samples, event->own.items, event->own.count))
        fail_by_overflow(builder);
}

static uint32_t add_column(struct stack_builder *builder, const struct stack_event *event)
{
    uint32_t column;
    builder->failed =
        !loader_add_event(builder->loader, builder->input->name,
                          (struct profile_event){event->name, .long_name = event->long_name},
                          event->magnitude, &column);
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
    trim_names(builder);
    struct stack_rows rows = {loader->profile, .skip_stacks = loader->options->skip_stacks};
    if (!builder->failed)
        add_nodes(builder, &rows);
    for (size_t event = 0; event < builder->events.count && !builder->failed; event++)
        add_values(builder, &rows, &builder->events.items[event], columns[event]);
    stack_rows_free(&rows);
    loader->has_calls = loader->has_samples = true;
    loader->profile->is_cut |= builder->cut || builder->input->cut;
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
