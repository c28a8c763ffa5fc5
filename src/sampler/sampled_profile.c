#include "sampler/sampled_profile.h"

#include "base/memory.h"
#include "naming/naming.h"
#include "profile/select.h"
#include "sampler/kernel_symbols.h"
#include "symbols/debuginfod.h"

#define UNNAMED_GENERATED_CODE "(generated code)"

/* What a node of the tree is in the profile. */
struct named_node {
    struct sample_counts total; /* with all below it */
    struct profile_place place, entry;
    uint32_t function, inlined, part;
    uint32_t stack, call; /* rows; PROFILE_NONE for a thread's root, and `call` for any root */
    uint32_t first_child, next_sibling;
};

struct builder {
    struct profile *profile;
    struct samples *samples;
    struct naming *naming;
    size_t samples_column;
    struct profile_part part;
    uint32_t *objects; /* for each module, once used */
    VECTOR(struct object *) fetched;
    struct named_node *named;
    int64_t cut_samples, unnamed_generated_samples;
};

/* A download would lose samples, so debug files are fetched only now. */
static struct object *best_object(struct builder *builder, const struct module *module)
{
    const struct object_info *info = module->object ? object_info(module->object) : NULL;
    if (!info || info->has_debug_info || !*info->build_id || !debuginfod_is_configured())
        return module->object;
    struct error ignored;
    struct object *fetched = object_open_recorded(module->path, info->build_id, NULL, &ignored);
    VECTOR_PUSH(&builder->fetched, fetched);
    return fetched && object_info(fetched)->has_debug_info ? fetched : module->object;
}

static uint32_t function_named(struct profile *profile, const char *name, const char *object)
{
    uint32_t index =
        object ? profile_add_object(profile, profile_intern(profile, object)) : PROFILE_UNKNOWN;
    return profile_add_function(
        profile, (struct profile_function){profile_intern(profile, name), PROFILE_UNKNOWN, index});
}

static void name_in_file(struct builder *builder, const struct sample_node *node,
                         struct named_node *named)
{
    const struct module *module = &builder->samples->modules.all.items[node->module];
    uint32_t *object = &builder->objects[node->module];
    if (*object == PROFILE_UNKNOWN)
        *object = naming_add_object(builder->naming, best_object(builder, module), module->path,
                                    module->load_bias);
    named->function = naming_function(builder->naming, *object, node->address);
    named->place = naming_place(builder->naming, *object, node->address);
    named->inlined = naming_inlined(builder->naming, *object, node->address);
    named->entry = naming_entry(builder->naming, *object,
                                naming_function_start(builder->naming, *object, node->address));
}

/* Kernel addresses stay out of the profile, since they would give away where the kernel lies. */
static void name_node(struct builder *builder, const struct sample_node *node,
                      struct named_node *named)
{
    static const char *const marks[] = {[MARK_UNKNOWN] = "???",
                                        [MARK_CUT] = "(cut stack)",
                                        [MARK_SIGNAL] = "(signal)",
                                        [MARK_MERGED] = "(merged stacks)"};
    struct modules *modules = &builder->samples->modules;
    const struct module *module = &modules->all.items[node->module];
    named->inlined = PROFILE_NONE;
    if (module->path) {
        name_in_file(builder, node, named);
    } else if (node->module == MODULE_MARK) {
        named->function = function_named(builder->profile, marks[node->address], NULL);
        builder->cut_samples += node->address == MARK_CUT ? named->total.samples : 0;
    } else if (node->module == MODULE_KERNEL) {
        const char *name = kernel_symbols_find(modules_kernel_symbols(modules), node->address);
        named->function = function_named(builder->profile, name ? name : "(kernel)", "[kernel]");
    } else {
        const struct object_function *entry = jit_map_find(module->jit_map, node->address);
        named->function =
            naming_jit_function(builder->naming, entry ? entry->raw_name : UNNAMED_GENERATED_CODE);
        builder->unnamed_generated_samples += entry ? 0 : node->own.samples;
    }
}

static void add_counts(const struct builder *builder, cost_value *values,
                       struct sample_counts counts)
{
    values[builder->samples_column] += counts.samples;
    if (builder->profile->events.count > 1)
        values[1 - builder->samples_column] += counts.extra;
}

static uint32_t add_part(struct builder *builder, uint64_t process_and_thread)
{
    struct profile_part part = builder->part;
    part.thread = (uint32_t)process_and_thread;
    part.pid = process_and_thread ? (uint32_t)(process_and_thread >> 32) : part.pid;
    VECTOR_PUSH(&builder->profile->parts, part);
    return (uint32_t)builder->profile->parts.count - 1;
}

/* Direct recursion is folded, or each sample of it would add a path of its own. */
static uint32_t stack_row(struct profile *profile, const struct named_node *named,
                          const struct named_node *caller)
{
    if (caller && caller->function == named->function && caller->inlined == PROFILE_NONE)
        return caller->stack;
    return profile_stack_row(
        profile, &(struct profile_stack){.call_address = caller ? caller->place.address : 0,
                                         .parent = caller ? caller->stack : PROFILE_NONE,
                                         .function = named->function,
                                         .part = named->part,
                                         .call_inlined = caller ? caller->inlined : PROFILE_NONE});
}

static void add_rows(struct builder *builder, uint32_t index)
{
    struct profile *profile = builder->profile;
    const struct sample_node *node = &builder->samples->tree.nodes.items[index];
    struct named_node *named = &builder->named[index];
    const struct named_node *parent =
        node->parent == NO_NODE ? NULL : &builder->named[node->parent];
    const struct named_node *caller = parent && parent->stack != PROFILE_NONE ? parent : NULL;
    named->stack = named->call = PROFILE_NONE;
    if (node->module == MODULE_THREAD) {
        named->part = add_part(builder, node->address);
        return;
    }
    named->part = parent ? parent->part : 0;
    name_node(builder, node, named);
    named->stack = stack_row(profile, named, caller);
    if (caller)
        named->call = profile_call_row(profile, &(struct profile_call){.place = caller->place,
                                                                       .target = named->entry,
                                                                       .caller = caller->function,
                                                                       .callee = named->function,
                                                                       .part = named->part,
                                                                       .inlined = caller->inlined});
    if (node->own.samples == 0)
        return;
    uint32_t cost = profile_cost_row(profile, &(struct profile_cost){named->place, named->function,
                                                                     named->part, named->inlined});
    add_counts(builder, profile_cost_values(profile, cost), node->own);
    add_counts(builder, profile_stack_values(profile, named->stack), node->own);
    uint32_t split = profile_split_row(profile, named->stack, named->inlined);
    add_counts(builder, profile_split_values(profile, split), node->own);
}

/* Walks one root's subtree. A sample counts once for a call, however often recursion repeats it. */
static void count_calls(struct builder *builder, uint32_t root, uint32_t *times_on_path)
{
    const struct sample_node *nodes = builder->samples->tree.nodes.items;
    for (uint32_t index = root; index != NO_NODE;) {
        const struct named_node *named = &builder->named[index];
        if (named->call != PROFILE_NONE && times_on_path[named->call]++ == 0) {
            add_counts(builder, profile_call_values(builder->profile, named->call), named->total);
            builder->profile->calls.items[named->call].count += (uint64_t)named->total.samples;
        }
        uint32_t next = named->first_child;
        for (; next == NO_NODE && index != NO_NODE; index = nodes[index].parent) {
            if (builder->named[index].call != PROFILE_NONE)
                times_on_path[builder->named[index].call]--;
            next = builder->named[index].next_sibling;
        }
        index = next;
    }
}

/* Also links each node that has samples to its parent. */
static void sum_subtrees(struct builder *builder)
{
    const struct sample_tree *tree = &builder->samples->tree;
    for (size_t i = 0; i < tree->nodes.count; i++)
        builder->named[i] = (struct named_node){
            .total = tree->nodes.items[i].own, .first_child = NO_NODE, .next_sibling = NO_NODE};
    for (uint32_t i = (uint32_t)tree->nodes.count; i-- > 0;) {
        struct named_node *named = &builder->named[i];
        if (tree->nodes.items[i].parent == NO_NODE || named->total.samples == 0)
            continue;
        struct named_node *parent = &builder->named[tree->nodes.items[i].parent];
        parent->total.samples += named->total.samples;
        parent->total.extra += named->total.extra;
        named->next_sibling = parent->first_child;
        parent->first_child = i;
    }
}

static void build(struct builder *builder)
{
    const struct sample_tree *tree = &builder->samples->tree;
    sum_subtrees(builder);
    if (!builder->samples->options->separate_threads || builder->samples->tally.samples == 0)
        add_part(builder, 0);
    for (uint32_t i = 0; i < tree->nodes.count; i++)
        if (builder->named[i].total.samples > 0)
            add_rows(builder, i);
    uint32_t *times_on_path = memory_zeroed(builder->profile->calls.count + 1, sizeof(uint32_t));
    for (uint32_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].parent == NO_NODE && builder->named[i].total.samples > 0)
            count_calls(builder, i, times_on_path);
    free(times_on_path);
}

int64_t sampled_profile_fill(struct profile *profile, struct samples *samples,
                             size_t samples_column, struct profile_part part)
{
    const struct modules *modules = &samples->modules;
    struct builder builder = {
        .profile = profile,
        .samples = samples,
        .naming = naming_create(profile, (struct naming_options){0}),
        .samples_column = samples_column,
        .part = part,
        .objects = memory_zeroed(modules->all.count, sizeof(uint32_t)),
        .named = memory_zeroed(samples->tree.nodes.count + 1, sizeof(struct named_node)),
    };
    profile->sampled = profile->has_addresses = profile->has_lines = profile->has_call_graph = true;
    profile->stacks_merged = samples->tree.merged;
    for (size_t i = 0; i < modules->all.count; i++)
        if (modules->all.items[i].jit_map)
            jit_map_refresh(modules->all.items[i].jit_map);
    build(&builder);
    profile_drop_idle_splits(profile);
    naming_advise(builder.naming);
    if (builder.unnamed_generated_samples * 50 > samples->tally.samples)
        profile_warn(profile,
                     "no names for %.0f%% of the samples, in generated code: have the runtime "
                     "write /tmp/perf-<pid>.map, as node does with --perf-basic-prof",
                     100.0 * (double)builder.unnamed_generated_samples /
                         (double)samples->tally.samples);

    naming_free(builder.naming);
    for (size_t i = 0; i < builder.fetched.count; i++)
        object_close(builder.fetched.items[i]);
    VECTOR_FREE(&builder.fetched);
    free(builder.objects);
    free(builder.named);
    return builder.cut_samples;
}
