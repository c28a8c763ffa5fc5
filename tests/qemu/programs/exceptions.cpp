// Exceptions that pass through frames with and without destructors.
#include <stdexcept>

#define FUNCTION extern "C" __attribute__((noipa))

static volatile int sink;

FUNCTION void cleanup()
{
    sink = 0;
}
FUNCTION void recover()
{
    sink = 0;
}

struct guard {
    ~guard()
    {
        cleanup();
    }
};

FUNCTION void thrower(int value)
{
    if (value % 2)
        throw std::runtime_error("odd");
}

FUNCTION void bare(int value)
{
    thrower(value);
    sink = 0;
}

FUNCTION void guarded(int value)
{
    {
        guard guard;
        bare(value);
    }
    sink = 0;
}

FUNCTION void attempt(int value)
{
    try {
        guarded(value);
    } catch (const std::exception &) {
        recover();
    }
    sink = 0;
}

int main()
{
    for (int i = 0; i < 20; i++)
        attempt(i);
    return sink;
}
