/* `shared` runs different inlined code for each caller. Each argument is a caller's letter followed
 * by a number of rounds. The source suits any processor. */
#include <stdlib.h>
#include <string.h>

#define APART static __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

enum {
    TABLE_BYTES = 1 << 20
};

static volatile char table[TABLE_BYTES];
static char cleared[4096];

INLINED void stride(long rounds)
{
    for (long i = 0; i < rounds; i++)
        table[i * 64 % TABLE_BYTES];
}

INLINED void store(long round)
{
    table[0] = (char)round;
}

INLINED void fill(long rounds)
{
    for (long i = 0; i < rounds; i++)
        store(i);
}

INLINED void clear(size_t bytes)
{
#ifdef __x86_64__
    char *at = cleared;
    __asm__ volatile("rep stosb" : "+D"(at), "+c"(bytes) : "a"(0) : "memory");
#else
    memset(cleared, 0, bytes);
#endif
}

APART void shared(int way, long rounds)
{
    if (way == 0)
        stride(rounds);
    else if (way == 1)
        fill(rounds);
    else
        clear((size_t)rounds % sizeof cleared);
    table[1] = 0;
}

#define CALLER(name, way)                                                                          \
    APART void name(long rounds)                                                                   \
    {                                                                                              \
        shared(way, rounds);                                                                       \
        table[2] = 0;                                                                              \
    }

CALLER(reader, 0)
CALLER(writer, 1)
CALLER(clearer, 2)

int main(int count, char **words)
{
    for (int i = 1; i < count; i++) {
        char letter = words[i][0];
        (letter == 'r' ? reader : letter == 'w' ? writer : clearer)(strtol(words[i] + 1, NULL, 10));
    }
    return 0;
}
