/* The call tree as a flame graph in text, with the roots at the top. */
#include "analysis/function_name.h"
#include "analysis/values.h"
#include "report/terminal/browser.h"

#include <math.h>
#include <string.h>

#define LEAST_COLUMNS 1.5 /* a narrower box is left out */

enum {
    LEAST_SHORTENED = 20
};

struct box {
    uint32_t branch;
    double left, width; /* in columns */
};

typedef VECTOR(struct box) box_list;

static const struct branch *branch_at(const struct paths *paths, uint32_t index)
{
    return &paths->branches.all.items[index];
}

/* Level by level from the zoomed branch, and from the left. Children that outweigh their parent,
 * beside negative costs, are squeezed into it. */
static box_list lay_out(struct paths *paths, uint32_t deepest)
{
    box_list boxes = {0};
    VECTOR_PUSH(&boxes, (struct box){paths->zoom, 0, screen_width()});
    for (size_t i = 0; i < boxes.count; i++) {
        struct box box = boxes.items[i];
        if (branch_at(paths, box.branch)->depth >= deepest)
            break;
        struct branch parent = branches_grow(&paths->branches, box.branch);
        const struct branch *children = branch_at(paths, parent.first_child);
        double sum = 0;
        for (uint32_t k = 0; k < parent.child_count; k++)
            sum += (double)value_magnitude(children[k].inclusive);
        double scale = box.width / fmax(fmax(sum, (double)value_magnitude(parent.inclusive)), 1);
        for (uint32_t k = 0; k < parent.child_count; k++) {
            double width = scale * (double)value_magnitude(children[k].inclusive);
            if (width < LEAST_COLUMNS)
                break;
            VECTOR_PUSH(&boxes, (struct box){parent.first_child + k, box.left, width});
            box.left += width;
        }
    }
    return boxes;
}

/* The cursor's box, or `boxes->count` if it has none. */
static size_t find_cursor(const struct paths *paths, const box_list *boxes)
{
    size_t i = 0;
    while (i < boxes->count && boxes->items[i].branch != paths->cursor)
        i++;
    return i;
}

/* Zooms if the cursor is outside the picture, or too narrow for a box. */
static void bring_cursor_in_sight(struct browser *browser)
{
    struct paths *paths = &browser->paths;
    if (paths->cursor == BRANCH_TRUNK)
        paths_select(browser, paths_step(browser, false));
    box_list boxes = lay_out(paths, branch_at(paths, paths->cursor)->depth);
    if (find_cursor(paths, &boxes) == boxes.count)
        paths->zoom = paths->cursor;
    VECTOR_FREE(&boxes);
}

/* A few letters say more than a few dots. */
static char *fit_name(const char *name, size_t room)
{
    if (room >= LEAST_SHORTENED)
        return text_shorten(name, room);
    struct name_span scope = function_name_scope(name), bare = function_name_bare(name);
    size_t start = scope.length ? scope.start + scope.length + 2 : bare.start;
    return memory_copy_text(start < bare.start + bare.length ? name + start : name);
}

static void draw_box(const struct browser *browser, struct box box, int line, unsigned fill)
{
    const struct branch *branch = branch_at(&browser->paths, box.branch);
    int left = (int)lround(box.left), width = (int)lround(box.left + box.width) - left;
    bool marked = box.branch == browser->paths.cursor;
    bool is_plain = !screen_has_color();
    const char *name = box.branch == BRANCH_TRUNK ? "all"
                       : paths_is_start_up(&browser->paths, box.branch)
                           ? "start-up"
                           : browser->analysis->functions.items[branch->function].name;
    size_t room = width > 1 + is_plain ? (size_t)(width - 1 - is_plain) : 0;
    char *shortened = fit_name(name, room);
    struct numeral share = view_share(&browser->view, branch->inclusive);
    bool has_share = text_width(shortened) + 1 + strlen(share.text) <= room;
    char *label = memory_format("%c%s %s",
                                marked     ? '>'
                                : is_plain ? '['
                                           : '|',
                                shortened, has_share ? share.text : "");
    struct look look = {.marked = marked, .fill = fill};
    screen_put(line, left, width, look, label);
    if (is_plain && width > 1)
        screen_put(line, left + width - 1, 1, look, "]");
    free(label);
    free(shortened);
}

static void draw_flame(struct browser *browser, int first_line, int height)
{
    struct paths *paths = &browser->paths;
    struct list_position *at = &browser->now.at;
    list_draw(&browser->list, &(struct list_position){0}, 0, first_line, height);
    if (!paths->branches.tree || paths->cursor == BRANCH_TRUNK)
        return;
    int notes = (int)browser->list.notes.count < height / 3 ? (int)browser->list.notes.count : 0;
    const struct branch *cursor = branch_at(paths, paths->cursor);
    char *heading = memory_format(
        " %s%s: %s %s, %s, on this path", browser->now.inverted ? "Inverted" : "Top-down",
        paths->zoom == BRANCH_TRUNK ? "" : ", zoomed", text_count(cursor->inclusive).text,
        view_event_name(&browser->view, 0), view_share(&browser->view, cursor->inclusive).text);
    screen_put(first_line + notes, 0, screen_width(), (struct look){.style = STYLE_HEADING},
               heading);
    free(heading);

    size_t lines = (size_t)(height - notes > 2 ? height - notes - 1 : 1);
    size_t zoom_depth = branch_at(paths, paths->zoom)->depth;
    size_t level = cursor->depth - zoom_depth;
    size_t below = lines / 3; /* kept in sight under the cursor */
    at->top = level < at->top ? level : at->top;
    at->top = level + below >= at->top + lines ? level + below + 1 - lines : at->top;
    size_t first = zoom_depth + at->top;
    box_list boxes = lay_out(paths, (uint32_t)(first + lines - 1));
    for (size_t i = 0; i < boxes.count; i++) {
        const struct branch *branch = branch_at(paths, boxes.items[i].branch);
        if (branch->depth >= first)
            draw_box(browser, boxes.items[i], first_line + notes + 1 + (int)(branch->depth - first),
                     1 + (unsigned)(hash_mix(1, branch->function) % SCREEN_FILLS));
    }
    VECTOR_FREE(&boxes);
}

static void fill_flame(struct browser *browser)
{
    if (!paths_prepare(browser))
        return;
    bring_cursor_in_sight(browser);
    if (browser->paths.cursor == BRANCH_TRUNK)
        list_note(&browser->list, "No path has any cost in this event.");
    else
        paths_select(browser, browser->paths.cursor);
}

static uint32_t box_beside(struct paths *paths, bool to_the_right)
{
    uint32_t depth = branch_at(paths, paths->cursor)->depth;
    box_list boxes = lay_out(paths, depth);
    size_t next = find_cursor(paths, &boxes) + (to_the_right ? 1 : (size_t)-1);
    bool is_level =
        next < boxes.count && branch_at(paths, boxes.items[next].branch)->depth == depth;
    uint32_t branch = is_level ? boxes.items[next].branch : paths->cursor;
    VECTOR_FREE(&boxes);
    return branch;
}

/* The cursor climbs until the whole picture has a box for it. */
static void zoom_out(struct browser *browser)
{
    struct paths *paths = &browser->paths;
    paths->zoom = BRANCH_TRUNK;
    box_list boxes = lay_out(paths, branch_at(paths, paths->cursor)->depth);
    while (find_cursor(paths, &boxes) == boxes.count)
        paths_select(browser, branch_at(paths, paths->cursor)->parent);
    VECTOR_FREE(&boxes);
}

static bool press_in_flame(struct browser *browser, int key)
{
    struct paths *paths = &browser->paths;
    if (!paths->branches.tree || paths->cursor == BRANCH_TRUNK)
        return false;
    if (key == 'u' || key == 'n')
        key = (key == 'u') != browser->now.inverted ? PRESS_UP : PRESS_DOWN;
    if (key == PRESS_UP || key == PRESS_DOWN) {
        paths_select(browser, paths_step(browser, key == PRESS_UP));
    } else if (key == PRESS_LEFT || key == PRESS_RIGHT) {
        paths_select(browser, box_beside(paths, key == PRESS_RIGHT));
    } else if (key == PRESS_ENTER && paths->zoom == paths->cursor) {
        browser_open(browser, browser->now.function);
        return true;
    } else if (key == PRESS_ENTER) {
        paths->zoom = paths->cursor;
    } else if (key == PRESS_ESCAPE && paths->zoom != BRANCH_TRUNK) {
        zoom_out(browser);
        browser->now.at.top = 0;
    } else {
        return false;
    }
    bring_cursor_in_sight(browser);
    return true;
}

const struct page flame_page = {
    .keys = "2",
    .name = "Flame",
    .hint = "Arrows move  Enter zoom  Esc out  7 source  i invert  f focus",
    .fill = fill_flame,
    .draw = draw_flame,
    .press = press_in_flame,
};
