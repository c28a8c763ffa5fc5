/* With FIRST at 0 rather than 1, `main` has one more block, before the others. */
#include "known.h"

#include <stdlib.h>

#ifndef FIRST
#define FIRST 0
#endif
#ifndef SCALE
#define SCALE 1
#endif

APART static void read_and_free(char *block, int reads)
{
    while (reads--)
        KEEP(*(volatile char *)block);
    free(block);
}

int main(void)
{
    if (!FIRST)
        read_and_free(calloc(1, 16), 10);
    read_and_free(calloc(SCALE, 1000), 50000);
    read_and_free(calloc(SCALE, 2000), 700);
    return EXIT_SUCCESS;
}
