/* The call tree, top-down or inverted. */
#include "analysis/tree/start_up.h"
#include "analysis/values.h"
#include "report/text/records.h"
#include "report/text/reports.h"

#define TEXT_MIN_SHARE 0.5
/* An inverted tree has a node for each step of each path. Past this many, small ones are cut. */
#define INVERTED_STEP_LIMIT 5000000U
#define LARGE_INVERTED_MIN_SHARE 0.01
#define DEEPEST_INDENT 40U

struct shown_tree {
    const struct view *view;
    struct call_tree tree; /* linked in order of cost, and without the nodes that are left out */
    cost_value *guessed;   /* as in the whole tree */
    bool *guessed_functions;
    uint32_t *folded; /* as from call_tree_fold_start_up, or NULL */
    bool inverted, mentions_guess;
    bool ends_at_main; /* or its callers would take four rows of the screen on every path */
    size_t left_out;
    uint32_t deepest;
};

static cost_value weight_of(const struct shown_tree *shown, uint32_t node)
{
    return value_magnitude(view_lead(shown->view, call_tree_inclusive(&shown->tree, node)));
}

/* The guesses that can have changed the nodes inside a focus. */
static cost_value guessed_inside(const struct call_tree *tree, const struct analysis *analysis,
                                 bool *inside)
{
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct call_tree_node node = tree->nodes.items[i];
        if (inside[i] && node.parent != PROFILE_NONE &&
            analysis->functions.items[node.function].inlined)
            inside[node.parent] = true;
    }
    cost_value guessed = 0;
    for (size_t i = 0; i < tree->guesses.count; i++)
        if (inside[tree->guesses.items[i].node])
            guessed = value_sum(guessed, tree->guesses.items[i].amount);
    return guessed;
}

/* Top-down, the outermost focused function of each path becomes its root. Inverted, the paths are
 * cut there, so that all the cost below counts as its own. Returns how much is guessed. */
static cost_value apply_focus(struct shown_tree *shown, const bool *focus)
{
    struct call_tree *tree = &shown->tree;
    bool inverted = shown->inverted;
    struct call_tree focused;
    call_tree_init(&focused, tree->event_count);
    focused.estimated = tree->estimated;
    uint32_t *copies = indices_allocate(tree->nodes.count);
    bool *inside = memory_zeroed(tree->nodes.count, sizeof *inside);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        uint32_t parent = node.parent == PROFILE_NONE ? PROFILE_NONE : copies[node.parent];
        bool below = node.parent != PROFILE_NONE && inside[node.parent];
        inside[i] = below || focus[node.function];
        if (inverted && below)
            copies[i] = parent;
        else if (inverted || inside[i])
            copies[i] = call_tree_child(&focused, parent, node.function);
        if (!inside[i])
            continue;
        focused.nodes.items[copies[i]].calls += node.calls;
        values_add(call_tree_self(&focused, copies[i]), call_tree_self(tree, i), tree->event_count);
    }
    call_tree_finish(&focused);
    cost_value guessed = guessed_inside(tree, shown->view->analysis, inside);
    free(inside);
    free(copies);
    call_tree_free(tree);
    *tree = focused;
    return guessed;
}

/* At most this many nodes are in the inverted tree's first levels. */
static uint64_t count_inverted_steps(const struct call_tree *tree, uint64_t levels)
{
    uint64_t steps = 0;
    uint32_t *depths = memory_zeroed(tree->nodes.count, sizeof *depths);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint32_t parent = tree->nodes.items[i].parent;
        depths[i] = parent == PROFILE_NONE ? 0 : depths[parent] + 1;
        steps += depths[i] < levels ? depths[i] : levels;
    }
    free(depths);
    return steps;
}

static void invert(struct shown_tree *shown, const struct tree_options *options, double min_share)
{
    const struct view *view = shown->view;
    /* With a level more than is shown, the last that is shown has its true self cost. */
    uint64_t levels =
        options->depth && options->depth < UINT32_MAX ? options->depth + 1 : UINT64_MAX;
    if (min_share == 0 && options->min_share < 0 &&
        count_inverted_steps(&shown->tree, levels) > INVERTED_STEP_LIMIT) {
        min_share = LARGE_INVERTED_MIN_SHARE;
        if (view->format != FORMAT_TEXT || view->top == 0)
            profile_warn(view->analysis->profile,
                         "the inverted tree is very large, so callers below %g%% count as self "
                         "cost; --min-share=0 keeps them all",
                         min_share);
    }
    struct call_tree inverted;
    call_tree_invert(&inverted, &shown->tree, view->events[0],
                     min_share / 100 * (double)value_magnitude(view_total(view)), levels);
    call_tree_free(&shown->tree);
    shown->tree = inverted;
}

static void fold_start_up(struct shown_tree *shown)
{
    struct call_tree shorter;
    shown->folded = call_tree_fold_start_up(&shorter, &shown->tree, shown->view->analysis,
                                            shown->view->events[0]);
    call_tree_free(&shown->tree);
    shown->tree = shorter;
}

struct candidate {
    cost_value weight; /* at most its parent's, so that a parent is always chosen first */
    uint32_t node;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->node, b->node);
}

/* Keeps the costliest nodes that the limits allow, and links them anew. */
static void prune(struct shown_tree *shown, uint64_t depth_limit, double min_share,
                  size_t other_lines)
{
    struct call_tree *tree = &shown->tree;
    struct call_tree_node *nodes = tree->nodes.items;
    double least = min_share / 100 * (double)value_magnitude(view_total(shown->view));
    cost_value *weights = values_allocate(tree->nodes.count, 1);
    VECTOR(struct candidate) candidates = {0};
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at)) {
        if (at.leaving)
            continue;
        uint32_t parent = nodes[at.node].parent;
        cost_value weight = weight_of(shown, at.node);
        weights[at.node] =
            parent != PROFILE_NONE && weights[parent] < weight ? weights[parent] : weight;
        at.leaving = (double)weight < least || (depth_limit && at.depth >= depth_limit);
        if (at.leaving)
            continue;
        VECTOR_PUSH(&candidates, (struct candidate){weights[at.node], at.node});
        const char *name = shown->view->analysis->functions.items[nodes[at.node].function].name;
        at.leaving = shown->ends_at_main && strcmp(name, "main") == 0;
    }
    free(weights);
    if (candidates.count > 0)
        qsort(candidates.items, candidates.count, sizeof(struct candidate), compare_candidates);
    size_t kept = view_row_limit(shown->view, candidates.count, other_lines);
    shown->left_out = candidates.count - kept;

    tree->first_root = PROFILE_NONE;
    for (size_t i = 0; i < kept; i++)
        nodes[candidates.items[i].node].first_child = PROFILE_NONE;
    while (kept-- > 0) {
        uint32_t node = candidates.items[kept].node;
        uint32_t parent = nodes[node].parent;
        uint32_t *first = parent == PROFILE_NONE ? &tree->first_root : &nodes[parent].first_child;
        nodes[node].next_sibling = *first;
        *first = node;
    }
    VECTOR_FREE(&candidates);
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at))
        shown->deepest = at.depth > shown->deepest ? at.depth : shown->deepest;
}

/* The lines that join a row to its parent. A tree too deep for the screen is compact: an only
 * child stays at its parent's indentation. */
struct branches {
    bool compact;
    size_t levels;
    bool continues[DEEPEST_INDENT];
};

static bool is_indented(const struct call_tree *tree, const struct branches *branches,
                        uint32_t index)
{
    struct call_tree_node node = tree->nodes.items[index];
    return node.parent != PROFILE_NONE &&
           !(branches->compact && node.next_sibling == PROFILE_NONE &&
             tree->nodes.items[node.parent].first_child == index);
}

static const char *draw_branches(struct table *table, const struct call_tree *tree,
                                 struct branches *branches, uint32_t index)
{
    char text[(DEEPEST_INDENT + 2) * sizeof "│ "] = "";
    char *end = text;
    for (size_t level = 0; level < branches->levels && level < DEEPEST_INDENT; level++)
        end = stpcpy(end, branches->continues[level] ? "│ " : "  ");
    struct call_tree_node node = tree->nodes.items[index];
    if (is_indented(tree, branches, index)) {
        stpcpy(end, node.next_sibling != PROFILE_NONE ? "├ " : "└ ");
        if (branches->levels < DEEPEST_INDENT)
            branches->continues[branches->levels] = node.next_sibling != PROFILE_NONE;
        branches->levels++;
    } else if (node.parent != PROFILE_NONE) {
        stpcpy(end, "↓ ");
    }
    return table_keep(table, text);
}

/* Returns whether it shows start-up that is folded. */
static bool print_table(const struct shown_tree *shown)
{
    bool any_folded = false;
    const struct view *view = shown->view;
    const struct call_tree *tree = &shown->tree;
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, false, "%s", "");
    table_column(&table, COLUMN_NUMBER, false, "%s",
                 shown->inverted ? view_event_name(view, 0) : "Incl.");
    table_column(&table, COLUMN_NUMBER, true, "Self");
    table_column(&table, COLUMN_NUMBER, true, "Calls");
    view_other_event_columns(view, &table);
    table_column(&table, COLUMN_NAME, false,
                 shown->inverted ? "Function, then its callers" : "Function");
    table_column(&table, COLUMN_TEXT, true, "Where");

    struct branches branches = {.compact = shown->deepest >
                                           (view->terminal.width ? view->terminal.width / 8 : 20)};
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at)) {
        if (at.leaving) {
            branches.levels -= is_indented(tree, &branches, at.node);
            continue;
        }
        struct call_tree_node node = tree->nodes.items[at.node];
        const cost_value *inclusive = call_tree_inclusive(tree, at.node);
        const struct analysis_function *function = &view->analysis->functions.items[node.function];
        table_share(&table, view_lead(view, inclusive), view_total(view));
        table_count(&table, view_lead(view, inclusive));
        if (shown->inverted)
            table_blank(&table);
        else
            table_count(&table, view_lead(view, call_tree_self(tree, at.node)));
        table_calls(&table, node.calls, false);
        view_other_event_cells(view, &table, inclusive);
        const char *prefix = draw_branches(&table, tree, &branches, at.node);
        bool is_guess = function->is_flattened || (shown->mentions_guess && function->inlined &&
                                                   shown->guessed_functions[node.function]);
        bool is_folded = shown->folded && shown->folded[at.node] > 0;
        any_folded |= is_folded;
        table_function_marked(&table, function,
                              is_folded  ? "start-up"
                              : is_guess ? "estimate"
                                         : NULL)
            ->prefix = prefix;
        table_place(&table, function);
    }
    table_print(&table, &view->terminal);
    table_free(&table);
    return any_folded;
}

/* A flat list, because parsers limit how deeply JSON may nest. */
static void write_records(const struct shown_tree *shown)
{
    const struct view *view = shown->view;
    const struct call_tree *tree = &shown->tree;
    bool has_calls = view->analysis->has_call_counts && !tree->estimated && !shown->inverted;
    const struct record_field fields[] = {
        {.name = "id"},
        {.name = "parent"},
        {.name = "depth"},
        RECORD_FUNCTION_FIELDS,
        {"self", true, false},
        {"inclusive", true, false},
        {"calls", false, !has_calls},
        {.name = "estimated"},
        {0},
    };
    struct records records;
    records_open_profile(&records, view);
    if (view->format == FORMAT_JSON) {
        json_bool(&records.json, "estimated", tree->estimated);
        json_costs(&records.json, "estimated_inlines", view, shown->guessed);
        json_bool(&records.json, "inverted", shown->inverted);
    }
    records_begin_list(&records, "nodes", fields);
    uint32_t *path = indices_allocate(shown->deepest + 1);
    uint32_t written = 0;
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at)) {
        if (at.leaving)
            continue;
        struct call_tree_node node = tree->nodes.items[at.node];
        path[at.depth] = written++;
        records_count(&records, path[at.depth]);
        if (at.depth > 0)
            records_count(&records, path[at.depth - 1]);
        else
            records_text(&records, NULL);
        records_count(&records, at.depth);
        const struct analysis_function *function = &view->analysis->functions.items[node.function];
        records_function(&records, function);
        records_costs(&records, call_tree_self(tree, at.node));
        records_costs(&records, call_tree_inclusive(tree, at.node));
        records_count(&records, node.calls);
        records_bool(&records, tree->estimated || function->is_flattened ||
                                   shown->guessed_functions[node.function]);
    }
    free(path);
    records_end_list(&records);
    records_close(&records);
}

static double share_of_total(const struct shown_tree *shown)
{
    const struct call_tree *tree = &shown->tree;
    double sum = 0;
    for (uint32_t root = tree->first_root; root != PROFILE_NONE;
         root = tree->nodes.items[root].next_sibling)
        sum += (double)weight_of(shown, root);
    double total = (double)value_magnitude(view_total(shown->view));
    return sum < total ? sum / total : 1;
}

void report_tree(const struct view *view, const struct tree_options *options)
{
    bool is_text = view->format == FORMAT_TEXT;
    double min_share = options->min_share >= 0               ? options->min_share
                       : is_text && view->top == TOP_DEFAULT ? TEXT_MIN_SHARE
                                                             : 0;
    struct shown_tree shown = {.view = view,
                               .inverted = options->inverted,
                               .ends_at_main = options->inverted && is_text &&
                                               view->top == TOP_DEFAULT && options->min_share < 0};
    /* Focusing and inverting add small nodes up; otherwise those below the limit never show. */
    double least = options->focus || options->inverted
                       ? 0
                       : min_share / 100 * (double)value_magnitude(view_total(view));
    call_tree_build_coarse(&shown.tree, view->analysis, view->events[0], least);
    shown.guessed_functions = call_tree_guessed_functions(&shown.tree, view->analysis);
    shown.guessed = shown.tree.guessed;
    shown.tree.guessed = NULL;
    cost_value guessed =
        options->focus ? apply_focus(&shown, options->focus) : view_lead(view, shown.guessed);
    char *guess = text_describe_guess(guessed, call_tree_total(&shown.tree, view->events[0]));
    shown.mentions_guess = guess != NULL;
    /* The default limit is a share of what was asked for, however cheap that is. */
    if (options->focus && options->min_share < 0)
        min_share *= share_of_total(&shown);
    if (options->inverted)
        invert(&shown, options, min_share);
    else if (is_text && !options->focus && !options->shows_start_up && view->top != 0)
        fold_start_up(&shown);

    size_t other_lines = is_text ? view_print_heading(view) + 2 + shown.tree.estimated +
                                       2 * (guess != NULL) + 2 * view->analysis->flattens_loops +
                                       (shown.folded != NULL)
                                 : 0;
    prune(&shown, options->depth, min_share, other_lines);
    if (is_text) {
        if (shown.tree.estimated)
            terminal_line(&view->terminal, STYLE_WARM,
                          "An estimate, from caller-callee pairs; recorded stacks make it exact.");
        if (guess)
            terminal_line(&view->terminal, STYLE_FAINT, "%s.", guess);
        if (view->analysis->flattens_loops)
            terminal_line(&view->terminal, STYLE_FAINT, TEXT_FLATTENED_LOOPS ".");
        if (print_table(&shown))
            terminal_line(
                &view->terminal, STYLE_FAINT,
                "(start-up): the runtime's frames are folded into it; --start-up shows them.");
        if (shown.left_out > 0)
            terminal_line(
                &view->terminal, STYLE_FAINT,
                "Cheaper paths are left out; see --top=N, --focus=FUNCTION and --depth=N.");
    } else {
        write_records(&shown);
    }
    free(guess);
    free(shown.guessed);
    free(shown.guessed_functions);
    free(shown.folded);
    call_tree_free(&shown.tree);
}
