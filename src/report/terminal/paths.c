/* The call tree behind the outline and the flame graph. */
#include "analysis/tree/start_up.h"
#include "analysis/values.h"
#include "report/terminal/browser.h"

#include <signal.h>

enum {
    AHEAD_LEVELS = 30,
    AHEAD_COLUMNS = 128 /* a branch that would fill one of these is grown */
};

/* Inverting is the one step that touches every path, and in memory that is new to the process. */
static void invert_ahead(struct paths *paths, const struct analysis *analysis, uint32_t event)
{
    struct branches *inverted = &paths->inverted;
    branches_start(inverted, &paths->tree, analysis->functions.count, event, true, PROFILE_NONE);
    cost_value least = value_magnitude(inverted->all.items[BRANCH_TRUNK].inclusive) / AHEAD_COLUMNS;
    for (uint32_t i = 0; i < inverted->all.count && inverted->all.items[i].depth < AHEAD_LEVELS;
         i++)
        if (least && value_magnitude(inverted->all.items[i].inclusive) >= least)
            branches_grow(inverted, i);
}

static void *build_tree(void *context)
{
    struct browser *browser = context;
    struct paths *paths = &browser->paths;
    uint32_t event = browser->request->view->events[0];
    call_tree_build(&paths->tree, browser->analysis);
    paths->folded =
        call_tree_fold_start_up(&paths->shorter, &paths->tree, browser->analysis, event);
    invert_ahead(paths, browser->analysis, event);
    return NULL;
}

/* The tree of a large profile takes as long as reading it, so that happens while the user looks at
 * the first screen. Signals must interrupt the thread that waits for keys. */
void paths_start(struct browser *browser)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    browser->paths.is_building =
        pthread_create(&browser->paths.builder, NULL, build_tree, browser) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!browser->paths.is_building)
        build_tree(browser);
}

static void await_tree(struct paths *paths)
{
    if (paths->is_building)
        pthread_join(paths->builder, NULL);
    paths->is_building = false;
}

static void add_notes(struct browser *browser)
{
    const struct call_tree *tree = &browser->paths.tree;
    struct list *list = &browser->list;
    if (tree->estimated)
        list_note(list, "An estimate, from caller-callee pairs; recorded stacks make it exact.");
    char *guess =
        tree->guessed ? text_describe_guess(tree->guessed[browser->event], list->total) : NULL;
    if (guess)
        list_note(list, list_text(list, "%s.", guess));
    free(guess);
    if (browser->analysis->flattens_loops)
        list_note(list, TEXT_FLATTENED_LOOPS ".");
}

bool paths_prepare(struct browser *browser)
{
    struct paths *paths = &browser->paths;
    struct branches *branches = &paths->branches;
    const struct visit *now = &browser->now;
    if (!browser->analysis->has_inclusive) {
        list_note(&browser->list, "The profile has no call graph.");
        return false;
    }
    await_tree(paths);
    add_notes(browser);
    bool is_whole = now->shows_start_up || now->inverted || now->focus != PROFILE_NONE;
    const struct call_tree *tree = is_whole ? &paths->tree : &paths->shorter;
    if (branches->tree == tree && branches->event == browser->event &&
        branches->inverted == now->inverted && paths->focus == now->focus)
        return true;
    branches_free(branches);
    if (paths->inverted.tree && paths->inverted.event == browser->event && now->inverted &&
        now->focus == PROFILE_NONE) {
        *branches = paths->inverted;
        paths->inverted = (struct branches){0};
    } else {
        branches_start(branches, tree, browser->analysis->functions.count, browser->event,
                       now->inverted, now->focus);
    }
    paths->focus = now->focus;
    paths->states.count = 0;
    paths->zoom = paths->cursor = BRANCH_TRUNK;
    return true;
}

bool paths_is_start_up(const struct paths *paths, uint32_t branch)
{
    return paths->branches.tree == &paths->shorter && branch != BRANCH_TRUNK &&
           paths->folded[branches_node(&paths->branches, branch)] > 0;
}

void paths_select(struct browser *browser, uint32_t branch)
{
    browser->paths.cursor = branch;
    if (branch != BRANCH_TRUNK)
        browser->now.function = browser->paths.branches.all.items[branch].function;
}

uint32_t paths_step(struct browser *browser, bool outwards)
{
    struct paths *paths = &browser->paths;
    struct branch branch = paths->branches.all.items[paths->cursor];
    if (outwards)
        return branch.depth > 1 ? branch.parent : paths->cursor;
    branch = branches_grow(&paths->branches, paths->cursor);
    return branch.child_count ? branch.first_child : paths->cursor;
}

void paths_free(struct paths *paths)
{
    await_tree(paths);
    branches_free(&paths->branches);
    branches_free(&paths->inverted);
    call_tree_free(&paths->tree);
    call_tree_free(&paths->shorter);
    free(paths->folded);
    VECTOR_FREE(&paths->states);
}
