/* The call tree as an outline whose branches open and close. */
#include "analysis/values.h"
#include "report/terminal/browser.h"

#define LEAST_LISTED_SHARE 0.01 /* of its parent */
#define LEAST_OPENED_SHARE 0.02 /* of the whole tree, on the first screen */

enum {
    MOST_LISTED = 6,
    MOST_LISTED_ROOTS = 12
};

static uint8_t *state_of(struct paths *paths, uint32_t branch)
{
    while (paths->states.count <= branch)
        VECTOR_PUSH(&paths->states, BRANCH_CLOSED);
    return &paths->states.items[branch];
}

static double weight_of(const struct paths *paths, uint32_t branch)
{
    return (double)value_magnitude(paths->branches.all.items[branch].inclusive);
}

/* How many of its children have a row of their own. A row for the rest would not pay for one. */
static uint32_t listed_count(struct paths *paths, uint32_t index)
{
    struct branch branch = branches_grow(&paths->branches, index);
    if (*state_of(paths, index) == BRANCH_OPEN_WHOLE)
        return branch.child_count;
    uint32_t count = 1, most = index == BRANCH_TRUNK ? MOST_LISTED_ROOTS : MOST_LISTED;
    while (count < branch.child_count && count < most &&
           weight_of(paths, branch.first_child + count) >=
               LEAST_LISTED_SHARE * weight_of(paths, index))
        count++;
    return count + 1 >= branch.child_count ? branch.child_count : count;
}

/* Opens the costliest branches until they fill the screen. */
static void open_costliest(struct paths *paths, size_t lines)
{
    VECTOR(uint32_t) closed = {0};
    VECTOR_PUSH(&closed, BRANCH_TRUNK);
    for (size_t rows = 0; closed.count && rows < lines;) {
        size_t best = 0;
        for (size_t i = 1; i < closed.count; i++)
            best =
                weight_of(paths, closed.items[i]) > weight_of(paths, closed.items[best]) ? i : best;
        uint32_t index = closed.items[best];
        closed.items[best] = closed.items[--closed.count];
        if (weight_of(paths, index) < LEAST_OPENED_SHARE * weight_of(paths, BRANCH_TRUNK))
            break;
        *state_of(paths, index) = BRANCH_OPEN;
        uint32_t listed = listed_count(paths, index);
        struct branch branch = paths->branches.all.items[index];
        rows += listed + (listed < branch.child_count);
        for (uint32_t i = 0; i < listed; i++)
            VECTOR_PUSH(&closed, branch.first_child + i);
    }
    VECTOR_FREE(&closed);
}

/* So that the cursor has a row, after the flame graph or a key has moved it. */
static void open_way_to_cursor(struct paths *paths)
{
    for (uint32_t index = paths->cursor; index != BRANCH_TRUNK;) {
        uint32_t parent = paths->branches.all.items[index].parent;
        uint32_t rank = index - paths->branches.all.items[parent].first_child;
        if (*state_of(paths, parent) != BRANCH_OPEN_WHOLE)
            *state_of(paths, parent) =
                rank < listed_count(paths, parent) ? BRANCH_OPEN : BRANCH_OPEN_WHOLE;
        index = parent;
    }
}

static void add_branch(struct browser *browser, uint32_t index)
{
    struct branch branch = browser->paths.branches.all.items[index];
    struct list_row *row = functions_add_row(&browser->list, browser->analysis, branch.function);
    bool is_open = *state_of(&browser->paths, index) != BRANCH_CLOSED;
    row->prefix = !branch.has_children ? "  " : is_open ? "- " : "+ ";
    row->suffix = paths_is_start_up(&browser->paths, index) ? " (start-up)" : row->suffix;
    row->item = index;
    row->indent = branch.depth - 1;
    row->figures[0] = branch.inclusive;
    row->figures[1] = branch.self ? branch.self : LIST_BLANK;
    row->figures[2] =
        branch.calls && branch.calls <= INT64_MAX ? (cost_value)branch.calls : LIST_BLANK;
}

/* The row has no function, and its parent as its item. */
static void add_rest(struct browser *browser, uint32_t parent, uint32_t listed)
{
    const struct branch *all = browser->paths.branches.all.items;
    uint32_t count = all[parent].child_count;
    struct list_row *row = list_add(
        &browser->list, list_text(&browser->list, "%s more", text_unsigned(count - listed).text));
    row->prefix = "+ ";
    row->style = STYLE_FAINT;
    row->item = parent;
    row->indent = all[parent].depth;
    row->figures[0] = 0;
    for (uint32_t i = listed; i < count; i++)
        row->figures[0] = value_sum(row->figures[0], all[all[parent].first_child + i].inclusive);
}

struct level {
    uint32_t parent, next, listed;
};

static void add_rows(struct browser *browser)
{
    struct paths *paths = &browser->paths;
    VECTOR(struct level) levels = {0};
    VECTOR_PUSH(&levels, (struct level){BRANCH_TRUNK, 0, listed_count(paths, BRANCH_TRUNK)});
    while (levels.count) {
        struct level *level = &levels.items[levels.count - 1];
        struct branch parent = paths->branches.all.items[level->parent];
        if (level->next == level->listed) {
            if (level->listed < parent.child_count)
                add_rest(browser, level->parent, level->listed);
            levels.count--;
            continue;
        }
        uint32_t index = parent.first_child + level->next++;
        if (index == paths->cursor)
            browser->now.at.cursor = browser->list.rows.count;
        add_branch(browser, index);
        if (*state_of(paths, index) != BRANCH_CLOSED)
            VECTOR_PUSH(&levels, (struct level){index, 0, listed_count(paths, index)});
    }
    VECTOR_FREE(&levels);
}

static void fill_tree(struct browser *browser)
{
    struct list *list = &browser->list;
    bool inverted = browser->now.inverted;
    if (!paths_prepare(browser))
        return;
    list->title = inverted ? "Inverted: each is called by those below" : "Call tree";
    list->columns[0] = (struct list_column){FIGURE_COST, inverted ? "On this path" : "Incl."};
    if (!inverted)
        list->columns[1] = (struct list_column){FIGURE_COUNT, "Self"};
    if (!inverted && browser->analysis->has_call_counts && !browser->paths.tree.estimated)
        list->columns[2] = (struct list_column){FIGURE_COUNT, "Calls"};
    if (!browser->paths.states.count)
        open_costliest(&browser->paths, (size_t)browser_height() - 1);
    open_way_to_cursor(&browser->paths);
    add_rows(browser);
    if (!list->rows.count)
        list_note(list, "No path has any cost in this event.");
}

static bool press_in_tree(struct browser *browser, int key)
{
    struct paths *paths = &browser->paths;
    if (!browser->list.rows.count)
        return false;
    bool moved = list_move(&browser->list, &browser->now.at, key, browser_height());
    const struct list_row *row = browser_row(browser);
    bool is_rest = row->function == PROFILE_NONE;
    paths_select(browser, row->item);
    if (moved)
        return true;
    uint8_t *state = state_of(paths, row->item);
    if (is_rest && (key == PRESS_RIGHT || key == PRESS_ENTER)) {
        struct branch parent = paths->branches.all.items[row->item];
        paths_select(browser, parent.first_child + listed_count(paths, row->item));
    } else if (key == PRESS_RIGHT && *state == BRANCH_CLOSED) {
        *state = BRANCH_OPEN;
    } else if (key == PRESS_LEFT && *state != BRANCH_CLOSED &&
               paths->branches.all.items[row->item].has_children) {
        *state = is_rest ? *state : BRANCH_CLOSED;
    } else if (key == PRESS_LEFT || key == PRESS_RIGHT) {
        paths_select(browser, paths_step(browser, key == PRESS_LEFT));
    } else if (key == 'u' || key == 'n') {
        paths_select(browser, paths_step(browser, (key == 'u') != browser->now.inverted));
    } else {
        return false;
    }
    browser_refill(browser);
    return true;
}

const struct page tree_page = {
    .keys = "56",
    .name = "Tree",
    .hint = "Right open  Left close  Enter source  i invert  f focus",
    .fill = fill_tree,
    .press = press_in_tree,
};
