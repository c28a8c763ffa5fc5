/* Steers its own profile with client requests. */
#include "subject.h"

#include <valgrind/callgrind.h>

SPENDER(zeroed);
SPENDER(dumped);
SPENDER(uncollected);
SPENDER(uninstrumented);
SPENDER(last);

int main(void)
{
    zeroed(100);
    CALLGRIND_ZERO_STATS;
    dumped(200);
    CALLGRIND_DUMP_STATS_AT("first part");
    CHECK_EQUAL(access("out.1", R_OK), 0);
    CALLGRIND_TOGGLE_COLLECT;
    uncollected(300);
    CALLGRIND_TOGGLE_COLLECT;
    last(400);
    CALLGRIND_STOP_INSTRUMENTATION;
    uninstrumented(500);
    CALLGRIND_START_INSTRUMENTATION;
    last(600);
}
