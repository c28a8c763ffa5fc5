/* mlockall locks the program's present and future memory, and no more. */
#include "guest.h"

int main(void)
{
    char *before = map_pages(1, READ_WRITE);
    CHECK_FAILS(mlockall(MCL_ONFAULT), EINVAL);
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    require(limit.rlim_cur >= 8 << 20);
    CHECK_EQUAL(mlockall(MCL_CURRENT | MCL_FUTURE), 0);
    char *after = map_pages(1, READ_WRITE);
    CHECK_FAILS(madvise(before, PAGE, MADV_DONTNEED), EINVAL);
    CHECK_FAILS(madvise(after, PAGE, MADV_DONTNEED), EINVAL);
    static char status[8192];
    read_file("/proc/self/status", status, sizeof status);
    CHECK(atol(strstr(status, "VmLck:") + strlen("VmLck:")) < 16 << 10);
    CHECK_EQUAL(munlockall(), 0);
    CHECK_EQUAL(madvise(after, PAGE, MADV_DONTNEED), 0);
    CHECK_EQUAL(madvise(map_pages(1, READ_WRITE), PAGE, MADV_DONTNEED), 0);
}
