/* Finds a user's source file among those of a profile, or says why it is not there. */
#ifndef FINEGRIND_ANALYSIS_SOURCE_MATCH_H
#define FINEGRIND_ANALYSIS_SOURCE_MATCH_H

#include "analysis/analysis.h"
#include "base/error.h"

typedef VECTOR(uint32_t) name_list;

/* Adds the files with cost or calls that share the longest suffix with `path`, as names of the
 * profile. Fails if none has even its base name. */
bool source_match(const struct analysis *analysis, const char *path, name_list *files,
                  struct error *error);

/* Describes the cost of an event that has no source file, with its cure: "25.0% of the cost has no
 * debug information, most of it in ...". Returns NULL if there is none or less than
 * `least_percent`, else text to be freed. */
char *source_describe_unknown(const struct analysis *analysis, size_t event, double least_percent);

#endif
