/* One layer's totals, functions, groups, arcs and call tree. */
#include "analysis/margin.h"
#include "analysis/tree/call_tree.h"
#include "report/page/writer.h"
#include "report/text.h"

const char *const page_grouping_names[PAGE_GROUPINGS] = {"function", "file", "object", "class",
                                                         "process"};

void page_put_costs(struct page_table *table, const struct page_layer *layer, const char *family,
                    const cost_value *values)
{
    for (size_t event = 0; event < layer->event_count; event++) {
        uint32_t own = layer->events[event];
        page_put_numbered(table, family, event, own == PROFILE_NONE ? 0 : values[own]);
    }
}

/* `analysis` is the layer's own, or one of its groups. */
static void put_function(struct page_table *table, const struct page_layer *layer,
                         const struct analysis *analysis, size_t function, uint32_t number)
{
    page_put(table, "id", number);
    page_put(table, "calls", (int64_t)analysis->functions.items[function].calls);
    page_put(table, "estimated", analysis->functions.items[function].estimated);
    page_put(table, "count_estimated", analysis->functions.items[function].count_estimated);
    page_put_costs(table, layer, "self", analysis_self(analysis, function));
    page_put_costs(table, layer, "inclusive", analysis_inclusive(analysis, function));
    page_end_row(table);
}

static uint32_t number_group(struct page_writer *writer, const struct page_layer *layer,
                             enum grouping grouping, const char *name)
{
    uint32_t own = profile_intern(layer->analysis->profile, name);
    return page_number_name(&writer->groups[grouping], page_adopt_name(writer, layer, own));
}

/* A function's group is that of the first row which both analyses give to it. */
static void note_members(struct page_writer *writer, const struct page_layer *layer,
                         const struct analysis *groups, const uint32_t *numbers, uint32_t function,
                         uint32_t inlined)
{
    const struct profile *profile = groups->profile;
    for (;; inlined = profile->inlines.items[inlined].parent) {
        uint32_t member =
            layer->functions[analysis_function_of(layer->analysis, function, inlined)];
        uint32_t *group = &writer->functions.items[member].groups[groups->options.grouping];
        if (*group == PROFILE_NONE)
            *group = numbers[analysis_function_of(groups, function, inlined)];
        if (inlined == PROFILE_NONE)
            return;
    }
}

static void note_groups(struct page_writer *writer, const struct page_layer *layer,
                        const struct analysis *groups, const uint32_t *numbers)
{
    const struct profile *profile = groups->profile;
    for (size_t row = 0; row < profile->costs.count; row++) {
        const struct profile_cost *cost = &profile->costs.items[row];
        if (analysis_counts_part(groups, cost->part))
            note_members(writer, layer, groups, numbers, cost->function, cost->inlined);
    }
    for (size_t row = 0; row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        if (!analysis_counts_part(groups, call->part))
            continue;
        note_members(writer, layer, groups, numbers, call->caller, call->inlined);
        note_members(writer, layer, groups, numbers, call->callee, PROFILE_NONE);
    }
}

static void write_groups(struct page_writer *writer, const struct page_layer *layer,
                         enum grouping grouping)
{
    struct profile *profile = layer->analysis->profile;
    struct analysis_options options = layer->analysis->options;
    options.grouping = grouping;
    struct analysis groups;
    analysis_build(&groups, profile, options);

    struct page_table table = {0};
    VECTOR(uint32_t) numbers = {0};
    for (size_t i = 0; i < groups.functions.count; i++) {
        VECTOR_PUSH(&numbers,
                    number_group(writer, layer, grouping, groups.functions.items[i].name));
        put_function(&table, layer, &groups, i, numbers.items[i]);
    }
    page_table_write(&table, writer->out, "%s/groups.%s", layer->name,
                     page_grouping_names[grouping]);
    bool is_whole =
        layer->analysis == writer->request->analysis || layer->analysis == writer->request->base;
    if (is_whole && grouping != GROUP_BY_PROCESS)
        note_groups(writer, layer, &groups, numbers.items);
    VECTOR_FREE(&numbers);
    analysis_free(&groups);
}

static void write_arcs(struct page_writer *writer, const struct page_layer *layer)
{
    const struct analysis *analysis = layer->analysis;
    struct page_table table = {0};
    for (size_t i = 0; i < analysis->arcs.count; i++) {
        const struct analysis_arc *arc = &analysis->arcs.items[i];
        page_put(&table, "caller", layer->functions[arc->caller]);
        page_put(&table, "callee", layer->functions[arc->callee]);
        page_put(&table, "count", (int64_t)arc->count);
        page_put(&table, "recursive", arc->recursive);
        page_put(&table, "has_cost", arc->has_cost);
        page_put(&table, "estimated", arc->estimated);
        page_put(&table, "count_estimated", arc->count_estimated);
        page_put_costs(&table, layer, "cost", analysis_arc_cost(analysis, i));
        page_end_row(&table);
    }
    page_table_write(&table, writer->out, "%s/arcs", layer->name);
}

void page_write_tree(FILE *out, void *opaque_layer)
{
    struct page_layer *layer = opaque_layer;
    struct call_tree tree;
    call_tree_build(&tree, layer->analysis);
    struct page_table table = {0};
    for (struct tree_walk at = call_tree_walk(&tree); at.node != PROFILE_NONE;
         call_tree_step(&tree, &at)) {
        if (at.leaving)
            continue;
        page_put(&table, "depth", at.depth);
        page_put(&table, "function", layer->functions[tree.nodes.items[at.node].function]);
        page_put_costs(&table, layer, "self", call_tree_self(&tree, at.node));
        page_end_row(&table);
    }
    page_table_write(&table, out, "%s/tree", layer->name);
    for (size_t event = 0; event < tree.event_count; event++)
        if (!text_guess_is_notable(tree.guessed[event], layer->analysis->totals[event]))
            tree.guessed[event] = 0;
    page_put_costs(&table, layer, "guessed", tree.guessed);
    page_put(&table, "merged", layer->analysis->profile->stacks_merged);
    page_put(&table, "flattened", layer->analysis->flattens_loops);
    page_table_write(&table, out, "%s/doubts", layer->name);
    layer->guessed = tree.guessed;
    tree.guessed = NULL;
    call_tree_free(&tree);
}

void page_write_figures(struct page_writer *writer, const struct page_layer *layer)
{
    const struct analysis *analysis = layer->analysis;
    struct page_table table = {0};
    page_put_costs(&table, layer, "cost", analysis->totals);
    for (size_t event = 0; event < layer->event_count; event++) {
        uint32_t own = layer->events[event];
        page_put_numbered(&table, "samples", event,
                          own == PROFILE_NONE ? 0 : (int64_t)margin_sample_count(analysis, own));
        page_put_numbered(&table, "has_negative", event,
                          own != PROFILE_NONE && analysis->has_negative[own]);
    }
    page_table_write(&table, writer->out, "%s/totals", layer->name);
    for (size_t i = 0; i < analysis->functions.count; i++)
        put_function(&table, layer, analysis, i, layer->functions[i]);
    page_table_write(&table, writer->out, "%s/functions", layer->name);
    for (enum grouping grouping = GROUP_BY_FILE; grouping < PAGE_GROUPINGS; grouping++)
        write_groups(writer, layer, grouping);
    write_arcs(writer, layer);
}
