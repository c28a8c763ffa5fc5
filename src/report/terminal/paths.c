/* The call tree behind the outline and the flame graph. */
#include "report/terminal/browser.h"

#include <signal.h>

static void *build_tree(void *context)
{
    struct browser *browser = context;
    call_tree_build(&browser->paths.tree, browser->analysis);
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
    if (branches->tree && branches->event == browser->event &&
        branches->inverted == now->inverted && paths->focus == now->focus)
        return true;
    branches_free(branches);
    branches_start(branches, &paths->tree, browser->analysis->functions.count, browser->event,
                   now->inverted, now->focus);
    paths->focus = now->focus;
    paths->states.count = 0;
    paths->zoom = paths->cursor = BRANCH_TRUNK;
    return true;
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
    call_tree_free(&paths->tree);
    VECTOR_FREE(&paths->states);
}
