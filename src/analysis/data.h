/* Accesses and misses by the data that they went to, and by the code that made them. */
#ifndef FINEGRIND_ANALYSIS_DATA_H
#define FINEGRIND_ANALYSIS_DATA_H

#include "analysis/selection.h"

/* What reports of data show unless the user chooses. */
#define DATA_EVENTS "D1m,DLm,Dr,Dw,D1mr,D1mw,DLmr,DLmw"

/* A global, the blocks of one stack, the stacks or a mapping; or a field of one of those. */
struct data_row {
    uint32_t datum;
    uint32_t whole;      /* the row itself, or for a field its owner's */
    uint32_t file, line; /* for heap blocks, of the innermost call outside system headers */
    const char *name;    /* unique among the rows that are no fields; owned by the profile */
};

/* What one line of one function did to one row. A field's uses are not repeated for its owner. */
struct data_use {
    uint32_t row;
    uint32_t function; /* in the analysis */
    uint32_t file, line;
};

struct data_table {
    const struct analysis *analysis;
    VECTOR(struct data_row) rows; /* an owner precedes its fields, and its values include theirs */
    VECTOR(struct data_use) uses;
    VECTOR(cost_value) row_values, use_values;
};

/* Counts the accesses of the functions that pass the filter; NULL passes all. */
void data_table_build(struct data_table *table, const struct analysis *analysis,
                      const struct function_filter *filter);
void data_table_free(struct data_table *table);

static inline const struct profile_datum *data_row_datum(const struct data_table *table, size_t row)
{
    return &table->analysis->profile->data.items[table->rows.items[row].datum];
}

static inline const cost_value *data_row_values(const struct data_table *table, size_t row)
{
    return table->row_values.items + row * table->analysis->event_count;
}

static inline const cost_value *data_use_values(const struct data_table *table, size_t use)
{
    return table->use_values.items + use * table->analysis->event_count;
}

/* The row's name, which for a field follows its owner's. To be freed. */
char *data_row_title(const struct data_table *table, size_t row);

/* These two replace a profile's costs by its accesses and drop its calls, so that every analysis
 * works on data. The first keeps the accesses whose title matches, and returns whether there are
 * any. The second books each to a function that stands for its data, whose name has no line numbers
 * and whose object is the kind. `base` is a profile that this one will be compared with, or NULL.
 */
bool data_select(struct profile *profile, struct patterns patterns);
void data_become_functions(struct profile *profile, struct profile *base);

#endif
