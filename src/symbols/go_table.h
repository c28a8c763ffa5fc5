/* The table from which Go's run-time system makes its tracebacks. No stripping removes it, and it
 * has names and lines from Go 1.16 on, and inlined calls that can be found from 1.18 on. */
#ifndef FINEGRIND_SYMBOLS_GO_TABLE_H
#define FINEGRIND_SYMBOLS_GO_TABLE_H

#include "symbols/line_source.h"

struct go_table;

/* NULL for any other object. */
struct go_table *go_table_open(const struct object *object);
void go_table_close(struct go_table *go);

/* Appends to the object's functions. */
void go_table_add_functions(struct object *object);

/* Its units are the functions. */
extern const struct line_source go_source;

#endif
