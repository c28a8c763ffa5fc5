/* Accesses and misses by data: the report, and the rows that `annotate` puts beneath a line. */
#ifndef FINEGRIND_REPORT_TEXT_DATA_H
#define FINEGRIND_REPORT_TEXT_DATA_H

#include "analysis/data.h"
#include "report/text/annotate.h"

/* The view's filter chooses the code whose accesses count. */
void report_data(const struct view *view, enum sort_key key);

/* The data of each source line. */
struct line_data;

/* `functions` is as for listing_build. */
struct line_data *line_data_open(const struct view *view, const bool *functions);
void line_data_close(struct line_data *lines);

/* These do nothing for NULL. The second writes the member "data". */
void line_data_print(const struct line_data *lines, const struct gutter *gutter,
                     const struct profile_place *place);
void line_data_write(const struct line_data *lines, struct json *json,
                     const struct profile_place *place);

#endif
