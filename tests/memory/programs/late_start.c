#include "known.h"

#include <stdlib.h>
#include <valgrind/callgrind.h>

int main(int count, char **arguments)
{
    void *before = malloc(10);
    CALLGRIND_START_INSTRUMENTATION;
    void *volatile during = malloc(20);
    KEEP(malloc(30));
    free(before);
    if (count > 1)
        free(during);
    else
        CALLGRIND_STOP_INSTRUMENTATION;
    free(during);
    return !arguments;
}
