/* The program starts with only its standard streams, and gets the lowest free numbers. */
#include "guest.h"

int main(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int count = limit.rlim_cur < 2000 ? (int)limit.rlim_cur : 2000;
    for (int expected = 3; expected < count; expected++)
        CHECK_EQUAL(dup(0), expected);
    CHECK_EQUAL(dup2(0, (int)limit.rlim_cur - 1), limit.rlim_cur - 1);
}
