/* Blocks of a gigabyte that take turns at one address, and then a mapping there. */
#include "known.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    BYTES = 1 << 30
};

static APART void touch(volatile char *bytes)
{
    bytes[100] = bytes[BYTES / 2] = bytes[BYTES - 1] = 1;
    KEEP(bytes);
}

static APART void make_first(void)
{
    char *block = malloc(BYTES);
    touch(block);
    free(block);
}

static APART void make_second(void)
{
    char *block = malloc(BYTES + 1);
    touch(block);
    free(block);
}

int main(void)
{
    for (int i = 0; i < 2000; i++) {
        make_first();
        make_second();
    }
    touch(mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
