/* Classic rewrites of small loops. `rewrites NAME before` and `rewrites NAME after` print the same
 * number. Each takes some tens of milliseconds, nearly all of it in user mode. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART static __attribute__((noipa))
#define KEEP_BRANCH() __asm__ volatile("")
#define FOR(i, count) for (size_t i = 0; i < (count); i++)
#define NEW(type, count) ((type *)calloc(count, sizeof(type)))

static uint64_t state = 88172645463325252;

static uint32_t draw(void)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(state >> 33);
}

static uint32_t *draw_many(size_t count, uint32_t limit)
{
    uint32_t *numbers = NEW(uint32_t, count);
    FOR (i, count)
        numbers[i] = (uint32_t)((uint64_t)draw() * limit >> 31);
    return numbers;
}

APART uint64_t branchless_filter(bool after)
{
    enum { COUNT = 200000 };
    uint32_t *in = draw_many(COUNT, 100), *out = NEW(uint32_t, COUNT + 1);
    uint64_t total = 0;
    FOR (round, 120) {
        size_t kept = 0, limit = 30 + round / 3;
        if (after)
            FOR (i, COUNT) {
                out[kept] = in[i];
                kept += in[i] < limit;
            }
        else
            FOR (i, COUNT)
                if (in[i] < limit)
                    out[kept++] = in[i];
        total += kept + out[kept / 2];
    }
    return total;
}

APART uint64_t accumulators(bool after)
{
    enum { COUNT = 2048 };
    double *values = NEW(double, COUNT), total = 0;
    FOR (i, COUNT)
        values[i] = draw() % 16;
    FOR (round, 30000) {
        double a = (double)round, b = 0, c = 0, d = 0;
        if (after)
            for (size_t i = 0; i < COUNT; i += 4) {
                a += values[i];
                b += values[i + 1];
                c += values[i + 2];
                d += values[i + 3];
            }
        else
            FOR (i, COUNT)
                a += values[i];
        total += a + b + c + d;
    }
    return (uint64_t)total;
}

APART uint64_t matrix_order(bool after)
{
    enum { N = 360 };
    double *a = NEW(double, N * N), *b = NEW(double, N * N), *c = NEW(double, N * N), total = 0;
    FOR (i, N * N) {
        a[i] = draw() % 8;
        b[i] = draw() % 8;
    }
    FOR (i, N)
        if (after)
            FOR (k, N)
                FOR (j, N)
                    c[i * N + j] += a[i * N + k] * b[k * N + j];
        else
            FOR (j, N)
                FOR (k, N)
                    c[i * N + j] += a[i * N + k] * b[k * N + j];
    FOR (i, N * N)
        total += c[i];
    return (uint64_t)total;
}

APART uint64_t loop_order(bool after)
{
    enum { N = 1024 };
    uint32_t *cells = draw_many(N * N, 1000);
    uint64_t total = 0;
    FOR (round, 24)
        FOR (i, N)
            if (after)
                FOR (j, N)
                    total += cells[i * N + j] ^ round;
            else
                FOR (j, N)
                    total += cells[j * N + i] ^ round;
    return total;
}

APART uint64_t division(bool after)
{
    static volatile uint64_t unknown = 1000003;
    uint64_t modulus = unknown, value = 1;
    if (after)
        FOR (i, 6000000)
            value = (value * 48271 + i) % 1000003;
    else
        FOR (i, 6000000)
            value = (value * 48271 + i) % modulus;
    return value;
}

APART uint64_t reciprocal(bool after)
{
    enum { COUNT = 1024 };
    static volatile double unknown = 8;
    double *in = NEW(double, COUNT), *out = NEW(double, COUNT), total = 0;
    FOR (i, COUNT)
        in[i] = draw() % 4096;
    FOR (round, 30000) {
        double divisor = unknown, factor = 1 / divisor;
        if (after)
            FOR (i, COUNT)
                out[i] = in[i] * factor;
        else
            FOR (i, COUNT)
                out[i] = in[i] / divisor;
        total += out[round % COUNT];
    }
    return (uint64_t)total;
}

APART uint64_t vectors(bool after)
{
    enum { COUNT = 4096 };
    typedef uint32_t four __attribute__((vector_size(16)));
    uint32_t *x = draw_many(COUNT, 1000), *y = draw_many(COUNT, 1000);
    FOR (round, 12000)
        if (after)
            FOR (i, COUNT / 4)
                ((four *)y)[i] += ((four *)x)[i] ^ ((four *)y)[i] >> 3;
        else
            FOR (i, COUNT)
                y[i] += x[i] ^ y[i] >> 3;
    return y[17] + y[COUNT - 1];
}

APART uint64_t data_layout(bool after)
{
    enum { COUNT = 50000 };
    struct body {
        uint64_t mass, others[15];
    } *bodies = NEW(struct body, COUNT);
    uint64_t *masses = NEW(uint64_t, COUNT), total = 0;
    FOR (i, COUNT)
        bodies[i].mass = masses[i] = draw();
    FOR (round, 600)
        if (after)
            FOR (i, COUNT)
                total += masses[i] ^ round;
        else
            FOR (i, COUNT)
                total += bodies[i].mass ^ round;
    return total;
}

struct node {
    struct node *next;
    uint64_t value, others[6];
};

/* Returns the nodes of a ring, in its order, which is not that of their addresses. */
static struct node **scattered_ring(size_t count)
{
    struct node *nodes = NEW(struct node, count), **order = NEW(struct node *, count);
    FOR (i, count) {
        size_t other = (uint64_t)draw() * (i + 1) >> 31;
        order[i] = order[other];
        order[other] = &nodes[i];
    }
    FOR (i, count)
        *order[i] = (struct node){.next = order[i + 1 < count ? i + 1 : 0], .value = i};
    return order;
}

APART uint64_t list_to_array(bool after)
{
    enum { COUNT = 60000 };
    struct node **order = scattered_ring(COUNT), *at = order[0];
    uint64_t total = 0;
    FOR (round, 150)
        if (after)
            FOR (i, COUNT)
                total += order[i]->value ^ round;
        else
            FOR (i, COUNT) {
                total += at->value ^ round;
                at = at->next;
            }
    return total;
}

/* The inner loop of bc's long arithmetic: one decimal digit a byte. */
APART uint64_t carry(bool after)
{
    enum { DIGITS = 3000 };
    signed char *a = NEW(signed char, DIGITS), *b = NEW(signed char, DIGITS);
    FOR (i, DIGITS) {
        a[i] = (signed char)(draw() % 10);
        b[i] = (signed char)(draw() % 10);
    }
    uint64_t total = 0;
    FOR (round, 3000) {
        int carried = (int)(draw() % 2);
        if (after)
            FOR (i, DIGITS) {
                int digit = a[i] + b[i] + carried;
                carried = digit > 9;
                a[i] = (signed char)(digit - 10 * carried);
            }
        else
            FOR (i, DIGITS) {
                int digit = a[i] + b[i] + carried;
                carried = 0;
                if (digit > 9) {
                    KEEP_BRANCH();
                    carried = 1;
                    digit -= 10;
                }
                a[i] = (signed char)digit;
            }
        signed char *sum = a;
        a = b;
        b = sum;
        total += (uint64_t)sum[round % DIGITS];
    }
    return total;
}

APART uint64_t prefetching(bool after)
{
    enum { SLOTS = 1 << 23, COUNT = 1 << 17, AHEAD = 16 };
    uint64_t *table = NEW(uint64_t, SLOTS), total = 0;
    uint32_t *keys = draw_many(COUNT + AHEAD, SLOTS);
    for (size_t i = 0; i < SLOTS; i += 4)
        table[i] = i * 0x9e3779b97f4a7c15;
    FOR (round, 40)
        FOR (i, COUNT) {
            size_t shift = round * 1234568;
            if (after)
                __builtin_prefetch(&table[(keys[i + AHEAD] + shift) % SLOTS & ~3UL]);
            uint64_t found = table[(keys[i] + shift) % SLOTS & ~3UL];
            if (found >> 63) {
                KEEP_BRANCH();
                total += found % 1009;
            }
        }
    return total;
}

APART uint64_t binary_search(bool after)
{
    enum { COUNT = 1 << 14 };
    uint32_t *sorted = NEW(uint32_t, COUNT);
    uint64_t total = 0;
    FOR (i, COUNT)
        sorted[i] = (uint32_t)i * 7;
    FOR (round, 700000) {
        uint32_t key = draw() % (7 * COUNT);
        size_t at = 0;
        if (after)
            for (size_t half = COUNT / 2; half; half /= 2)
                at += half & -(size_t)(sorted[at + half] <= key);
        else
            for (size_t half = COUNT / 2; half; half /= 2)
                if (sorted[at + half] <= key) {
                    KEEP_BRANCH();
                    at += half;
                }
        total += at;
    }
    return total;
}

static inline uint64_t weigh(uint64_t total, uint32_t value)
{
    return total + (value ^ value >> 7);
}

APART uint64_t weigh_apart(uint64_t total, uint32_t value)
{
    return weigh(total, value);
}

APART uint64_t inlining(bool after)
{
    enum { COUNT = 4096 };
    uint32_t *values = draw_many(COUNT, 100000);
    uint64_t total = 0;
    FOR (round, 6000)
        if (after)
            FOR (i, COUNT)
                total = weigh(total, values[i]);
        else
            FOR (i, COUNT)
                total = weigh_apart(total, values[i]);
    return total;
}

static uint32_t crc_of_byte(uint32_t crc)
{
    FOR (bit, 8)
        crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
    return crc;
}

APART uint64_t lookup_table(bool after)
{
    uint32_t table[256], crc = 1;
    FOR (i, 256)
        table[i] = crc_of_byte((uint32_t)i);
    FOR (i, 5000000) {
        crc ^= draw() & 0xff;
        crc = after ? crc >> 8 ^ table[crc & 0xff] : crc_of_byte(crc);
    }
    return crc;
}

APART uint64_t tiling(bool after)
{
    enum { N = 1024 };
    uint32_t *from = draw_many(N * N, 1000), *to = NEW(uint32_t, N * N);
    size_t tile = after ? 8 : N;
    FOR (round, 16)
        for (size_t top = 0; top < N; top += tile)
            for (size_t left = 0; left < N; left += tile)
                FOR (i, tile)
                    FOR (j, tile)
                        to[(left + j) * N + top + i] = from[(top + i) * N + left + j] + round;
    return to[12345];
}

#define SHAPE(name, expression)                                                                    \
    APART uint64_t name(uint64_t x)                                                                \
    {                                                                                              \
        return expression;                                                                         \
    }
SHAPE(square, x * x)
SHAPE(triangle, x * (x + 1) / 2)
SHAPE(frame, 4 * x - 4)
SHAPE(cube, x * x * x)

APART uint64_t grouped_calls(bool after)
{
    enum { COUNT = 100000, KINDS = 4 };
    static uint64_t (*const shapes[KINDS])(uint64_t) = {square, triangle, frame, cube};
    uint32_t *kinds = draw_many(COUNT, KINDS);
    size_t counts[KINDS] = {0}, placed = 0;
    uint64_t total = 0;
    FOR (i, COUNT)
        counts[kinds[i]]++;
    FOR (kind, after ? KINDS : 0)
        FOR (i, counts[kind])
            kinds[placed++] = (uint32_t)kind;
    FOR (round, 80)
        FOR (i, COUNT)
            total += shapes[kinds[i]](round);
    return total;
}

APART uint64_t no_square_root(bool after)
{
    enum { COUNT = 2048 };
    double *x = NEW(double, COUNT), *y = NEW(double, COUNT);
    uint64_t near = 0;
    FOR (i, COUNT) {
        x[i] = draw() % 1000;
        y[i] = draw() % 1000;
    }
    FOR (round, 8000) {
        double reach = (double)(round % 1000) + 0.5;
        if (after)
            FOR (i, COUNT)
                near += x[i] * x[i] + y[i] * y[i] < reach * reach;
        else
            FOR (i, COUNT)
                near += sqrt(x[i] * x[i] + y[i] * y[i]) < reach;
    }
    return near;
}

APART uint64_t no_atomics(bool after)
{
    enum { COUNT = 4096 };
    uint32_t *values = draw_many(COUNT, 256);
    uint64_t *counts = NEW(uint64_t, 256);
    FOR (round, 4000)
        if (after)
            FOR (i, COUNT)
                counts[values[i]]++;
        else
            FOR (i, COUNT)
                __atomic_fetch_add(&counts[values[i]], 1, __ATOMIC_RELAXED);
    return counts[42];
}

#define REWRITE(name) {#name, name}

static const struct {
    const char *name;
    uint64_t (*run)(bool after);
} rewrites[] = {
    REWRITE(branchless_filter), REWRITE(accumulators),   REWRITE(matrix_order),
    REWRITE(loop_order),        REWRITE(division),       REWRITE(reciprocal),
    REWRITE(vectors),           REWRITE(data_layout),    REWRITE(list_to_array),
    REWRITE(carry),             REWRITE(prefetching),    REWRITE(binary_search),
    REWRITE(inlining),          REWRITE(lookup_table),   REWRITE(tiling),
    REWRITE(grouped_calls),     REWRITE(no_square_root), REWRITE(no_atomics),
};

int main(int argc, char **argv)
{
    FOR (i, sizeof rewrites / sizeof *rewrites) {
        if (argc == 1)
            puts(rewrites[i].name);
        if (argc == 3 && strcmp(argv[1], rewrites[i].name) == 0)
            printf("%llu\n", (unsigned long long)rewrites[i].run(strcmp(argv[2], "after") == 0));
    }
    return 0;
}
