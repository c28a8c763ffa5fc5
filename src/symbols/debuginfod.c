#include "symbols/debuginfod.h"

#include <stdlib.h>

bool debuginfod_is_configured(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && *servers;
}

#ifdef FINEGRIND_BOARD

/* A static program cannot load the client. */
char *debuginfod_fetch(const char *build_id)
{
    (void)build_id;
    return NULL;
}

#else

#include "symbols/late_library.h"

#include <elfutils/debuginfod.h>
#include <unistd.h>

char *debuginfod_fetch(const char *build_id)
{
    void *library = debuginfod_is_configured() ? late_library_open("libdebuginfod.so.1") : NULL;
    debuginfod_client *client = library ? LATE_FUNCTION(library, debuginfod_begin)() : NULL;
    if (!client)
        return NULL;
    char *path = NULL;
    /* A length of 0 means that the id is hexadecimal text. */
    int descriptor = LATE_FUNCTION(library, debuginfod_find_debuginfo)(
        client, (const unsigned char *)build_id, 0, &path);
    LATE_FUNCTION(library, debuginfod_end)(client);
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    return path;
}

#endif
