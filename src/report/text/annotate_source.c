/* Cost beside source lines. */
#include "analysis/source_match.h"
#include "analysis/values.h"
#include "report/text/data.h"

#include <inttypes.h>

enum {
    AUTOMATIC_FILE_LIMIT = 10,
    MISSING_FILES_LISTED = 5,
    NOTABLE_UNKNOWN_PERCENT = 1 /* start-up code has no lines in any program */
};

/* The spots of one file. */
struct section {
    const struct listing_spot *spots;
    size_t count;
    const char *path, *given;
    cost_value *self;
    cost_value weight;
};

struct annotation {
    const struct view *view;
    const struct annotate_request *request;
    struct listing listing;
    struct line_data *data; /* or NULL */
    VECTOR(struct section) sections;
};

static int compare_sections(const void *left, const void *right)
{
    const struct section *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->path, b->path);
}

static void list_sections(struct annotation *annotation, const bool *functions, bool named_only)
{
    const struct view *view = annotation->view;
    const struct annotate_request *request = annotation->request;
    struct listing *listing = &annotation->listing;
    listing_build(listing, view->analysis, LISTING_BY_FILE, functions);
    annotation->data = request->shows_data ? line_data_open(view, functions) : NULL;
    for (size_t first = 0, end = 0; first < listing->spots.count; first = end) {
        uint32_t file = listing->spots.items[first].place.file;
        while (end < listing->spots.count && listing->spots.items[end].place.file == file)
            end++;
        struct section section = {.spots = listing->spots.items + first,
                                  .count = end - first,
                                  .path = profile_name(view->analysis->profile, file)};
        for (size_t i = 0; named_only && i < request->sources.count; i++)
            if (request->sources.items[i].file == file)
                section.given = request->sources.items[i].given;
        if (named_only && !section.given)
            continue;
        section.self = values_allocate(1, listing->event_count);
        for (size_t i = 0; i < section.count; i++)
            values_add(section.self, listing_self(listing, &section.spots[i]),
                       listing->event_count);
        section.weight = value_magnitude(view_lead(view, section.self));
        VECTOR_PUSH(&annotation->sections, section);
    }
    if (annotation->sections.count > 0)
        qsort(annotation->sections.items, annotation->sections.count, sizeof(struct section),
              compare_sections);
}

static void forget_sections(struct annotation *annotation)
{
    for (size_t i = 0; i < annotation->sections.count; i++)
        free(annotation->sections.items[i].self);
    VECTOR_FREE(&annotation->sections);
    listing_free(&annotation->listing);
    line_data_close(annotation->data);
}

static void print_line(const struct gutter *gutter, const struct source_file *source, uint64_t line,
                       const struct listing_spot *spot)
{
    const struct terminal *terminal = &gutter->view->terminal;
    char number[24];
    snprintf(number, sizeof number, "%*" PRIu64, gutter->position_width, line);
    gutter_print(gutter, spot ? listing_self(gutter->listing, spot) : NULL, STYLE_PLAIN);
    terminal_write(terminal, STYLE_FAINT, number);
    size_t length = 0;
    const char *text = source_line(source, (uint32_t)line, &length);
    fputs(length > 0 || (!text && (source->text || line == 0)) ? "  " : "", terminal->out);
    if (text)
        text_write_source(terminal->out, text, length,
                          gutter_room(gutter, (size_t)gutter->position_width + 2));
    else if (line == 0)
        terminal_write(terminal, STYLE_FAINT, "(no line is known)");
    else if (source->text)
        terminal_write(terminal, STYLE_WARM, "(past the end of the file)");
    fputc('\n', terminal->out);
    if (spot)
        gutter_print_transfers(gutter, spot);
}

static void print_lines(const struct annotation *annotation, const struct section *section,
                        const struct source_file *source)
{
    const struct view *view = annotation->view;
    const struct listing_spot *end = section->spots + section->count;
    struct gutter gutter = gutter_open(view, &annotation->listing, section->spots, section->count);
    uint64_t last_line = source->line_starts.count;
    uint64_t context =
        annotation->request->context < last_line ? annotation->request->context : last_line;
    gutter.position_width = snprintf(NULL, 0, "%" PRIu64, end[-1].place.line + context);

    const struct listing_spot *next = section->spots; /* the first that is not printed or passed */
    uint64_t unprinted = 0;
    for (const struct listing_spot *spot = section->spots; spot < end; spot++) {
        if (!spot_reaches(view, &annotation->listing, spot, annotation->request->min_share))
            continue;
        uint64_t from = spot->place.line;
        uint64_t to = from;
        if (from >= 1 && from <= last_line) {
            from = from > context ? from - context : 1;
            to = to + context < last_line ? to + context : last_line;
        }
        if (from > unprinted && unprinted > 0 && source->text) {
            gutter_print(&gutter, NULL, STYLE_FAINT);
            terminal_line(&view->terminal, STYLE_FAINT, "%*s", gutter.position_width, ":");
        }
        for (uint64_t line = from > unprinted ? from : unprinted; line <= to; line++) {
            while (next < end && next->place.line < line)
                next++;
            bool has_cost = next < end && next->place.line == line;
            print_line(&gutter, source, line, has_cost ? next : NULL);
            if (has_cost)
                line_data_print(annotation->data, &gutter, &next->place);
            unprinted = line + 1;
        }
    }
    gutter_close(&gutter);
}

/* `problem` says why there is no source, or is NULL. */
static void print_section(const struct annotation *annotation, const struct section *section,
                          const struct source_file *source, const char *problem)
{
    const struct view *view = annotation->view;
    cost_value self = view_lead(view, section->self);
    terminal_line(&view->terminal, STYLE_HEADING, "%s: %s %s, %s",
                  problem ? section->path : source->path, text_count(self).text,
                  view_event_name(view, 0), text_share(self, view_total(view)).text);
    if (problem)
        terminal_line(&view->terminal, STYLE_WARM, "No source: %s.", problem);
    else if (strcmp(source->path, section->path) != 0)
        terminal_line(&view->terminal, STYLE_FAINT, "The profile knows it as %s.", section->path);
    if (source->doubt)
        terminal_line(&view->terminal, STYLE_WARM, "Warning: this file %s.", source->doubt);
    print_lines(annotation, section, source);
    fputc('\n', view->terminal.out);
}

static void write_json_section(const struct annotation *annotation, const struct section *section,
                               const struct source_file *source, const char *problem,
                               struct json *json)
{
    const struct view *view = annotation->view;
    json_begin_object(json, NULL);
    json_string(json, "file", section->path);
    json_string(json, problem ? "problem" : "source", problem ? problem : source->path);
    json_bool(json, "stale", source->stale);
    if (source->doubt)
        json_string(json, "doubt", source->doubt);
    json_costs(json, "self", view, section->self);
    json_begin_array(json, "lines");
    for (const struct listing_spot *spot = section->spots; spot < section->spots + section->count;
         spot++) {
        if (!spot_reaches(view, &annotation->listing, spot, annotation->request->min_share))
            continue;
        size_t length;
        const char *text = source_line(source, spot->place.line, &length);
        json_begin_object(json, NULL);
        json_unsigned(json, "line", spot->place.line);
        if (text)
            json_bytes(json, "text", text, length);
        json_costs(json, "self", view, listing_self(&annotation->listing, spot));
        json_transfers(json, view, &annotation->listing, spot);
        line_data_write(annotation->data, json, &spot->place);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_csv_section(const struct annotation *annotation, const struct section *section,
                              const struct source_file *source, struct records *records)
{
    for (const struct listing_spot *spot = section->spots; spot < section->spots + section->count;
         spot++) {
        if (!spot_reaches(annotation->view, &annotation->listing, spot,
                          annotation->request->min_share))
            continue;
        size_t length = 0;
        const char *line = source_line(source, spot->place.line, &length);
        char *text = memory_format("%.*s", (int)length, line ? line : "");
        for (char *tab = text; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        records_text(records, section->path);
        records_count(records, spot->place.line);
        records_costs(records, listing_self(&annotation->listing, spot));
        records_count(records, spot_call_count(&annotation->listing, spot));
        records_text(records, text);
        records_text(records, source->doubt);
        free(text);
    }
}

static void print_missing(const struct view *view, struct table *missing, size_t count)
{
    if (count > 0) {
        table_print(missing, &view->terminal);
        if (count > MISSING_FILES_LISTED)
            terminal_line(&view->terminal, STYLE_FAINT, "... and %zu more.",
                          count - MISSING_FILES_LISTED);
        terminal_line(&view->terminal, STYLE_PLAIN,
                      "Name their folder with --source-dir=DIR or --path-map=OLD=NEW.");
    }
    char *unknown =
        source_describe_unknown(view->analysis, view->events[0], NOTABLE_UNKNOWN_PERCENT);
    if (unknown)
        terminal_line(&view->terminal, STYLE_PLAIN, "%s.", unknown);
    free(unknown);
}

/* Text that was not asked for by name shows the costliest files that are at hand. */
static void print_automatic(const struct annotation *annotation)
{
    const struct view *view = annotation->view;
    uint64_t limit = view->top == TOP_DEFAULT ? AUTOMATIC_FILE_LIMIT
                     : view->top              ? view->top
                                              : UINT64_MAX;
    struct table missing = {0};
    table_column(&missing, COLUMN_NUMBER, false, "%s", "");
    table_column(&missing, COLUMN_NUMBER, false, "%s", view_event_name(view, 0));
    table_column(&missing, COLUMN_NAME, false, "Sources that were not found");
    size_t found_count = 0;
    size_t missing_count = 0;
    for (size_t i = 0; i < annotation->sections.count; i++) {
        const struct section *section = &annotation->sections.items[i];
        bool reaches = false;
        for (size_t spot = 0; !reaches && spot < section->count; spot++)
            reaches = spot_reaches(view, &annotation->listing, &section->spots[spot],
                                   annotation->request->min_share);
        if (!reaches || section->spots->place.file == PROFILE_UNKNOWN)
            continue;
        struct source_file source;
        struct error error;
        if (source_open(annotation->view->sources, section->path, &source, &error)) {
            if (found_count++ < limit)
                print_section(annotation, section, &source, NULL);
            source_close(&source);
        } else if (missing_count++ < MISSING_FILES_LISTED) {
            table_share(&missing, view_lead(view, section->self), view_total(view));
            table_count(&missing, view_lead(view, section->self));
            table_text(&missing, STYLE_PLAIN, "%s", section->path);
        }
    }
    view_print_more(view, found_count > limit ? found_count - (size_t)limit : 0, "file");
    print_missing(view, &missing, missing_count);
    table_free(&missing);
}

static void write_sections(const struct annotation *annotation, struct records *records)
{
    const struct view *view = annotation->view;
    size_t count = annotation->sections.count;
    if (view->top && view->top < count)
        count = (size_t)view->top;
    for (const struct section *section = annotation->sections.items; count-- > 0; section++) {
        struct source_file source;
        struct error error;
        bool found = source_open_given(annotation->view->sources, section->path, section->given,
                                       &source, &error);
        if (view->format == FORMAT_TEXT)
            print_section(annotation, section, &source, found ? NULL : error.message);
        else if (view->format == FORMAT_JSON)
            write_json_section(annotation, section, &source, found ? NULL : error.message,
                               &records->json);
        else
            write_csv_section(annotation, section, &source, records);
        source_close(&source);
    }
}

void annotate_sources(const struct view *view, const struct annotate_request *request)
{
    const struct record_field csv_fields[] = {
        {.name = "file"},
        {.name = "line"},
        {"self", true, false},
        {"calls", false, !view->analysis->has_call_counts},
        {.name = "text"},
        {.name = "doubt"},
        {0},
    };
    struct records records = {0};
    if (view->format == FORMAT_TEXT) {
        view_print_heading(view);
    } else {
        records_open_profile(&records, view);
        records_begin_list(&records, "files", csv_fields);
    }

    struct annotation annotation = {.view = view, .request = request};
    if (request->functions) {
        list_sections(&annotation, request->functions, false);
        write_sections(&annotation, &records);
        forget_sections(&annotation);
    }
    bool named = request->sources.count > 0;
    if (named || !request->functions) {
        list_sections(&annotation, NULL, named);
        if (named || view->format != FORMAT_TEXT)
            write_sections(&annotation, &records);
        else
            print_automatic(&annotation);
        forget_sections(&annotation);
    }

    if (view->format != FORMAT_TEXT) {
        records_end_list(&records);
        records_close(&records);
    }
}
