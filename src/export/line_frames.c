#include "export/line_frames.h"

#include "analysis/call_sites.h"

#include <stdio.h>

/* A line's frame is named by this, its number, and the index of its function's name. No name that
 * was read from a file holds a newline. */
#define MARK '\n'

struct splitter {
    struct profile *profile;
    struct map frames; /* (real function, old frame) to the new frame */
    VECTOR(uint32_t) chain;
};

static uint32_t name_within(const struct splitter *splitter, uint32_t function, uint32_t frame)
{
    const struct profile *profile = splitter->profile;
    return frame == PROFILE_NONE ? profile->functions.items[function].name
                                 : profile->inlines.items[frame].name;
}

static uint32_t add_line(struct splitter *splitter, uint32_t function, uint32_t parent,
                         uint32_t file, uint32_t line)
{
    if (line == 0)
        return parent;
    char name[32];
    snprintf(name, sizeof name, "%c%u %u", MARK, line, name_within(splitter, function, parent));
    struct profile_inline frame = {profile_intern(splitter->profile, name), file, file, line,
                                   parent};
    return profile_add_inline(splitter->profile, frame);
}

/* Copies a chain of inlined frames, with the line of each one's call before it. */
static uint32_t copy_frame(struct splitter *splitter, uint32_t function, uint32_t old)
{
    uint32_t copy = PROFILE_NONE;
    for (; old != PROFILE_NONE && (copy = map_get(&splitter->frames, function, old)) == MAP_ABSENT;
         old = splitter->profile->inlines.items[old].parent)
        VECTOR_PUSH(&splitter->chain, old);
    while (splitter->chain.count > 0) {
        old = splitter->chain.items[--splitter->chain.count];
        struct profile_inline frame = splitter->profile->inlines.items[old];
        frame.parent = add_line(splitter, function, copy, frame.call_file, frame.call_line);
        copy = profile_add_inline(splitter->profile, frame);
        *map_slot(&splitter->frames, function, old) = copy;
    }
    return copy;
}

static uint32_t frame_at(struct splitter *splitter, uint32_t function, uint32_t old,
                         struct profile_place place)
{
    return add_line(splitter, function, copy_frame(splitter, function, old), place.file,
                    place.line);
}

void line_frames_add(struct profile *profile)
{
    struct splitter splitter = {.profile = profile};
    profile_forget_rows(profile);
    uint32_t *sites = call_sites_split_stacks(profile);
    for (size_t row = 0; row < profile->stacks.count; row++) {
        struct profile_stack *node = &profile->stacks.items[row];
        struct profile_place site = sites[row] == PROFILE_NONE
                                        ? (struct profile_place){0}
                                        : profile->calls.items[sites[row]].place;
        if (node->parent != PROFILE_NONE)
            node->call_inlined = frame_at(&splitter, profile->stacks.items[node->parent].function,
                                          node->call_inlined, site);
    }
    free(sites);
    for (size_t row = 0; row < profile->splits.count; row++) {
        struct profile_split *split = &profile->splits.items[row];
        split->inlined =
            copy_frame(&splitter, profile->stacks.items[split->node].function, split->inlined);
    }
    for (size_t row = 0; row < profile->calls.count; row++) {
        struct profile_call *call = &profile->calls.items[row];
        call->inlined = frame_at(&splitter, call->caller, call->inlined, call->place);
    }
    for (size_t row = 0; row < profile->costs.count; row++) {
        struct profile_cost *cost = &profile->costs.items[row];
        cost->inlined = frame_at(&splitter, cost->function, cost->inlined, cost->place);
    }
    map_free(&splitter.frames);
    VECTOR_FREE(&splitter.chain);
}

void line_frames_mark(struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->functions.count; i++)
        analysis->functions.items[i].is_line = *analysis->functions.items[i].name == MARK;
}

struct line_frame line_frame_of(const struct analysis *analysis, uint32_t function)
{
    const char *name = analysis->functions.items[function].name;
    if (!analysis->functions.items[function].is_line)
        return (struct line_frame){name, 0};
    char *rest = NULL;
    uint32_t line = (uint32_t)strtoul(name + 1, &rest, 10);
    return (struct line_frame){profile_name(analysis->profile, (uint32_t)strtoul(rest, NULL, 10)),
                               line};
}
