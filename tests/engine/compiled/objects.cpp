/* Virtual calls, templates, overloads, constructors, and exceptions that run destructors. */

#define NOINLINE __attribute__((noinline))

namespace geometry
{

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};

template <int Sides> struct Polygon : Shape {
    long side;
    explicit Polygon(long length) : side(length)
    {
    }
    long area() const override
    {
        return Sides * side * side / 4;
    }
};

NOINLINE long scale(long value)
{
    return value * 3;
}
NOINLINE double scale(double value)
{
    return value * 1.5;
}

} // namespace geometry

namespace
{

volatile int size = 20;
long released;

struct Guard {
    NOINLINE ~Guard()
    {
        released += size;
    }
} global_guard;

struct Failure {
    int depth;
};

NOINLINE long descend(int depth, bool fail)
{
    Guard guard;
    if (depth > 0)
        return descend(depth - 1, fail) + 1;
    if (fail)
        throw Failure{size};
    return 0;
}

NOINLINE long rethrow(int depth)
{
    try {
        return descend(depth, depth % 2);
    } catch (...) {
        released++;
        throw;
    }
}

NOINLINE long attempt(int depth)
{
    try {
        return rethrow(depth);
    } catch (const Failure &failure) {
        return geometry::scale(long{failure.depth});
    }
}

template <typename Function> NOINLINE long sum_over(int count, Function function)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += function(i);
    return sum;
}

} // namespace

int main()
{
    geometry::Shape *shapes[] = {new geometry::Polygon<3>(size), new geometry::Polygon<4>(size)};
    long total = sum_over(size * 5, [&](int i) { return shapes[i % 3 % 2]->area(); });
    total += sum_over(size, [](int i) { return attempt(i % 5); });
    for (geometry::Shape *shape : shapes)
        delete shape;
    return geometry::scale(static_cast<double>(total)) == 0;
}
