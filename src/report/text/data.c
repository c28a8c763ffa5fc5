#include "report/text/data.h"

#include "analysis/values.h"
#include "base/path.h"
#include "base/search.h"

enum {
    DETAILED_PERCENT = 5, /* of the total, from which a row shows its fields and its code */
    DETAIL_PERCENT = 2,   /* of that row, which a line of code needs */
    FIELDS_SHOWN = 8,
    LINES_SHOWN = 3,
    DATA_FOR_A_LINE = 4
};

/* Values summed by a group and a key, then ordered by group and by cost. */
struct sum {
    uint64_t group;
    uint32_t use; /* one of those that it holds */
    const cost_value *values;
};

struct sums {
    const struct view *view;
    struct map index;
    VECTOR(struct sum) list;
    VECTOR(cost_value) values;
};

static void sums_add(struct sums *sums, uint64_t group, uint64_t key, uint32_t use,
                     const cost_value *values)
{
    size_t events = sums->view->analysis->event_count;
    uint32_t *slot = map_slot(&sums->index, group, key);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)sums->list.count;
        VECTOR_PUSH(&sums->list, (struct sum){group, use, NULL});
        VALUES_APPEND(&sums->values, events);
    }
    values_add(sums->values.items + *slot * events, values, events);
}

static int compare_costs(const struct view *view, const cost_value *a, const cost_value *b)
{
    int order = 0;
    for (size_t i = 0; !order && i < view->event_count; i++)
        order = COMPARE(b[view->events[i]], a[view->events[i]]);
    return order;
}

static int compare_sums(const void *left, const void *right, void *view)
{
    const struct sum *a = left, *b = right;
    int order = a->group != b->group ? COMPARE(a->group, b->group)
                                     : compare_costs(view, a->values, b->values);
    return order ? order : COMPARE(a->use, b->use);
}

static void sums_finish(struct sums *sums)
{
    for (size_t i = 0; i < sums->list.count; i++)
        sums->list.items[i].values = sums->values.items + i * sums->view->analysis->event_count;
    if (sums->list.count)
        qsort_r(sums->list.items, sums->list.count, sizeof(struct sum), compare_sums,
                (void *)sums->view);
    map_free(&sums->index);
}

/* Returns the first sum of a group, and how many it has. */
static const struct sum *sums_of(const struct sums *sums, uint64_t group, size_t *count)
{
    size_t first = SEARCH_COUNT_LEADING(sums->list.count, i, sums->list.items[i].group < group);
    for (*count = 0;
         first + *count < sums->list.count && sums->list.items[first + *count].group == group;)
        ++*count;
    return *count ? &sums->list.items[first] : NULL;
}

static void sums_free(struct sums *sums)
{
    VECTOR_FREE(&sums->list);
    VECTOR_FREE(&sums->values);
}

struct report {
    const struct view *view;
    enum sort_key key;
    struct data_table data;
    struct sums fields, code; /* grouped by the row of the whole */
    VECTOR(uint32_t) order;
};

static int compare_rows(const void *left, const void *right, void *data)
{
    const struct report *report = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = report->key == SORT_NAME
                    ? 0
                    : compare_costs(report->view, data_row_values(&report->data, a),
                                    data_row_values(&report->data, b));
    return order ? order : strcmp(report->data.rows.items[a].name, report->data.rows.items[b].name);
}

static void prepare(struct report *report)
{
    struct data_table *data = &report->data;
    data_table_build(data, report->view->analysis, &report->view->filter);
    struct map places = {0};
    for (uint32_t i = 0; i < data->uses.count; i++) {
        struct data_use use = data->uses.items[i];
        uint32_t whole = data->rows.items[use.row].whole;
        uint32_t *place = map_slot(&places, use.function, hash_pair(use.file, use.line));
        *place = *place == MAP_ABSENT ? i : *place;
        sums_add(&report->code, whole, *place, i, data_use_values(data, i));
        if (whole != use.row)
            sums_add(&report->fields, whole, use.row, i, data_use_values(data, i));
    }
    map_free(&places);
    sums_finish(&report->code);
    sums_finish(&report->fields);
    for (uint32_t row = 0; row < data->rows.count; row++)
        if (data->rows.items[row].whole == row)
            VECTOR_PUSH(&report->order, row);
    if (report->order.count)
        qsort_r(report->order.items, report->order.count, sizeof(uint32_t), compare_rows, report);
}

static const char *name_in(const struct view *view, uint32_t name)
{
    return profile_name(view->analysis->profile, name);
}

static void write_json_place(struct json *json, const struct view *view, uint32_t file,
                             uint32_t line)
{
    json_string(json, "file", name_in(view, file));
    json_unsigned(json, "line", line);
}

static void write_json_details(const struct report *report, struct json *json, uint32_t row)
{
    const struct view *view = report->view;
    const struct data_table *data = &report->data;
    const struct profile_datum *frames = view->analysis->profile->data.items;
    json_begin_array(json, "stack");
    for (uint32_t at = data->rows.items[row].datum;
         data_row_datum(data, row)->kind == DATUM_HEAP && at != PROFILE_NONE;
         at = frames[at].parent) {
        json_begin_object(json, NULL);
        json_string(json, "name", name_in(view, frames[at].name));
        write_json_place(json, view, frames[at].file, frames[at].line);
        json_bool(json, "inlined", frames[at].is_inlined);
        json_end_object(json);
    }
    json_end_array(json);
    size_t count;
    json_begin_array(json, "fields");
    for (const struct sum *sum = sums_of(&report->fields, row, &count); count--; sum++) {
        const struct profile_datum *field = data_row_datum(data, data->uses.items[sum->use].row);
        const char *name = name_in(view, field->name);
        json_begin_object(json, NULL);
        json_string(json, "name", name + (*name == '.'));
        json_unsigned(json, "offset", field->offset);
        json_unsigned(json, "bytes", field->bytes);
        json_costs(json, "self", view, sum->values);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "code");
    for (const struct sum *sum = sums_of(&report->code, row, &count); count--; sum++) {
        struct data_use use = data->uses.items[sum->use];
        json_begin_object(json, NULL);
        json_string(json, "function", view->analysis->functions.items[use.function].name);
        write_json_place(json, view, use.file, use.line);
        json_costs(json, "self", view, sum->values);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_records(const struct report *report)
{
    const struct view *view = report->view;
    static const struct record_field fields[] = {
        {.name = "name"},      {.name = "kind"},         {.name = "type"},
        {.name = "file"},      {.name = "line"},         {.name = "bytes"},
        {"self", true, false}, {"details", false, true}, {0}};
    struct records records;
    records_open_profile(&records, view);
    records_begin_list(&records, "data", fields);
    for (size_t i = 0; i < view_row_limit(view, report->order.count, 0); i++) {
        uint32_t index = report->order.items[i];
        const struct data_row *row = &report->data.rows.items[index];
        const struct profile_datum *datum = data_row_datum(&report->data, index);
        records_text(&records, row->name);
        records_text(&records, profile_datum_kinds[datum->kind]);
        records_text(&records, datum->type ? name_in(view, datum->type) : NULL);
        records_text(&records, name_in(view, row->file));
        records_count(&records, row->line);
        records_count(&records, datum->bytes);
        records_costs(&records, data_row_values(&report->data, index));
        if (view->format == FORMAT_JSON)
            write_json_details(report, &records.json, index);
        records_text(&records, NULL);
    }
    records_end_list(&records);
    records_close(&records);
}

/* People are shown the sums of reads and writes, unless they choose. */
static struct view for_people(const struct view *view)
{
    enum {
        SUMMED_EVENTS = 4
    };
    struct view brief = *view;
    if (!view->events_chosen && brief.event_count > SUMMED_EVENTS)
        brief.event_count = SUMMED_EVENTS;
    return brief;
}

static void add_costs(const struct view *view, struct table *table, const cost_value *values)
{
    table_share(table, view_lead(view, values), view_total(view));
    table_count(table, view_lead(view, values));
    view_other_event_cells(view, table, values);
}

static void add_place(const struct view *view, struct table *table, uint32_t file, uint32_t line)
{
    if (file == PROFILE_UNKNOWN)
        table_blank(table);
    else if (line)
        table_text(table, STYLE_FAINT, "%s:%u", path_suffix(name_in(view, file), 1), line);
    else
        table_text(table, STYLE_FAINT, "%s", path_suffix(name_in(view, file), 1));
}

static void add_row(const struct report *report, struct table *table, uint32_t index)
{
    const struct view *view = report->view;
    const struct data_row *row = &report->data.rows.items[index];
    const struct profile_datum *datum = data_row_datum(&report->data, index);
    bool is_field = datum->kind == DATUM_FIELD;
    add_costs(view, table, data_row_values(&report->data, index));
    table_text(table, STYLE_FAINT, "%s", is_field ? "" : profile_datum_kinds[datum->kind]);
    if (datum->bytes)
        table_count(table, (int64_t)datum->bytes);
    else
        table_blank(table);
    struct table_cell *name = table_text(table, STYLE_PLAIN, "%s", row->name);
    name->prefix = is_field ? "  " : NULL;
    if (is_field && datum->bytes)
        table_text(table, STYLE_FAINT, "at byte %u", datum->offset);
    else
        add_place(view, table, row->file, row->line);
    table_text(table, STYLE_FAINT, "%s", datum->type ? name_in(view, datum->type) : "");
}

static void add_details(const struct report *report, struct table *table, uint32_t row)
{
    const struct view *view = report->view;
    const struct data_use *uses = report->data.uses.items;
    double whole = (double)view_lead(view, data_row_values(&report->data, row));
    if (whole <= 0 || 100 * whole < DETAILED_PERCENT * (double)view_total(view))
        return;
    size_t count;
    const struct sum *sums = sums_of(&report->fields, row, &count);
    for (size_t i = 0; i < count && i < FIELDS_SHOWN; i++)
        add_row(report, table, uses[sums[i].use].row);
    sums = sums_of(&report->code, row, &count);
    for (size_t i = 0; i < count && i < LINES_SHOWN &&
                       100 * (double)view_lead(view, sums[i].values) >= DETAIL_PERCENT * whole;
         i++) {
        struct data_use use = uses[sums[i].use];
        add_costs(view, table, sums[i].values);
        table_blank(table);
        table_blank(table);
        table_text(table, STYLE_FAINT, "%s", view->analysis->functions.items[use.function].name)
            ->prefix = "  in ";
        add_place(view, table, use.file, use.line);
        table_blank(table);
    }
}

static void print_table(const struct report *report)
{
    const struct view *view = report->view;
    size_t heading_lines = view_print_heading(view);
    if (!report->order.count) {
        terminal_line(&view->terminal, STYLE_PLAIN,
                      "No function that matches the filters accessed data. --data=PATTERN chooses "
                      "data by its name.");
        return;
    }
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, false, "%s", "");
    table_column(&table, COLUMN_NUMBER, false, "%s", view_event_name(view, 0));
    view_other_event_columns(view, &table);
    table_column(&table, COLUMN_TEXT, false, "Kind");
    table_column(&table, COLUMN_NUMBER, true, "Bytes");
    table_column(&table, COLUMN_NAME, false, "Data");
    table_column(&table, COLUMN_TEXT, false, "Where");
    table_column(&table, COLUMN_TEXT, true, "Type");
    size_t limit = view_row_limit(view, SIZE_MAX, heading_lines + 3), shown = 0;
    while (shown < report->order.count &&
           (view->top == TOP_DEFAULT ? table.cells.count / table.columns.count : shown) < limit) {
        add_row(report, &table, report->order.items[shown]);
        add_details(report, &table, report->order.items[shown++]);
    }
    view_print_table(view, &table);
    table_free(&table);
    view_print_more(view, report->order.count - shown, "row");
}

void report_data(const struct view *view, enum sort_key key)
{
    bool is_text = view->format == FORMAT_TEXT || view->format == FORMAT_MARKDOWN;
    struct view shown = is_text ? for_people(view) : *view;
    struct report report = {.view = &shown, .key = key, .fields.view = view, .code.view = view};
    prepare(&report);
    if (is_text)
        print_table(&report);
    else
        write_records(&report);
    sums_free(&report.fields);
    sums_free(&report.code);
    VECTOR_FREE(&report.order);
    data_table_free(&report.data);
}

struct line_data {
    struct data_table data;
    struct sums rows; /* grouped by file and line */
};

struct line_data *line_data_open(const struct view *view, const bool *functions)
{
    struct line_data *lines = memory_zeroed(1, sizeof *lines);
    lines->rows.view = view;
    data_table_build(&lines->data, view->analysis, NULL);
    for (uint32_t i = 0; i < lines->data.uses.count; i++) {
        struct data_use use = lines->data.uses.items[i];
        if (!functions || functions[use.function])
            sums_add(&lines->rows, hash_pair(use.file, use.line), use.row, i,
                     data_use_values(&lines->data, i));
    }
    sums_finish(&lines->rows);
    return lines;
}

void line_data_close(struct line_data *lines)
{
    if (!lines)
        return;
    sums_free(&lines->rows);
    data_table_free(&lines->data);
    free(lines);
}

void line_data_print(const struct line_data *lines, const struct gutter *gutter,
                     const struct profile_place *place)
{
    size_t count = 0;
    const struct sum *sums =
        lines ? sums_of(&lines->rows, hash_pair(place->file, place->line), &count) : NULL;
    const struct terminal *terminal = &gutter->view->terminal;
    struct terminal unwrapped = {.out = terminal->out, .color = terminal->color};
    for (size_t i = 0; i < count && i < DATA_FOR_A_LINE; i++) {
        char *title = data_row_title(&lines->data, lines->data.uses.items[sums[i].use].row);
        char *cut = text_cut(title, gutter_room(gutter, (size_t)gutter->position_width + 5));
        gutter_print(gutter, sums[i].values, STYLE_FAINT);
        terminal_line(&unwrapped, STYLE_FAINT, "%*s  on %s", gutter->position_width, "", cut);
        free(cut);
        free(title);
    }
    if (count <= DATA_FOR_A_LINE)
        return;
    gutter_print(gutter, NULL, STYLE_FAINT);
    terminal_line(&unwrapped, STYLE_FAINT, "%*s  and on %zu more", gutter->position_width, "",
                  count - DATA_FOR_A_LINE);
}

void line_data_write(const struct line_data *lines, struct json *json,
                     const struct profile_place *place)
{
    if (!lines)
        return;
    const struct data_table *data = &lines->data;
    size_t count;
    json_begin_array(json, "data");
    for (const struct sum *sum = sums_of(&lines->rows, hash_pair(place->file, place->line), &count);
         count--; sum++) {
        const struct data_row *row = &data->rows.items[data->uses.items[sum->use].row];
        const struct data_row *whole = &data->rows.items[row->whole];
        json_begin_object(json, NULL);
        json_string(json, "name", whole->name);
        json_string(json, "kind", profile_datum_kinds[data_row_datum(data, row->whole)->kind]);
        if (row != whole)
            json_string(json, "field", row->name + (*row->name == '.'));
        json_costs(json, "self", lines->rows.view, sum->values);
        json_end_object(json);
    }
    json_end_array(json);
}
