/* Recurses along the path that each argument spells, and works at its end. The letters a, b and c
 * are real functions, and x and y are inlined into each. */
#include "subject.h"

SPENDER(work);

typedef void step(const char *path);

static step a, b, c;
static volatile int last;

/* NOLINTBEGIN(misc-no-recursion): recursion is the subject. */
#define CALL_NEXT(path, mark)                                                                      \
    do {                                                                                           \
        if (*(path))                                                                               \
            (*(path) == 'a' ? a : *(path) == 'b' ? b : c)((path) + 1);                             \
        else                                                                                       \
            work(WORK_ROUNDS);                                                                     \
        last = mark;                                                                               \
    } while (0)

enum {
    WORK_ROUNDS = 100000
};

static inline __attribute__((always_inline)) void x(const char *path)
{
    CALL_NEXT(path, 'x');
}

static inline __attribute__((always_inline)) void y(const char *path)
{
    CALL_NEXT(path, 'y');
}

#define STEP(name)                                                                                 \
    static __attribute__((noipa)) void name(const char *path)                                      \
    {                                                                                              \
        if (*path == 'x')                                                                          \
            x(path + 1);                                                                           \
        else if (*path == 'y')                                                                     \
            y(path + 1);                                                                           \
        else                                                                                       \
            CALL_NEXT(path, 0);                                                                    \
    }

STEP(a)
STEP(b)
STEP(c)
/* NOLINTEND(misc-no-recursion) */

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++)
        a(paths[i]);
    return 0;
}
