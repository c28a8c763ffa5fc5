#include "process/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

bool descriptors_suffice(struct error *error)
{
    enum {
        NEEDED = 12
    };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int unused = 0;
    for (rlim_t number = 0; number < limit.rlim_cur && unused < NEEDED; number++)
        unused += fcntl((int)number, F_GETFD) < 0;
    return unused == NEEDED ||
           error_set(error,
                     "profiling needs %d free file descriptors, and has %d; raise `ulimit -n`",
                     NEEDED, unused);
}
