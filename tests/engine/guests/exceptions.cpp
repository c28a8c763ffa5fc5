/* Exceptions unwind through a library's frames and out of a fault handler, running destructors. */
#include "guest.h"

#include <stdexcept>
#include <vector>

static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

static void handler(int number, siginfo_t *, void *)
{
    throw number;
}

static NOINLINE int descend(int depth, volatile int *pointer)
{
    Guard guard;
    if (depth > 0)
        return descend(depth - 1, pointer);
    return pointer ? *pointer : std::vector<int>().at(1);
}

int main()
{
    int caught = 0;
    on_signal(SIGSEGV, handler, SA_NODEFER);
    for (int i = 0; i < 40; i++) {
        try {
            descend(4, i % 2 ? (int *)map_pages(1, PROT_NONE) : nullptr);
        } catch (const std::out_of_range &) {
            caught += 1;
        } catch (int) {
            caught += 100;
        }
    }
    CHECK_EQUAL(caught, 2020);
    CHECK_EQUAL(destroyed, 200);
}
