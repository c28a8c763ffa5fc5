/* Makes a profile's costs, calls and stacks from weighted stacks of named frames, which is all that
 * most profilers' files hold. Memory follows the distinct stacks.
 *
 * A reader adds its events and a root, descends from there frame by frame, adds values to the node
 * that it reaches, and finishes. A failure is remembered until then. */
#ifndef FINEGRIND_FORMATS_FOREIGN_STACK_BUILDER_H
#define FINEGRIND_FORMATS_FOREIGN_STACK_BUILDER_H

#include "formats/loader.h"

/* The event that counts samples, from which margins of error follow. */
#define STACK_SAMPLES_EVENT "samples"

/* Zero means unknown. */
struct stack_frame {
    struct profile_function function;
    uint32_t file, line; /* what it was running, or where it made its call */
    uint32_t inlined;    /* 1 if it is inlined into the frame before, else 0 */
};

struct stack_event {
    uint32_t name, long_name;
    VECTOR(cost_value) own; /* for the first nodes; the others have none */
    cost_value magnitude;
};

/* Set the first two fields, and zero the rest. */
struct stack_builder {
    struct loader *loader;
    const struct input *input;
    VECTOR(struct stack_event) events; /* the first one leads */
    VECTOR(struct stack_frame) frames;
    VECTOR(struct stack_node) nodes;
    struct hash_index frame_index, node_index;
    struct map roots;
    bool cut; /* set by the reader, for a warning */
    bool failed;
};

/* Each returns the index of the equal entry, adding it if it is new. `long_name` may be NULL. */
uint32_t stack_builder_event(struct stack_builder *builder, const char *name,
                             const char *long_name);
uint32_t stack_builder_root(struct stack_builder *builder, struct profile_part part);
uint32_t stack_builder_frame(struct stack_builder *builder, struct stack_frame frame);
uint32_t stack_builder_child(struct stack_builder *builder, uint32_t parent, uint32_t frame);

/* What is added to a root goes to an unknown function. */
void stack_builder_add(struct stack_builder *builder, uint32_t node, uint32_t event,
                       cost_value value);

/* Multiplies an event's values so far, for a finer unit. */
void stack_builder_scale(struct stack_builder *builder, uint32_t event, cost_value factor);

/* Frees the builder. If the reader succeeded, it first adds the rows to the loader's profile. */
bool stack_builder_finish(struct stack_builder *builder, bool succeeded);

#endif
