/* Every ELF file in the debug folders, by build id, so that a twin is found under any name. */
#ifndef FINEGRIND_SYMBOLS_BUILD_ID_INDEX_H
#define FINEGRIND_SYMBOLS_BUILD_ID_INDEX_H

#include "symbols/object.h"

/* Returns the next file with the build id, or NULL; `position` starts at 0. The first call on a
 * search reads its folders. Safe on several threads. */
const char *build_id_index_next(struct object_search *search, const char *build_id,
                                size_t *position);

#endif
