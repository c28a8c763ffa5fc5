#include "stacks/perf_cache.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

char *perf_cache_path(const char *build_id, const char *kind)
{
    const char *folder = getenv("PERF_BUILDID_DIR");
    const char *home = getenv("HOME");
    if (!build_id || strlen(build_id) <= 2 || (!folder && !home))
        return NULL;
    return memory_format("%s%s/.build-id/%.2s/%s/%s", folder ? folder : home,
                         folder ? "" : "/.debug", build_id, build_id + 2, kind);
}
