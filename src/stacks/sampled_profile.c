#include "stacks/sampled_profile.h"

#include "base/memory.h"
#include "naming/naming.h"
#include "profile/stack_rows.h"
#include "stacks/kernel_symbols.h"
#include "stacks/runtimes.h"
#include "symbols/debuginfod.h"

#define UNNAMED_GENERATED_CODE "(generated code)"

struct node_facts {
    int64_t samples; /* with all below it */
    uint32_t row;    /* its node of the stack rows */
    uint32_t event;
    uint32_t runtime; /* the one that it runs in, or RUNTIME_NONE */
};

struct builder {
    struct profile *profile;
    struct stacks *stacks;
    const struct sampled_profile_options *options;
    struct naming *naming;
    struct stack_rows rows;
    struct node_facts *facts;
    uint32_t *objects; /* for each module, once used */
    struct map parts, first_of_path;
    VECTOR(struct object *) fetched;
    struct runtime_tally runtimes;
    int64_t cut_samples;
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

static bool has_build_id(const struct module *module)
{
    return module->object && *object_info(module->object)->build_id;
}

/* One path may have held several files. The naming tells apart those that have build ids. */
static uint32_t add_object(struct builder *builder, uint32_t index)
{
    struct profile *profile = builder->profile;
    const struct module *modules = builder->stacks->modules.all.items;
    const struct module *module = &modules[index];
    uint32_t *first = map_slot(&builder->first_of_path, profile_intern(profile, module->path), 0);
    *first = *first == MAP_ABSENT ? index : *first;
    bool is_distinct = *first == index || (!module->object && !modules[*first].object) ||
                       (has_build_id(module) && has_build_id(&modules[*first]));
    char *path = is_distinct      ? memory_copy_text(module->path)
                 : module->object ? memory_format("%s (file %u)", module->path, index)
                                  : memory_format("%s (replaced)", module->path);
    uint32_t object =
        naming_add_object(builder->naming, best_object(builder, module), path, module->load_bias);
    free(path);
    return object;
}

static struct named_frame frame_of(uint32_t function)
{
    return (struct named_frame){.function = function, .inlined = PROFILE_NONE};
}

static struct profile_place at_wanted_detail(const struct builder *builder,
                                             struct profile_place place)
{
    place.address = builder->options->skip_addresses ? 0 : place.address;
    place.line = builder->options->skip_lines ? 0 : place.line;
    return place;
}

static struct named_frame name_in_file(struct builder *builder, struct code_location location)
{
    struct naming *naming = builder->naming;
    modules_recover(&builder->stacks->modules, &location);
    if (builder->objects[location.module] == PROFILE_UNKNOWN)
        builder->objects[location.module] = add_object(builder, location.module);
    uint32_t object = builder->objects[location.module];
    /* An offset in a file that could not be read would later pass for an address in it. */
    if (!naming_object(naming, object))
        return frame_of(
            profile_add_function(builder->profile, (struct profile_function){.object = object}));
    uint64_t start = naming_function_start(naming, object, location.address);
    return (struct named_frame){
        .function = naming_function(naming, object, location.address),
        .inlined = naming_inlined(naming, object, location.address),
        .place = at_wanted_detail(builder, naming_place(naming, object, location.address)),
        .entry = at_wanted_detail(builder, naming_entry(naming, object, start)),
    };
}

static struct named_frame name_generated(struct builder *builder, const struct sample_node *node,
                                         const struct node_facts *facts)
{
    static const struct jit_code unnamed = {.name = UNNAMED_GENERATED_CODE};
    const struct modules *modules = &builder->stacks->modules;
    struct dated_address at = modules->dated.items[node->address];
    const struct jit_code *code =
        jit_map_code(modules->all.items[node->module].jit_map, at.address, at.moment);
    runtimes_count_generated(&builder->runtimes, facts->runtime, code != NULL, node->own.samples);
    code = code ? code : &unnamed;
    struct named_frame frame = frame_of(naming_generated_function(builder->naming, code));
    frame.place =
        at_wanted_detail(builder, naming_generated_place(builder->naming, code, at.address));
    frame.entry =
        at_wanted_detail(builder, naming_generated_place(builder->naming, code, code->range.start));
    /* No file holds the instructions. */
    frame.place.address = frame.entry.address = 0;
    return frame;
}

/* Kernel addresses stay out of the profile, since they would give away where the kernel lies. */
static struct named_frame name_node(struct builder *builder, const struct sample_node *node,
                                    struct node_facts *facts)
{
    static const char *const marks[] = {[MARK_UNKNOWN] = "???",
                                        [MARK_CUT] = "(cut stack)",
                                        [MARK_SKIPPED] = "(skipped frames)",
                                        [MARK_SIGNAL] = "(signal)",
                                        [MARK_MERGED] = "(merged stacks)"};
    struct modules *modules = &builder->stacks->modules;
    const char *path = modules->all.items[node->module].path;
    if (path) {
        if (facts->runtime == RUNTIME_NONE)
            facts->runtime = runtimes_enter(&builder->runtimes, path, facts->samples);
        return name_in_file(builder, (struct code_location){node->address, node->module});
    }
    if (node->module == MODULE_MARK) {
        builder->cut_samples += node->address == MARK_CUT ? facts->samples : 0;
        return frame_of(function_named(builder->profile, marks[node->address], NULL));
    }
    if (node->module != MODULE_KERNEL)
        return name_generated(builder, node, facts);
    const char *name = kernel_symbols_find(modules_kernel_symbols(modules), node->address);
    return frame_of(function_named(builder->profile, name ? name : "(kernel)", "[kernel]"));
}

/* The events of one program share a part. */
static uint32_t find_part(struct builder *builder, const struct stack_owner *owner)
{
    if (builder->options->into_first_part)
        return 0;
    struct profile_part part = builder->options->part;
    part.program = profile_intern(builder->profile, owner->program.text);
    part.program_pid = (uint32_t)owner->process;
    part.thread = (uint32_t)owner->thread;
    part.pid = part.thread ? part.program_pid : part.pid;
    uint32_t *index =
        map_slot(&builder->parts, part.program, hash_pair(part.program_pid, part.thread));
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)builder->profile->parts.count;
        VECTOR_PUSH(&builder->profile->parts, part);
    }
    return *index;
}

static void add_root(struct builder *builder, const struct sample_node *node,
                     struct node_facts *facts)
{
    const struct stack_owner *owner = &builder->stacks->owners.items[node->address];
    facts->event = owner->event;
    facts->runtime = RUNTIME_NONE;
    facts->row = stack_rows_add_root(&builder->rows, find_part(builder, owner));
    if (builder->options->programs_as_roots || node->own.samples > 0)
        facts->row = stack_rows_add_call(
            &builder->rows, facts->row,
            frame_of(function_named(builder->profile, owner->program.text, "[process]")));
}

static void add_nodes(struct builder *builder)
{
    const struct sample_tree *tree = &builder->stacks->tree;
    struct node_facts *facts = builder->facts;
    for (size_t i = tree->nodes.count; i-- > 0;) {
        facts[i].samples += tree->nodes.items[i].own.samples;
        if (tree->nodes.items[i].parent != NO_NODE)
            facts[tree->nodes.items[i].parent].samples += facts[i].samples;
    }
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct sample_node *node = &tree->nodes.items[i];
        if (facts[i].samples == 0)
            continue;
        if (node->parent == NO_NODE) {
            add_root(builder, node, &facts[i]);
            continue;
        }
        facts[i].event = facts[node->parent].event;
        facts[i].runtime = facts[node->parent].runtime;
        facts[i].row = stack_rows_add_call(&builder->rows, facts[node->parent].row,
                                           name_node(builder, node, &facts[i]));
    }
}

static void add_values(struct builder *builder, uint32_t event, bool extra)
{
    const struct sample_tree *tree = &builder->stacks->tree;
    struct sampled_columns columns = builder->options->columns[event];
    size_t count = builder->rows.nodes.count;
    cost_value *own = memory_zeroed(count, sizeof *own);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct sample_counts counts = tree->nodes.items[i].own;
        if (counts.samples > 0 && builder->facts[i].event == event)
            own[builder->facts[i].row] = extra ? counts.extra : counts.samples;
    }
    stack_rows_add_values(&builder->rows, extra ? columns.extra : columns.samples, !extra, own,
                          count);
    free(own);
}

int64_t sampled_profile_fill(struct profile *profile, struct stacks *stacks,
                             const struct sampled_profile_options *options)
{
    const struct modules *modules = &stacks->modules;
    /* Direct recursion is folded, or each sample of it would add a path of its own. */
    struct builder builder = {
        .profile = profile,
        .stacks = stacks,
        .options = options,
        .naming = naming_create(profile, (struct naming_options){0}),
        .rows = {profile, options->skip_stacks, .fold_recursion = true},
        .objects = memory_zeroed(modules->all.count, sizeof(uint32_t)),
        .facts = memory_zeroed(stacks->tree.nodes.count + 1, sizeof(struct node_facts)),
    };
    profile->has_addresses |= !options->skip_addresses;
    profile->has_lines = true;
    profile->stacks_merged |= stacks->tree.merged;
    for (size_t i = 0; i < modules->all.count; i++)
        if (modules->all.items[i].jit_map)
            jit_map_refresh(modules->all.items[i].jit_map);
    add_nodes(&builder);
    if (builder.parts.count == 0 && !options->into_first_part)
        VECTOR_PUSH(&profile->parts, options->part);
    for (uint32_t event = 0; event < options->event_count; event++) {
        if (options->columns[event].samples != PROFILE_NONE)
            add_values(&builder, event, false);
        if (options->columns[event].extra != PROFILE_NONE)
            add_values(&builder, event, true);
    }
    naming_advise(builder.naming);
    runtimes_advise(&builder.runtimes, profile, stacks->tally.samples);

    naming_free(builder.naming);
    for (size_t i = 0; i < builder.fetched.count; i++)
        object_close(builder.fetched.items[i]);
    VECTOR_FREE(&builder.fetched);
    stack_rows_free(&builder.rows);
    map_free(&builder.parts);
    map_free(&builder.first_of_path);
    free(builder.objects);
    free(builder.facts);
    return builder.cut_samples;
}
