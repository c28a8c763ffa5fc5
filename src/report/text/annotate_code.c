/* Cost beside machine code. */
#include "analysis/values.h"
#include "base/path.h"
#include "report/machine_code.h"
#include "report/text/annotate.h"

#include <inttypes.h>

enum {
    AUTOMATIC_FUNCTION_LIMIT = 3
};

struct annotation {
    const struct view *view;
    const struct annotate_request *request;
    struct listing listing;
    struct machine_code code;
    struct map source_index;
    VECTOR(struct source_file) sources;
    struct records records;
};

/* The spots of one real function. */
struct section {
    const struct listing_spot *spots;
    size_t count;
    cost_value weight;
};

/* A file that is not found reads as an empty one. */
static const struct source_file *open_source(struct annotation *annotation, uint32_t file)
{
    uint32_t *slot = map_slot(&annotation->source_index, file, 0);
    if (*slot == MAP_ABSENT) {
        struct source_file source;
        struct error error;
        source_open(annotation->view->sources,
                    profile_name(annotation->view->analysis->profile, file), &source, &error);
        *slot = (uint32_t)annotation->sources.count;
        VECTOR_PUSH(&annotation->sources, source);
    }
    return &annotation->sources.items[*slot];
}

static void print_source_line(struct annotation *annotation, const struct gutter *gutter,
                              const struct listing_spot *spot)
{
    const struct view *view = annotation->view;
    const struct source_file *source = open_source(annotation, spot->place.file);
    const char *file = path_suffix(profile_name(view->analysis->profile, spot->place.file), 1);
    bool inlined = spot->innermost != spot->function;
    char *inner = text_shorten(view->analysis->functions.items[spot->innermost].name, 32);
    char *label = memory_format("%s:%u%s%s%s%s", file, spot->place.line,
                                source->doubt ? " (may not match)" : "", inlined ? " in " : "",
                                inlined ? inner : "", inlined ? " (inlined)" : "");
    gutter_print(gutter, NULL, STYLE_FAINT);
    terminal_write(&view->terminal, STYLE_GOOD, label);
    size_t length;
    const char *text = source_line(source, spot->place.line, &length);
    if (text) {
        size_t indent = strspn(text, " \t");
        fputs("  ", view->terminal.out);
        text_write_source(view->terminal.out, text + indent, length - indent,
                          gutter_room(gutter, text_width(label) + 2));
    }
    fputc('\n', view->terminal.out);
    free(label);
    free(inner);
}

/* Returns the address that follows, or 0 if it is not known. */
static uint64_t print_instruction(const struct gutter *gutter, const struct code *code,
                                  uint64_t address, const struct listing_spot *spot)
{
    const struct terminal *terminal = &gutter->view->terminal;
    size_t size = 0;
    char *text = machine_code_describe(code, address, &size);
    char number[24];
    snprintf(number, sizeof number, "%*" PRIx64, gutter->position_width, address);
    gutter_print(gutter, spot ? listing_self(gutter->listing, spot) : NULL, STYLE_PLAIN);
    terminal_write(terminal, STYLE_FAINT, number);
    if (text) {
        fputs("  ", terminal->out);
        text_write_source(terminal->out, text, strlen(text),
                          gutter_room(gutter, (size_t)gutter->position_width + 2));
    }
    fputc('\n', terminal->out);
    free(text);
    if (spot)
        gutter_print_transfers(gutter, spot);
    return size ? address + size : 0;
}

/* Shows the first and last few instructions of a stretch that has no cost. */
static void print_gap(const struct annotation *annotation, const struct gutter *gutter,
                      const struct code *code, uint64_t from, uint64_t to)
{
    const uint64_t longest_decoded = 1 << 16;
    uint64_t context = annotation->request->context;
    VECTOR(uint64_t) addresses = {0};
    struct instruction instruction;
    uint64_t at = from;
    for (; at < to && at - from < longest_decoded &&
           disassembler_decode(code->disassembler, at, &instruction);
         at += instruction.size)
        VECTOR_PUSH(&addresses, at);
    for (size_t i = 0; i < addresses.count; i++) {
        if (i < context || (at == to && addresses.count - i <= context)) {
            print_instruction(gutter, code, addresses.items[i], NULL);
        } else if (i == context) {
            gutter_print(gutter, NULL, STYLE_FAINT);
            terminal_line(&gutter->view->terminal, STYLE_FAINT, "%*s", gutter->position_width, ":");
        }
    }
    VECTOR_FREE(&addresses);
}

static void print_section(struct annotation *annotation, const struct section *section,
                          const struct analysis_function *function, const struct code *code)
{
    const struct view *view = annotation->view;
    view_print_function_title(view, function);
    if (code->problem)
        terminal_line(&view->terminal, STYLE_WARM, "No machine code: %s.", code->problem);
    if (code->doubt)
        terminal_line(&view->terminal, STYLE_WARM, "Warning: the binary %s.", code->doubt);
    const struct listing_spot *end = section->spots + section->count;
    struct gutter gutter = gutter_open(view, &annotation->listing, section->spots, section->count);
    gutter.by_address = true;
    gutter.position_width = 2 + snprintf(NULL, 0, "%" PRIx64, end[-1].place.address);
    uint64_t next = 0;
    const struct listing_spot *previous = NULL;
    for (const struct listing_spot *spot = section->spots; spot < end; spot++) {
        if (!spot_reaches(view, &annotation->listing, spot, annotation->request->min_share))
            continue;
        if (next && next < spot->place.address && annotation->request->min_share == 0)
            print_gap(annotation, &gutter, code, next, spot->place.address);
        if (spot->place.line && (!previous || previous->place.file != spot->place.file ||
                                 previous->place.line != spot->place.line))
            print_source_line(annotation, &gutter, spot);
        next = print_instruction(&gutter, code, spot->place.address, spot);
        previous = spot;
    }
    gutter_close(&gutter);
    fputc('\n', view->terminal.out);
}

static void write_instruction(struct annotation *annotation, const struct listing_spot *spot,
                              const struct code *code)
{
    const struct view *view = annotation->view;
    const struct analysis_function *functions = view->analysis->functions.items;
    const char *file = profile_name(view->analysis->profile, spot->place.file);
    struct records *records = &annotation->records;
    size_t size;
    char *text = machine_code_describe(code, spot->place.address, &size);
    if (view->format == FORMAT_CSV) {
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, spot->place.address);
        records_text(records, functions[spot->function].name);
        records_text(records, functions[spot->function].object);
        records_text(records, address);
        records_text(records, file);
        records_count(records, spot->place.line);
        records_costs(records, listing_self(&annotation->listing, spot));
        records_count(records, spot_call_count(&annotation->listing, spot));
        records_text(records, text);
    } else {
        struct json *json = &records->json;
        json_begin_object(json, NULL);
        json_unsigned(json, "address", spot->place.address);
        if (text)
            json_string(json, "text", text);
        json_string(json, "file", file);
        json_unsigned(json, "line", spot->place.line);
        if (spot->innermost != spot->function)
            json_string(json, "inlined", functions[spot->innermost].name);
        json_costs(json, "self", view, listing_self(&annotation->listing, spot));
        json_transfers(json, view, &annotation->listing, spot);
        json_end_object(json);
    }
    free(text);
}

static void write_section(struct annotation *annotation, const struct section *section)
{
    const struct view *view = annotation->view;
    const struct analysis_function *function =
        &view->analysis->functions.items[section->spots->function];
    const struct code *code = machine_code_open(&annotation->code, function->object_index);
    struct json *json = &annotation->records.json;
    if (view->format == FORMAT_TEXT) {
        print_section(annotation, section, function, code);
        return;
    }
    if (view->format == FORMAT_JSON) {
        json_begin_object(json, NULL);
        json_function_members(json, function);
        if (code->problem)
            json_string(json, "problem", code->problem);
        json_bool(json, "stale", code->doubt != NULL);
        json_begin_array(json, "instructions");
    }
    for (size_t i = 0; i < section->count; i++)
        if (spot_reaches(view, &annotation->listing, &section->spots[i],
                         annotation->request->min_share))
            write_instruction(annotation, &section->spots[i], code);
    if (view->format == FORMAT_JSON) {
        json_end_array(json);
        json_end_object(json);
    }
}

static int compare_sections(const void *left, const void *right)
{
    const struct section *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->spots, b->spots);
}

static void write_sections(struct annotation *annotation, uint64_t limit)
{
    const struct listing *listing = &annotation->listing;
    VECTOR(struct section) sections = {0};
    for (size_t i = 0; i < listing->spots.count; i++) {
        const struct listing_spot *spot = &listing->spots.items[i];
        if (i == 0 || spot[-1].function != spot->function)
            VECTOR_PUSH(&sections, (struct section){.spots = spot});
        sections.items[sections.count - 1].count++;
        sections.items[sections.count - 1].weight +=
            value_magnitude(view_lead(annotation->view, listing_self(listing, spot)));
    }
    if (sections.count > 0)
        qsort(sections.items, sections.count, sizeof(struct section), compare_sections);
    size_t shown = limit && limit < sections.count ? (size_t)limit : sections.count;
    for (size_t i = 0; i < shown; i++)
        write_section(annotation, &sections.items[i]);
    if (annotation->view->format == FORMAT_TEXT)
        view_print_more(annotation->view, sections.count - shown, "function");
    VECTOR_FREE(&sections);
}

/* The named functions, and those with code from the named sources. NULL if nothing was named. */
static bool *choose_functions(const struct analysis *analysis,
                              const struct annotate_request *request)
{
    if (!request->functions && request->sources.count == 0)
        return NULL;
    bool *chosen = memory_zeroed(analysis->functions.count, sizeof *chosen);
    if (request->functions)
        memcpy(chosen, request->functions, analysis->functions.count * sizeof *chosen);
    for (size_t i = 0; i < request->sources.count; i++)
        for (size_t row = 0; row < analysis->profile->costs.count; row++) {
            const struct profile_cost *cost = &analysis->profile->costs.items[row];
            if (cost->place.file == request->sources.items[i].file &&
                analysis_counts_part(analysis, cost->part))
                chosen[analysis_function_of(analysis, cost->function, cost->inlined)] = true;
        }
    return chosen;
}

void annotate_machine_code(const struct view *view, const struct annotate_request *request)
{
    const struct profile *profile = view->analysis->profile;
    const struct record_field csv_fields[] = {
        {.name = "function"},
        {.name = "object"},
        {.name = "address"},
        {.name = "file"},
        {.name = "line"},
        {"self", true, false},
        {"calls", false, !view->analysis->has_call_counts},
        {.name = "text"},
        {0},
    };
    struct annotation annotation = {
        .view = view,
        .request = request,
        .code = {profile, request->search, request->syntax, view->sources, NULL},
    };
    bool *chosen = choose_functions(view->analysis, request);
    listing_build(&annotation.listing, view->analysis, LISTING_BY_INSTRUCTION, chosen);
    if (view->format == FORMAT_TEXT) {
        view_print_heading(view);
        write_sections(&annotation,
                       view->top == TOP_DEFAULT && !chosen ? AUTOMATIC_FUNCTION_LIMIT : view->top);
    } else {
        records_open_profile(&annotation.records, view);
        records_begin_list(&annotation.records, "functions", csv_fields);
        write_sections(&annotation, view->top);
        records_end_list(&annotation.records);
        records_close(&annotation.records);
    }

    machine_code_free(&annotation.code);
    for (size_t i = 0; i < annotation.sources.count; i++)
        source_close(&annotation.sources.items[i]);
    VECTOR_FREE(&annotation.sources);
    map_free(&annotation.source_index);
    listing_free(&annotation.listing);
    free(chosen);
}
