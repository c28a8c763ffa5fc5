#include "base/memory.h"
#include "base/path.h"
#include "report/terminal/browser.h"

#include <string.h>

enum {
    LINES_ABOVE = 2, /* the profile, and the views */
    LINES_BELOW = 2, /* the selected function, and the keys */
};

/* In the order of the bar. */
static const struct page *const pages[] = {
    &overview_page, &diff_page,   &flame_page,        &functions_page, &calls_page,
    &tree_page,     &source_page, &machine_code_page, &events_page,    &keys_page,
};

const struct page *browser_page_of_key(int key)
{
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (key > 0 && key < PRESS_UP && strchr(pages[i]->keys, key))
            return pages[i];
    return NULL;
}

int browser_height(void)
{
    return screen_height() > LINES_ABOVE + LINES_BELOW ? screen_height() - LINES_ABOVE - LINES_BELOW
                                                       : 1;
}

void browser_announce(const char *text)
{
    screen_put(screen_height() - 1, 0, screen_width(), (struct look){.style = STYLE_WARM}, text);
    screen_show();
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
    uint32_t index = browser_selected(browser);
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

void browser_draw(struct browser *browser)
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
