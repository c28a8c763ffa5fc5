/* Callgrind knows a function by its name, so two symbols of one name are one function, and a call
 * from one to the other is recursion. This finds the symbols that do that, without demangling: a
 * class's destructors, and the start-up functions that are all shown as "(below main)". */
#ifndef FINEGRIND_RECORDER_NAMESAKES_H
#define FINEGRIND_RECORDER_NAMESAKES_H

#include "base/map.h"

/* Give it an object's symbols in order, with one map. Returns how many places before `index` the
 * first symbol of this name is, or 0. `raw_name` may be NULL. */
uint32_t namesakes_distance(struct map *seen, const char *raw_name, uint32_t index);

#endif
