/* Debug files from the servers in DEBUGINFOD_URLS. The client library and libcurl behind it take
 * longer to load than a short run lasts, so they are loaded only when that variable is set. */
#ifndef FINEGRIND_SYMBOLS_DEBUGINFOD_H
#define FINEGRIND_SYMBOLS_DEBUGINFOD_H

#include <stdbool.h>

bool debuginfod_is_configured(void);

/* Returns the path of the file in the client's cache, released with free(), or NULL. */
char *debuginfod_fetch(const char *build_id);

#endif
