/* Spares a process the page faults of malloc's memory at a moment when someone waits for it. */
#ifndef FINEGRIND_BASE_MALLOC_PAGES_H
#define FINEGRIND_BASE_MALLOC_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* Has malloc keep what is freed, in one heap for all threads. */
void malloc_pages_keep(void);

/* After that: takes a step towards having so much ready for later. A step is short even where fresh
 * pages are slow. Returns whether another may be needed. */
bool malloc_pages_warm(size_t bytes);

#endif
