#include "base/memory.h"
#include "base/path.h"
#include "report/terminal/browser.h"

#include <string.h>

enum {
    LINES_ABOVE = 2, /* the profile, and the views */
    LINES_BELOW = 2, /* the selected function, and the keys */
    CONTROL_B = 2,
    CONTROL_F = 6,
    CONTROL_U = 21
};

/* In the order of the bar. */
static const struct page *const pages[] = {
    &overview_page, &diff_page,   &flame_page,        &functions_page, &calls_page,
    &tree_page,     &source_page, &machine_code_page, &events_page,    &keys_page,
};

int browser_height(void)
{
    return screen_height() > LINES_ABOVE + LINES_BELOW ? screen_height() - LINES_ABOVE - LINES_BELOW
                                                       : 1;
}

struct list_row *browser_row(const struct browser *browser)
{
    size_t cursor = browser->now.at.cursor;
    return cursor < browser->list.rows.count ? &browser->list.rows.items[cursor] : NULL;
}

void browser_announce(const char *text)
{
    screen_put(screen_height() - 1, 0, screen_width(), (struct look){.style = STYLE_WARM}, text);
    screen_show();
}

/* These are about one function, which stays while the cursor moves over others. */
static bool is_about_one(const struct page *page)
{
    return page == &calls_page || page == &source_page || page == &machine_code_page;
}

static uint32_t selected(const struct browser *browser)
{
    const struct list_row *row = browser_row(browser);
    bool follows_cursor = browser->now.page == &calls_page || !is_about_one(browser->now.page);
    return follows_cursor && row && row->function != PROFILE_NONE ? row->function
                                                                  : browser->now.function;
}

void browser_refill(struct browser *browser)
{
    list_free(&browser->list);
    browser->list.total = view_total(&browser->view);
    browser->list.has_negative = browser->analysis->has_negative[browser->event];
    if (browser->now.function == PROFILE_NONE && is_about_one(browser->now.page))
        list_note(&browser->list, "The profile has no functions.");
    else
        browser->now.page->fill(browser);
    browser->now.is_placed = true;
}

static void remember(struct browser *browser)
{
    VECTOR_PUSH(&browser->earlier, browser->now);
    browser->later.count = 0;
}

/* The cursor will choose its row anew. */
static void start_over(struct browser *browser)
{
    browser->now.is_placed = false;
    browser->now.at = (struct list_position){0};
    browser->now.shift = 0;
    browser_refill(browser);
}

void browser_visit(struct browser *browser, const struct page *page, uint32_t function,
                   struct profile_place place)
{
    remember(browser);
    browser->now.page = page;
    browser->now.function = function;
    browser->now.place = place;
    start_over(browser);
}

void browser_open(struct browser *browser, uint32_t function)
{
    browser_visit(browser, &source_page, function, (struct profile_place){0});
    if (browser->list.rows.count || !browser->analysis->has_inclusive ||
        browser->earlier.items[browser->earlier.count - 1].page == &calls_page)
        return;
    browser->now.page = &calls_page;
    browser->message = "The profile has no lines for this function, so these are its calls.";
    start_over(browser);
}

static void travel(struct browser *browser, bool back)
{
    __typeof__(browser->earlier) *from = back ? &browser->earlier : &browser->later;
    if (!from->count)
        return;
    VECTOR_PUSH(back ? &browser->later : &browser->earlier, browser->now);
    browser->now = from->items[--from->count];
    browser_refill(browser);
}

/* After a change of event or order, the cursor stays with its function. */
static void rank_again(struct browser *browser)
{
    free(browser->ranked);
    browser->ranked = NULL;
    if (is_about_one(browser->now.page)) {
        browser_refill(browser);
        return;
    }
    browser->now.function = selected(browser);
    bool was_at_top = browser->now.at.cursor == 0 && browser->now.page == &functions_page;
    if (was_at_top && functions_ranked(browser) && browser->ranked_count)
        browser->now.function = browser->ranked[0];
    start_over(browser);
}

void browser_show_event(struct browser *browser, uint32_t event)
{
    browser->event = event;
    changes_forget_event(browser);
    rank_again(browser);
}

static void show_next_event(struct browser *browser)
{
    const struct view *all = browser->request->view;
    size_t position = 0;
    while (position < all->event_count && all->events[position] != browser->event)
        position++;
    if (all->event_count == 1)
        browser->message = "There is only one event.";
    else
        browser_show_event(browser, all->events[(position + 1) % all->event_count]);
}

static void sort_by_next(struct browser *browser)
{
    const struct analysis *analysis = browser->analysis;
    do
        browser->sort = (browser->sort + 1) % (SORT_NAME + 1);
    while ((browser->sort == SORT_INCLUSIVE && !analysis->has_inclusive) ||
           (browser->sort == SORT_CALLS && !analysis->has_call_counts));
    rank_again(browser);
}

static void go_to_neighbour(struct browser *browser, bool caller)
{
    uint32_t next = functions_neighbour(browser, selected(browser), caller);
    if (next == PROFILE_NONE) {
        browser->message = caller ? "Nothing else calls it." : "It calls nothing else.";
        return;
    }
    const struct page *page = browser->now.page;
    bool can_show = is_about_one(page) || page == &diff_page || page == &events_page;
    remember(browser);
    browser->now.page = can_show ? page : &functions_page;
    browser->now.function = next;
    browser->now.place = (struct profile_place){0};
    browser->now.search[0] = '\0';
    start_over(browser);
}

/* Inverts the paths, or moves their root, in whichever of their two views is at hand. */
static void change_paths(struct browser *browser, bool inverted, uint32_t focus)
{
    uint32_t function = selected(browser);
    remember(browser);
    browser->now.function = function;
    browser->now.inverted = inverted;
    browser->now.focus = focus;
    browser->now.page = browser->now.page == &flame_page ? &flame_page : &tree_page;
    start_over(browser);
}

static void begin_search(struct browser *browser)
{
    remember(browser);
    browser->now.page = browser->now.page == &diff_page ? &diff_page : &functions_page;
    browser->now.search[0] = '\0';
    browser->is_searching = true;
    start_over(browser);
}

static void edit_search(struct browser *browser, int key)
{
    char *search = browser->now.search;
    size_t length = strlen(search);
    if (key == PRESS_ESCAPE || (key == PRESS_BACKSPACE && !length)) {
        browser->is_searching = false;
        travel(browser, true);
        browser->later.count = 0;
        return;
    }
    if (key == PRESS_BACKSPACE) {
        while ((search[--length] & 0xc0) == 0x80 && length) /* the rest of a UTF-8 character */
            continue;
    } else if (key == CONTROL_U) {
        length = 0;
    } else if (key >= ' ' && key < PRESS_UP && length + 1 < SEARCH_BYTES) {
        search[length++] = (char)key;
    } else {
        browser->is_searching = key != PRESS_ENTER;
        list_move(&browser->list, &browser->now.at, key, browser_height());
        return;
    }
    search[length] = '\0';
    browser->now.at = (struct list_position){0};
    browser_refill(browser);
}

static void escape(struct browser *browser)
{
    const struct page *page = browser->now.page;
    if (*browser->now.search && (page == &functions_page || page == &diff_page)) {
        browser->now.function = selected(browser);
        browser->now.search[0] = '\0';
        start_over(browser);
    } else if (browser->now.focus != PROFILE_NONE && (page == &tree_page || page == &flame_page)) {
        change_paths(browser, browser->now.inverted, PROFILE_NONE);
    } else {
        travel(browser, true);
    }
}

static void show_page(struct browser *browser, int key)
{
    const struct list_row *row = browser_row(browser);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (key > 0 && key < PRESS_UP && strchr(pages[i]->keys, key)) {
            if (pages[i] != browser->now.page)
                browser_visit(browser, pages[i], selected(browser),
                              row ? row->place : (struct profile_place){0});
            else if (pages[i] == &keys_page)
                travel(browser, true);
        }
}

static void press(struct browser *browser, int key)
{
    const struct visit *now = &browser->now;
    const struct list_row *row = browser_row(browser);
    switch (key) {
    case '/':
        return begin_search(browser);
    case '[':
    case ']':
    case PRESS_BACKSPACE:
        return travel(browser, key != ']');
    case PRESS_ESCAPE:
        return escape(browser);
    case 'u':
    case 'n':
        return go_to_neighbour(browser, key == 'u');
    case 'e':
        return show_next_event(browser);
    case 'o':
        return sort_by_next(browser);
    case 'i':
        return change_paths(browser, !now->inverted, now->focus);
    case 'f':
        return change_paths(browser, now->inverted, selected(browser));
    case 'z':
        change_paths(browser, false, PROFILE_NONE);
        browser->now.shows_start_up = !now->shows_start_up;
        return start_over(browser);
    case PRESS_ENTER:
        if (row && row->function != PROFILE_NONE)
            browser_open(browser, row->function);
        return;
    default:
        if (!list_move(&browser->list, &browser->now.at, key, browser_height()))
            show_page(browser, key);
    }
}

/* The keys of vi and less, for terminals that lack the others. */
static int translate(int key)
{
    static const int keys[][2] = {{'k', PRESS_UP},
                                  {'j', PRESS_DOWN},
                                  {'h', PRESS_LEFT},
                                  {'l', PRESS_RIGHT},
                                  {'g', PRESS_HOME},
                                  {'G', PRESS_END},
                                  {'b', PRESS_PAGE_UP},
                                  {' ', PRESS_PAGE_DOWN},
                                  {CONTROL_B, PRESS_PAGE_UP},
                                  {CONTROL_F, PRESS_PAGE_DOWN}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] == key)
            return keys[i][1];
    return key;
}

/* A line with a name that gives way, and then figures that do not. Frees those. */
static void draw_bar(int line, const char *name, char *figures)
{
    struct look look = {.marked = true};
    int room = screen_width() - (int)text_width(figures) - 3;
    char *shortened = text_shorten(name, room > 12 ? (size_t)room : 12);
    char *text = memory_format(" %s  %s", shortened, figures);
    screen_put(line, 0, screen_width(), look, text);
    free(text);
    free(shortened);
    free(figures);
}

static void draw_title(const struct browser *browser)
{
    const struct view *view = &browser->view;
    size_t warnings = browser->analysis->profile->warnings.count;
    char notice[48] = "";
    if (warnings)
        snprintf(notice, sizeof notice, "  (%zu warning%s: press 1)", warnings,
                 warnings == 1 ? "" : "s");
    draw_bar(0, path_suffix(view->title, 1),
             memory_format("%s %s%s", text_count(view_total(view)).text, view_event_name(view, 0),
                           notice));
}

static bool is_on_bar(const struct browser *browser, const struct page *page)
{
    return page == browser->now.page ||
           (page != &keys_page && (page != &diff_page || browser->request->base));
}

static void draw_pages(const struct browser *browser)
{
    int needed = 1, column = 0;
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        needed += is_on_bar(browser, pages[i]) ? (int)strlen(pages[i]->name) + 3 : 0;
    const char *gap = " ";
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        if (!is_on_bar(browser, pages[i]))
            continue;
        bool is_current = pages[i] == browser->now.page;
        bool is_named = is_current || needed <= screen_width();
        char label[32];
        int width =
            snprintf(label, sizeof label, "%s%c%s%s%s", is_current ? "[" : gap, *pages[i]->keys,
                     is_named ? " " : "", is_named ? pages[i]->name : "", is_current ? "]" : "");
        screen_put(1, column, width,
                   (struct look){.style = is_current ? STYLE_HEADING : STYLE_FAINT}, label);
        column += width;
        gap = is_current ? "" : " ";
    }
}

static void draw_selection(const struct browser *browser, int line)
{
    const struct view *view = &browser->view;
    uint32_t index = selected(browser);
    if (index == PROFILE_NONE)
        return;
    const struct analysis_function *function = &browser->analysis->functions.items[index];
    cost_value self = view_lead(view, analysis_self(browser->analysis, index));
    cost_value inclusive = view_lead(view, analysis_inclusive(browser->analysis, index));
    bool has_inclusive = browser->analysis->has_inclusive;
    const char *place = function_place(function);
    char *where = text_cut(place ? place : "", 20);
    draw_bar(line, function->name,
             memory_format("%sself %s%s%s  %s", function->inlined ? "(inlined) " : "",
                           text_count(self).text, has_inclusive ? ", incl. " : "",
                           has_inclusive ? view_share(view, inclusive).text : "", where));
    free(where);
}

static void draw(struct browser *browser)
{
    const struct page *page = browser->now.page;
    screen_clear();
    if (page->draw)
        page->draw(browser, LINES_ABOVE, browser_height());
    else
        list_draw(&browser->list, &browser->now.at, browser->now.shift, LINES_ABOVE,
                  browser_height());
    draw_title(browser);
    draw_pages(browser);
    draw_selection(browser, screen_height() - 2);
    char *text = browser->is_searching ? memory_format("/%s_", browser->now.search)
                 : browser->message    ? memory_format(" %s", browser->message)
                                       : memory_format(" ? keys  q quit  %s", page->hint);
    bool is_hint = !browser->is_searching && !browser->message;
    screen_put(screen_height() - 1, 0, screen_width(),
               (struct look){.style = is_hint ? STYLE_FAINT : STYLE_WARM}, text);
    free(text);
    screen_show();
}

static void answer_keys(struct browser *browser)
{
    for (int width = screen_width();; width = screen_width()) {
        draw(browser);
        int key = screen_key();
        browser->message = NULL;
        if (key == PRESS_HANG_UP || (key == 'q' && !browser->is_searching))
            return;
        if (screen_width() != width) /* paragraphs are broken anew */
            browser_refill(browser);
        if (browser->is_searching)
            edit_search(browser, key);
        else if (!browser->now.page->press || !browser->now.page->press(browser, translate(key)))
            press(browser, translate(key));
    }
}

bool browse(const struct browse_request *request, struct error *error)
{
    if (!screen_open(request->color, error))
        return false;
    struct browser browser = {
        .request = request,
        .analysis = request->view->analysis,
        .view = *request->view,
        .event = request->view->events[0],
        .now = {.page = request->base ? &diff_page : &functions_page, .focus = PROFILE_NONE}};
    browser.view.events = &browser.event;
    browser.view.event_count = 1;
    const uint32_t *ranked = functions_ranked(&browser);
    browser.now.function = browser.ranked_count ? ranked[0] : PROFILE_NONE;
    browser.now.is_placed = true;
    paths_start(&browser);
    changes_start(&browser);
    browser_refill(&browser);
    answer_keys(&browser);
    screen_close();
    paths_free(&browser.paths);
    changes_free(&browser.changes);
    list_free(&browser.list);
    VECTOR_FREE(&browser.earlier);
    VECTOR_FREE(&browser.later);
    free(browser.ranked);
    return true;
}
