#include "analysis/values.h"
#include "base/path.h"
#include "report/text/annotate.h"
#include "report/text/why.h"

#include <inttypes.h>

enum {
    SHARE_WIDTH = 6,
    WANTED_TEXT_WIDTH = 60,
    LEAST_TEXT_WIDTH = 20
};

static void widen(struct gutter *gutter, const cost_value *values)
{
    for (size_t i = 0; i < gutter->view->event_count; i++) {
        int width = (int)strlen(text_count(values[gutter->view->events[i]]).text);
        gutter->widths[i] = width > gutter->widths[i] ? width : gutter->widths[i];
    }
    int why = (int)strlen(why_of(gutter->view, values).text);
    gutter->why_width = why > gutter->why_width ? why : gutter->why_width;
}

struct gutter gutter_open(const struct view *view, const struct listing *listing,
                          const struct listing_spot *spots, size_t count)
{
    struct gutter gutter = {.view = view,
                            .listing = listing,
                            .widths = memory_zeroed(view->event_count, sizeof(int)),
                            .width = SHARE_WIDTH + 2};
    for (const struct listing_spot *spot = spots; spot < spots + count; spot++) {
        widen(&gutter, listing_self(listing, spot));
        for (uint32_t i = 0; i < spot->call_count; i++)
            if (!listing->calls.items[spot->first_call + i].recursive)
                widen(&gutter,
                      listing_call_cost(listing, &listing->calls.items[spot->first_call + i]));
    }
    gutter.width += gutter.why_width ? (size_t)gutter.why_width + 2 : 0;
    fprintf(view->terminal.out, "%*s", SHARE_WIDTH, "");
    for (size_t i = 0; i < view->event_count; i++) {
        int title = (int)text_width(view_event_name(view, i));
        gutter.widths[i] = title > gutter.widths[i] ? title : gutter.widths[i];
        size_t width = gutter.width + (size_t)gutter.widths[i] + 2;
        if (i > 0 && !view->events_chosen && view->terminal.width &&
            width + WANTED_TEXT_WIDTH > view->terminal.width)
            break;
        fprintf(view->terminal.out, "%*s", gutter.widths[i] + 2 - title, "");
        terminal_write(&view->terminal, STYLE_HEADING, view_event_name(view, i));
        gutter.width = width;
        gutter.event_count++;
    }
    if (gutter.why_width)
        terminal_write(&view->terminal, STYLE_HEADING, "  Why");
    fputc('\n', view->terminal.out);
    return gutter;
}

void gutter_close(struct gutter *gutter)
{
    free(gutter->widths);
}

static void print_right(const struct terminal *terminal, enum text_style style, int width,
                        const char *text)
{
    int padding = width - (int)strlen(text);
    fprintf(terminal->out, "%*s", padding > 0 ? padding : 0, "");
    terminal_write(terminal, style, text);
    fputs("  ", terminal->out);
}

void gutter_print(const struct gutter *gutter, const cost_value *values, enum text_style style)
{
    const struct view *view = gutter->view;
    cost_value lead = values ? view_lead(view, values) : 0;
    if (style == STYLE_PLAIN)
        style = table_heat(lead, view_total(view));
    print_right(&view->terminal, style, SHARE_WIDTH, lead ? view_share(view, lead).text : "");
    for (size_t i = 0; i < gutter->event_count; i++) {
        cost_value value = values ? values[view->events[i]] : 0;
        print_right(&view->terminal, style, gutter->widths[i], value ? text_count(value).text : "");
    }
    if (gutter->why_width) {
        struct why why = why_of(view, values);
        terminal_write(&view->terminal, style, why.text);
        fprintf(view->terminal.out, "%*s", gutter->why_width + 2 - (int)strlen(why.text), "");
    }
}

size_t gutter_room(const struct gutter *gutter, size_t used)
{
    size_t width = gutter->view->terminal.width;
    used += gutter->width;
    return width == 0 ? 0 : width > used + LEAST_TEXT_WIDTH ? width - used : LEAST_TEXT_WIDTH;
}

static void print_call(const struct gutter *gutter, const struct listing_call *call)
{
    const struct view *view = gutter->view;
    const struct analysis_function *callee = &view->analysis->functions.items[call->callee];
    char detail[80] = "";
    if (call->count > 0)
        snprintf(detail, sizeof detail, " (%s %scall%s)", text_unsigned(call->count).text,
                 call->recursive ? "recursive " : "", call->count == 1 ? "" : "s");
    else if (callee->inlined || call->recursive)
        snprintf(detail, sizeof detail, " (%s%s%s)", callee->inlined ? "inlined" : "",
                 callee->inlined && call->recursive ? ", " : "",
                 call->recursive ? "recursive" : "");
    gutter_print(gutter, call->recursive ? NULL : listing_call_cost(gutter->listing, call),
                 STYLE_FAINT);
    char *name = text_shorten(
        callee->name, gutter_room(gutter, (size_t)gutter->position_width + 5 + strlen(detail)));
    terminal_line(&(struct terminal){.out = view->terminal.out, .color = view->terminal.color},
                  STYLE_FAINT, "%*s  => %s%s", gutter->position_width, "", name, detail);
    free(name);
}

static void print_jump(const struct gutter *gutter, const struct listing_spot *spot,
                       const struct listing_jump *jump)
{
    const struct view *view = gutter->view;
    const char *file = profile_name(view->analysis->profile, jump->target.file);
    char *target = gutter->by_address ? memory_format("%" PRIx64, jump->target.address)
                   : jump->target.file == spot->place.file
                       ? memory_format("line %u", jump->target.line)
                       : memory_format("%s:%u", path_suffix(file, 1), jump->target.line);
    struct terminal unwrapped = {.out = view->terminal.out, .color = view->terminal.color};
    gutter_print(gutter, NULL, STYLE_FAINT);
    if (jump->conditional)
        terminal_line(&unwrapped, STYLE_FAINT, "%*s  -> %s (jumped %s of %s)",
                      gutter->position_width, "", target, text_unsigned(jump->taken).text,
                      text_unsigned(jump->executed).text);
    else
        terminal_line(&unwrapped, STYLE_FAINT, "%*s  -> %s (jumped %s)", gutter->position_width, "",
                      target, text_unsigned(jump->executed).text);
    free(target);
}

void gutter_print_transfers(const struct gutter *gutter, const struct listing_spot *spot)
{
    for (uint32_t i = 0; i < spot->call_count; i++)
        print_call(gutter, &gutter->listing->calls.items[spot->first_call + i]);
    for (uint32_t i = 0; i < spot->jump_count; i++)
        print_jump(gutter, spot, &gutter->listing->jumps.items[spot->first_jump + i]);
}

void json_transfers(struct json *json, const struct view *view, const struct listing *listing,
                    const struct listing_spot *spot)
{
    json_begin_array(json, "calls");
    for (uint32_t i = 0; i < spot->call_count; i++) {
        const struct listing_call *call = &listing->calls.items[spot->first_call + i];
        json_begin_object(json, NULL);
        json_function_members(json, &view->analysis->functions.items[call->callee]);
        json_costs(json, "inclusive", view,
                   call->recursive ? NULL : listing_call_cost(listing, call));
        if (view->analysis->has_call_counts)
            json_unsigned(json, "calls", call->count);
        json_bool(json, "recursive", call->recursive);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "jumps");
    for (uint32_t i = 0; i < spot->jump_count; i++) {
        const struct listing_jump *jump = &listing->jumps.items[spot->first_jump + i];
        json_begin_object(json, NULL);
        json_string(json, "file", profile_name(view->analysis->profile, jump->target.file));
        json_unsigned(json, "line", jump->target.line);
        if (jump->target.address)
            json_unsigned(json, "address", jump->target.address);
        json_unsigned(json, "executed", jump->executed);
        json_unsigned(json, "taken", jump->conditional ? jump->taken : jump->executed);
        json_bool(json, "conditional", jump->conditional);
        json_end_object(json);
    }
    json_end_array(json);
}

bool spot_reaches(const struct view *view, const struct listing *listing,
                  const struct listing_spot *spot, double min_share)
{
    double least = min_share / 100 * (double)value_magnitude(view_total(view));
    bool reaches = (double)value_magnitude(view_lead(view, listing_self(listing, spot))) >= least;
    for (uint32_t i = 0; !reaches && i < spot->call_count; i++) {
        const struct listing_call *call = &listing->calls.items[spot->first_call + i];
        reaches =
            (double)value_magnitude(view_lead(view, listing_call_cost(listing, call))) >= least;
    }
    return reaches;
}

uint64_t spot_call_count(const struct listing *listing, const struct listing_spot *spot)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < spot->call_count; i++)
        count += listing->calls.items[spot->first_call + i].count;
    return count;
}
