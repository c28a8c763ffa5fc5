/* Which functions a user means. */
#ifndef FINEGRIND_ANALYSIS_SELECTION_H
#define FINEGRIND_ANALYSIS_SELECTION_H

#include "analysis/analysis.h"
#include "base/error.h"

struct patterns {
    const char *const *items;
    size_t count;
};

/* A pattern matches text that holds it, or that it matches whole as a shell pattern. A function
 * passes if it matches a pattern of each list that has any, and no exclusion. */
struct function_filter {
    struct patterns names, files, objects, excluded_names;
};

bool function_filter_passes(const struct function_filter *filter,
                            const struct analysis_function *function);

/* Sets chosen[f] for the functions that `text` names. The first of these readings that names any
 * wins: the whole name; the name without parameters; without template arguments; without leading
 * scopes; FILE:NAME or OBJECT:NAME; a shell pattern. The error suggests similar names. */
bool select_functions(const struct analysis *analysis, const char *text, bool *chosen,
                      struct error *error);

#endif
