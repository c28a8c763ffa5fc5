/* Rows for programs: an array of objects in JSON, or CSV with a header line.
 *
 * A row gives one value for each field, in order. A field of costs is an object keyed by event in
 * JSON, and a column for each event in CSV ("self_Ir"). In CSV, text that a spreadsheet would take
 * for a formula gets a leading apostrophe, and control bytes are escaped as on a terminal. */
#ifndef FINEGRIND_REPORT_TEXT_RECORDS_H
#define FINEGRIND_REPORT_TEXT_RECORDS_H

#include "report/json.h"
#include "report/text/view.h"

/* A list of fields ends with a NULL name. */
struct record_field {
    const char *name;
    bool is_costs;
    bool omitted; /* its values are taken and not written */
};

struct records {
    const struct view *view;
    struct json json;
    const struct record_field *fields;
    size_t next_field;
    bool row_started;
};

/* In JSON, opens the document and writes its events. */
void records_open(struct records *records, const struct view *view);
/* Also writes the totals, the warnings and what else describes the view's profile. */
void records_open_profile(struct records *records, const struct view *view);
void records_close(struct records *records);

/* CSV has room for one list. The fields must stay valid until it ends. */
void records_begin_list(struct records *records, const char *key,
                        const struct record_field *fields);
void records_end_list(struct records *records);

void records_text(struct records *records, const char *text); /* NULL for no value */
/* An array in JSON; in CSV, one cell with semicolons between the texts. */
void records_texts(struct records *records, const char *const *texts, size_t count);
void records_count(struct records *records, uint64_t count);
void records_integer(struct records *records, int64_t value);
void records_real(struct records *records, double value);
void records_bool(struct records *records, bool value);
void records_costs(struct records *records, const cost_value *values); /* NULL for no value */
/* The same from values that are already those of the shown events, in their order. */
void records_shown_costs(struct records *records, const cost_value *values);

/* The four fields that RECORD_FUNCTION_FIELDS declares. */
#define RECORD_FUNCTION_FIELDS                                                                     \
    {.name = "name"}, {.name = "file"}, {.name = "object"}, {.name = "inlined"}
void records_function(struct records *records, const struct analysis_function *function);

/* For documents that nest more deeply than a list of rows. */
void json_costs(struct json *json, const char *key, const struct view *view,
                const cost_value *values);
void json_function_members(struct json *json, const struct analysis_function *function);

#endif
