// Recursion, inlining, names with blanks and a second thread, for files of other profilers.
#include <cstdio>
#include <cstdlib>
#include <thread>

static inline unsigned mix(unsigned value, int rounds)
{
    for (int i = 0; i < rounds; i++)
        value = value * 1664525 + (value >> 7);
    return value;
}

__attribute__((noinline)) unsigned post(unsigned value, int rounds)
{
    return mix(value, rounds) + 1;
}

__attribute__((noinline)) unsigned audit(unsigned value, int depth)
{
    volatile unsigned kept = depth ? audit(value, depth - 1) : post(value, 20000000);
    return mix(kept, 3000000);
}

int main()
{
    unsigned other = 0;
    std::thread helper([&] { other = post(2, 15000000); });
    volatile char *pages = (char *)malloc(1 << 22);
    for (int i = 0; i < 1 << 22; i += 4096)
        pages[i] = 1;
    unsigned sum = audit(rand(), 4);
    helper.join();
    printf("%u\n", sum + other);
}
