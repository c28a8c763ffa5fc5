/* glibc finds the main stack from /proc/self/maps and the limit, and all of it can be used. */
#include "guest.h"

int main(void)
{
    pthread_attr_t attributes;
    struct rlimit limit;
    char *base, *here = __builtin_frame_address(0);
    size_t size;
    getrlimit(RLIMIT_STACK, &limit);
    require(limit.rlim_cur <= 64 << 20);
    CHECK_EQUAL(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, (void **)&base, &size);
    CHECK(here > base && here < base + size);
    CHECK(size <= limit.rlim_cur && size > limit.rlim_cur / 2);
    size_t usable = (size_t)(here - base) - 4 * PAGE;
    volatile char *block = __builtin_alloca(usable);
    for (long offset = (long)usable - 1; offset >= 0; offset -= PAGE)
        block[offset] = 1;
}
