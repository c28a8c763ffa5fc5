#include "report/text/records.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_json(const struct records *records)
{
    return records->view->format == FORMAT_JSON;
}

static void write_csv_text(FILE *out, const char *prefix, const char *text)
{
    char first = text[strspn(text, " ")];
    bool is_formula = !*prefix && first && strchr("=+-@", first);
    bool quoted = strpbrk(text, "\",;") != NULL;
    fprintf(out, "%s%s%s", quoted ? "\"" : "", is_formula ? "'" : "", prefix);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
        text_print(out, "%.*s\"\"", (int)(quote - text), text);
    text_write(out, text);
    fputs(quoted ? "\"" : "", out);
}

static void next_csv_cell(struct records *records)
{
    if (records->row_started)
        fputc(',', records->json.out);
    records->row_started = true;
}

static void end_row(struct records *records)
{
    if (is_json(records))
        json_end_object(&records->json);
    else
        fputc('\n', records->json.out);
    records->next_field = 0;
    records->row_started = false;
}

/* Returns the key under which to write the next value, or NULL if its field is omitted. */
static const char *begin_value(struct records *records)
{
    const struct record_field *field = &records->fields[records->next_field];
    if (is_json(records) && records->next_field == 0)
        json_begin_object(&records->json, NULL);
    if (!is_json(records) && !field->omitted)
        next_csv_cell(records);
    return field->omitted ? NULL : field->name;
}

static void end_value(struct records *records)
{
    if (!records->fields[++records->next_field].name)
        end_row(records);
}

void records_open(struct records *records, const struct view *view)
{
    *records = (struct records){.view = view, .json = {.out = view->terminal.out, .line_depth = 2}};
    if (!is_json(records))
        return;
    json_begin_object(&records->json, NULL);
    json_begin_array(&records->json, "events");
    for (size_t i = 0; i < view->event_count; i++)
        json_string(&records->json, NULL, view_event_name(view, i));
    json_end_array(&records->json);
}

void records_open_profile(struct records *records, const struct view *view)
{
    records_open(records, view);
    if (!is_json(records))
        return;
    struct json *json = &records->json;
    const struct profile *profile = view->analysis->profile;
    json_costs(json, "totals", view, view->analysis->totals);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < profile->warnings.count; i++)
        json_string(json, NULL, profile_name(profile, profile->warnings.items[i]));
    json_end_array(json);
    json_string(json, "command", profile_name(profile, profile->parts.items[0].command));
    json_bool(json, "sampled", profile->sampled);
    json_bool(json, "stacks", view->analysis->has_stacks);
    json_bool(json, "calls_estimated", profile->calls_estimated);
}

void records_close(struct records *records)
{
    if (is_json(records))
        json_end_object(&records->json);
}

void records_begin_list(struct records *records, const char *key, const struct record_field *fields)
{
    records->fields = fields;
    if (is_json(records)) {
        json_begin_array(&records->json, key);
        return;
    }
    for (const struct record_field *field = fields; field->name; field++) {
        size_t columns = field->omitted ? 0 : field->is_costs ? records->view->event_count : 1;
        for (size_t i = 0; i < columns; i++) {
            char prefix[64];
            snprintf(prefix, sizeof prefix, "%s%s", field->name, field->is_costs ? "_" : "");
            next_csv_cell(records);
            write_csv_text(records->json.out, prefix,
                           field->is_costs ? view_event_name(records->view, i) : "");
        }
    }
    end_row(records);
}

void records_end_list(struct records *records)
{
    if (is_json(records))
        json_end_array(&records->json);
}

void records_text(struct records *records, const char *text)
{
    const char *key = begin_value(records);
    if (key && is_json(records) && text)
        json_string(&records->json, key, text);
    else if (key && is_json(records))
        json_null(&records->json, key);
    else if (key && text)
        write_csv_text(records->json.out, "", text);
    end_value(records);
}

void records_texts(struct records *records, const char *const *texts, size_t count)
{
    if (is_json(records)) {
        json_begin_array(&records->json, begin_value(records));
        for (size_t i = 0; i < count; i++)
            json_string(&records->json, NULL, texts[i]);
        json_end_array(&records->json);
        end_value(records);
        return;
    }
    char *joined = memory_join(texts, count, ";");
    records_text(records, joined);
    free(joined);
}

void records_count(struct records *records, uint64_t count)
{
    const char *key = begin_value(records);
    if (key && is_json(records))
        json_unsigned(&records->json, key, count);
    else if (key)
        fprintf(records->json.out, "%" PRIu64, count);
    end_value(records);
}

void records_integer(struct records *records, int64_t value)
{
    if (value >= 0) {
        records_count(records, (uint64_t)value);
        return;
    }
    const char *key = begin_value(records);
    if (key && is_json(records))
        json_integer(&records->json, key, value);
    else if (key)
        fprintf(records->json.out, "%" PRId64, value);
    end_value(records);
}

void records_real(struct records *records, double value)
{
    const char *key = begin_value(records);
    if (key && is_json(records))
        json_real(&records->json, key, value);
    else if (key && isfinite(value))
        fprintf(records->json.out, "%.10g", value);
    end_value(records);
}

void records_bool(struct records *records, bool value)
{
    const char *key = begin_value(records);
    if (key && is_json(records))
        json_bool(&records->json, key, value);
    else if (key)
        fputs(value ? "true" : "false", records->json.out);
    end_value(records);
}

/* `events` picks the values; NULL takes them in order. */
static void write_json_costs(struct json *json, const char *key, const struct view *view,
                             const cost_value *values, const uint32_t *events)
{
    if (!values) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    for (size_t i = 0; i < view->event_count; i++)
        json_integer(json, view_event_name(view, i), values[events ? events[i] : i]);
    json_end_object(json);
}

static void write_costs(struct records *records, const cost_value *values, const uint32_t *events)
{
    const char *key = begin_value(records);
    if (key && is_json(records))
        write_json_costs(&records->json, key, records->view, values, events);
    for (size_t i = 0; key && !is_json(records) && i < records->view->event_count; i++) {
        if (i > 0)
            next_csv_cell(records);
        if (values)
            fprintf(records->json.out, "%" PRId64, values[events ? events[i] : i]);
    }
    end_value(records);
}

void records_costs(struct records *records, const cost_value *values)
{
    write_costs(records, values, records->view->events);
}

void records_shown_costs(struct records *records, const cost_value *values)
{
    write_costs(records, values, NULL);
}

void json_costs(struct json *json, const char *key, const struct view *view,
                const cost_value *values)
{
    write_json_costs(json, key, view, values, view->events);
}

void records_function(struct records *records, const struct analysis_function *function)
{
    records_text(records, function->name);
    records_text(records, function->file);
    records_text(records, function->object);
    records_bool(records, function->inlined);
}

void json_function_members(struct json *json, const struct analysis_function *function)
{
    json_string(json, "name", function->name);
    json_string(json, "file", function->file);
    json_string(json, "object", function->object);
    json_bool(json, "inlined", function->inlined);
}
