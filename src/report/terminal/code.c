/* One function's source and machine code, with the calls that each line or instruction makes. */
#include "analysis/values.h"
#include "base/path.h"
#include "report/terminal/browser.h"

#include <inttypes.h>
#include <string.h>

enum {
    CONTEXT_LINES = 6,
    LONGEST_GAP_LINES = 40, /* without cost, that are shown whole */
    LONGEST_GAP_BYTES = 64,
    LONGEST_LINE_BYTES = 1000,
    SHIFT_COLUMNS = 8,
    CHANGE_COLUMN = 1
};

static void list_function(const struct browser *browser, struct listing *listing,
                          enum listing_key key)
{
    bool *wanted = memory_zeroed(browser->analysis->functions.count, sizeof *wanted);
    wanted[browser->now.function] = true;
    listing_build(listing, browser->analysis, key, wanted);
    free(wanted);
}

static struct list_row *add_code(struct list *list, const char *position, const char *text,
                                 struct profile_place place)
{
    struct list_row *row = list_add(list, text);
    row->prefix = position;
    row->is_code = true;
    row->place = place;
    return row;
}

/* Gives the last row its cost, and adds a row for each of its calls. */
static void add_costs(struct browser *browser, const struct listing *listing,
                      const struct listing_spot *spot)
{
    struct list *list = &browser->list;
    size_t own = list->rows.count - 1;
    cost_value self = listing_self(listing, spot)[browser->event];
    cost_value heat = value_magnitude(self);
    uint32_t indent = (uint32_t)strlen(list->rows.items[own].prefix);
    for (uint32_t i = 0; i < spot->call_count; i++) {
        const struct listing_call *call = &listing->calls.items[spot->first_call + i];
        cost_value cost = listing_call_cost(listing, call)[browser->event];
        struct list_row *row = functions_add_row(list, browser->analysis, call->callee);
        row->prefix = list_text(list, "%*s-> ", (int)indent, "");
        row->style = STYLE_GOOD;
        row->place = spot->place;
        row->where = NULL;
        if (call->count || call->recursive)
            row->suffix = list_text(
                list, " (%s%s%s)", call->recursive ? "recursive" : "",
                call->recursive && call->count ? ", " : "",
                call->count ? list_text(list, "%sx", text_unsigned(call->count).text) : "");
        /* A sample counts once for a call. Exact counts of nested rounds are no share. */
        if (call->recursive && !browser->analysis->profile->sampled)
            continue;
        row->figures[0] = cost;
        heat =
            call->callee == browser->now.function ? heat : value_sum(heat, value_magnitude(cost));
    }
    list->rows.items[own].figures[0] = self ? self : LIST_BLANK;
    list->rows.items[own].heat = heat;
}

static void add_break(struct list *list, const char *text)
{
    add_code(list, "", text, (struct profile_place){0})->style = STYLE_FAINT;
}

static const char *line_text(struct list *list, const struct source_file *source, uint32_t line)
{
    size_t length = 0;
    const char *text = source_line(source, line, &length);
    length = length < LONGEST_LINE_BYTES ? length : LONGEST_LINE_BYTES;
    return text           ? arena_copy_text(&list->arena, text, length)
           : !line        ? "(no line is known)"
           : source->text ? "(past the end of the file)"
                          : "";
}

static void add_line(struct list *list, const struct source_file *source, uint32_t file,
                     uint32_t line)
{
    add_code(list, list_text(list, "%5u ", line), line_text(list, source, line),
             (struct profile_place){.file = file, .line = line});
}

/* The lines without cost from `first` up to `end`, as far as the file has them. */
static void add_lines(struct list *list, const struct source_file *source, uint32_t file,
                      uint64_t first, uint64_t end)
{
    for (uint64_t line = first; line < end && line <= source->line_starts.count; line++)
        add_line(list, source, file, (uint32_t)line);
}

static void add_file(struct browser *browser, const struct listing *listing,
                     const struct listing_spot *spot, const struct listing_spot *end)
{
    struct list *list = &browser->list;
    uint32_t file = spot->place.file;
    const char *path = profile_name(browser->analysis->profile, file);
    struct source_file source = {0};
    struct error error;
    if (file != PROFILE_UNKNOWN && !source_open(browser->request->sources, path, &source, &error))
        list_note(list,
                  list_text(list, "No source for %s: %s", path_suffix(path, 1), error.message));
    if (source.doubt)
        list_note(list, list_text(list, "%s %s.", path_suffix(path, 1), source.doubt));
    if (list->rows.count)
        add_break(list, "");
    list_add(list, source.path ? list_text(list, "%s", source.path) : path)->style = STYLE_HEADING;
    uint64_t next = 0; /* the line after the last one with cost */
    for (; spot < end; next = (uint64_t)spot++->place.line + 1) {
        uint64_t line = spot->place.line;
        if (next <= 1 || line - next > LONGEST_GAP_LINES) {
            if (next > 1 && source.text) {
                add_lines(list, &source, file, next, next + CONTEXT_LINES);
                add_break(list, "    :");
            }
            next = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;
        }
        add_lines(list, &source, file, next, line);
        add_line(list, &source, file, spot->place.line);
        add_costs(browser, listing, spot);
    }
    add_lines(list, &source, file, next, next > 1 ? next + CONTEXT_LINES : 0);
    source_close(&source);
}

static bool is_same_line(struct profile_place a, struct profile_place b)
{
    return a.line && a.line == b.line && a.file == b.file;
}

/* The hottest row of the line that the user came from, or else of all. */
static void place_cursor(struct browser *browser)
{
    const struct list_row *rows = browser->list.rows.items;
    struct profile_place wanted = browser->now.place;
    size_t best = 0;
    if (browser->now.is_placed || !browser->list.rows.count)
        return;
    for (size_t i = 1; i < browser->list.rows.count; i++) {
        int order =
            COMPARE(is_same_line(rows[i].place, wanted), is_same_line(rows[best].place, wanted));
        best = order > 0 || (order == 0 && rows[i].heat > rows[best].heat) ? i : best;
    }
    list_centre(&browser->list, &browser->now.at, best, browser_height());
}

static void fill_source(struct browser *browser)
{
    struct list *list = &browser->list;
    struct listing listing;
    list_function(browser, &listing, LISTING_BY_FUNCTION);
    const struct listing_spot *spots = listing.spots.items;
    bool has_lines = false;
    for (size_t i = 0; i < listing.spots.count; i++)
        has_lines |= spots[i].place.line != 0;
    list->title = " Line";
    list->columns[0] = (struct list_column){FIGURE_COST, view_event_name(&browser->view, 0)};
    for (size_t first = 0, end = 0; has_lines && first < listing.spots.count; first = end) {
        while (end < listing.spots.count && spots[end].place.file == spots[first].place.file)
            end++;
        add_file(browser, &listing, spots + first, spots + end);
    }
    listing_free(&listing);
    if (has_lines)
        changes_mark_lines(browser, CHANGE_COLUMN);
    else
        list_note(list, "The profile has no lines for this function; build it with -g. Press 8 for "
                        "its machine code, or 4 for its calls.");
    place_cursor(browser);
}

/* Returns the address that follows, or 0 if it is not known. */
static uint64_t add_instruction(struct list *list, const struct code *code,
                                struct profile_place place)
{
    size_t size = 0;
    char *text = machine_code_describe(code, place.address, &size);
    add_code(list, list_text(list, "%7" PRIx64 "  ", place.address),
             list_text(list, "%s", text ? text : ""), place);
    free(text);
    return size ? place.address + size : 0;
}

/* The source line above its instructions. One file stays open, since most are of the same. */
struct captions {
    uint32_t file;
    struct source_file source;
};

static void add_caption(struct browser *browser, struct captions *captions,
                        struct profile_place place)
{
    struct list *list = &browser->list;
    const char *path = profile_name(browser->analysis->profile, place.file);
    if (captions->file != place.file) {
        struct error error;
        source_close(&captions->source);
        source_open(browser->request->sources, path, &captions->source, &error);
        captions->file = place.file;
    }
    const char *text = line_text(list, &captions->source, place.line);
    add_code(list, list_text(list, "%s:%u  ", path_suffix(path, 1), place.line),
             text + strspn(text, " \t"), place)
        ->style = STYLE_WARM;
}

/* Starts the code of a real function: the chosen one, or one that it is inlined into. */
static const struct code *begin_holder(struct browser *browser, uint32_t holder)
{
    struct list *list = &browser->list;
    const struct code *code = machine_code_open(
        browser->request->code, browser->analysis->functions.items[holder].object_index);
    if (code->problem && !list->notes.count)
        list_note(list, list_text(list, "No machine code: %s.", code->problem));
    if (code->doubt && !list->notes.count)
        list_note(list, list_text(list, "The binary %s.", code->doubt));
    if (holder != browser->now.function) {
        struct list_row *row = functions_add_row(list, browser->analysis, holder);
        row->prefix = "inlined into ";
        row->style = STYLE_HEADING;
    }
    return code;
}

static void fill_machine_code(struct browser *browser)
{
    struct list *list = &browser->list;
    if (!browser->analysis->profile->has_addresses) {
        list_note(list, "The profile has no addresses. 'finegrind record' and 'sample' keep them, "
                        "as Callgrind does with --dump-instr=yes.");
        return;
    }
    struct listing listing;
    list_function(browser, &listing, LISTING_BY_INSTRUCTION);
    list->title = "Address";
    list->columns[0] = (struct list_column){FIGURE_COST, view_event_name(&browser->view, 0)};
    struct captions captions = {.file = PROFILE_NONE};
    const struct code *code = NULL;
    uint64_t next = 0;
    for (size_t i = 0; i < listing.spots.count; i++) {
        const struct listing_spot *spot = &listing.spots.items[i];
        uint64_t address = spot->place.address;
        if (!code || spot[-1].function != spot->function) {
            code = begin_holder(browser, spot->function);
            next = 0;
        }
        if (next && address > next && address - next > LONGEST_GAP_BYTES)
            add_break(list, "      :");
        else
            while (next && next < address)
                next = add_instruction(list, code, (struct profile_place){.address = next});
        if (spot->place.line && (!next || !is_same_line(spot[-1].place, spot->place)))
            add_caption(browser, &captions, spot->place);
        next = add_instruction(list, code, spot->place);
        add_costs(browser, &listing, spot);
    }
    if (!listing.spots.count)
        list_note(list, "The profile has no instructions for this function.");
    source_close(&captions.source);
    listing_free(&listing);
    place_cursor(browser);
}

static bool is_hotter(const struct list_row *a, const struct list_row *b)
{
    return a->heat > b->heat || (a->heat == b->heat && a < b);
}

/* Goes through the rows in the order of their heat, and round again. */
static void go_by_heat(struct browser *browser, bool to_cooler)
{
    const struct list_row *rows = browser->list.rows.items, *from = browser_row(browser);
    const struct list_row *next = NULL, *first = NULL;
    for (const struct list_row *row = rows; row < rows + browser->list.rows.count; row++) {
        if (!row->heat)
            continue;
        if (!first || is_hotter(row, first) == to_cooler)
            first = row;
        if (row != from && is_hotter(from, row) == to_cooler &&
            (!next || is_hotter(row, next) == to_cooler))
            next = row;
    }
    if (first)
        list_centre(&browser->list, &browser->now.at, (size_t)((next ? next : first) - rows),
                    browser_height());
}

static bool press_in_code(struct browser *browser, int key)
{
    const struct list_row *row = browser_row(browser);
    struct visit *now = &browser->now;
    if (!row)
        return false;
    if (key == '\t' || key == PRESS_BACK_TAB)
        go_by_heat(browser, key == '\t');
    else if (key == PRESS_LEFT)
        now->shift -= now->shift ? SHIFT_COLUMNS : 0;
    else if (key == PRESS_RIGHT)
        now->shift += SHIFT_COLUMNS;
    else if (key == PRESS_ENTER && row->function == PROFILE_NONE)
        browser_visit(browser, now->page == &source_page ? &machine_code_page : &source_page,
                      now->function, row->place);
    else if (key == PRESS_ENTER && now->page == &machine_code_page)
        browser_visit(browser, now->page, row->function, (struct profile_place){0});
    else
        return false;
    return true;
}

const struct page source_page = {
    .keys = "7",
    .name = "Source",
    .hint = "Tab next hottest  Enter callee or code  u caller  [ back",
    .fill = fill_source,
    .press = press_in_code,
};

const struct page machine_code_page = {
    .keys = "8",
    .name = "Code",
    .hint = "Tab next hottest  Enter callee or source  u caller  [ back",
    .fill = fill_machine_code,
    .press = press_in_code,
};
