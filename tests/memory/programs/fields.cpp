/* Each `use_` function reads one variable or block, in a way whose first accesses mislead. */
#include "known.h"

#include <array>
#include <cstdlib>

constexpr int COUNT = 3000;

struct Counters {
    long hits, misses, spare;
} counters[4];

struct Wide {
    long first;
    char gap[56];
    long second;
    char rest[56];
} wide[COUNT];

struct Record {
    long id;
    int marks[6];
    union {
        long whole;
        double real;
    };
} records[COUNT];

struct Sheet {
    long opened, closed;
    int marks[8];
    long sum;
} ledger[COUNT];

struct World {
    long age;
    Counters near[COUNT];
    Wide far[COUNT];
} world;

std::array<Counters, COUNT> boxed;

struct Settings {
    long verbose, level, width, height;
};
float *pixels;

template <typename Field> APART static Field get(const volatile Field *field)
{
    return *field;
}

APART static void use_late_change()
{
    for (int i = 0; i < COUNT; i++)
        get(i < 1000 ? &counters[0].hits : &counters[0].misses);
    for (int i = 0; i < 2 * COUNT; i++)
        get(i < COUNT ? &wide[i].first : &wide[i - COUNT].second);
}

APART static void use_inner_array()
{
    for (Record &record : records)
        for (int &mark : record.marks)
            get(&mark);
}

/* Its inner loop's exits become hot at different times. */
APART static void use_inner_loop()
{
    for (Sheet &sheet : ledger) {
#pragma GCC unroll 1
        for (volatile int &mark : sheet.marks)
            KEEP(+mark);
    }
}

APART static void use_nested()
{
    for (int i = 0; i < COUNT; i++) {
        *static_cast<volatile long *>(&records[i].whole);
        *static_cast<volatile long *>(&world.near[i].spare);
        *static_cast<volatile long *>(&world.far[i].second);
        *static_cast<volatile long *>(&boxed[i].misses);
    }
}

APART static void use_untyped(const Settings *settings)
{
    KEEP(settings);
    pixels = static_cast<float *>(std::calloc(settings->width, sizeof *pixels));
    for (long i = 0; i < settings->width; i += sizeof *settings / sizeof *pixels)
        get(&pixels[i]);
}

int main()
{
    use_late_change();
    use_inner_array();
    use_inner_loop();
    use_nested();
    Settings settings = {0, 0, 8000, 0};
    use_untyped(&settings);
}
