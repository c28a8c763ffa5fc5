/* Each function's accesses are in test_data.py. `volatile` fixes their number. */
#include "known.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    LARGE = 1 << 19,
    SMALL = 1 << 10,
    PARTICLES = 1 << 14,
    NODES = 5000
};

struct particle {
    struct {
        double x, y;
    } position;
    double mass;
    char name[104];
};

struct node {
    struct node *next;
    long key, unused;
};

struct world {
    struct particle *dust;
};

static struct particle particles[PARTICLES];
static volatile int counter;
static struct world world;

static APART long sum(const volatile long *values, long count, int rounds)
{
    long total = 0;
    while (rounds--)
        for (long i = 0; i < count; i++)
            total += values[i];
    return total;
}

static APART long *make_large(void)
{
    long *values = aligned_alloc(64, LARGE * sizeof *values);
    KEEP(values);
    return values;
}

static APART long *make_small(void)
{
    long *values = aligned_alloc(64, SMALL * sizeof *values);
    KEEP(values);
    return values;
}

static APART double weigh(const volatile struct particle *all)
{
    double total = 0;
    for (int i = 0; i < PARTICLES; i++)
        total += all[i].mass;
    for (int i = 0; i < PARTICLES; i += 2)
        total += all[i].position.y;
    return total;
}

static APART void make_dust(void)
{
    world.dust = calloc(PARTICLES, sizeof *world.dust);
}

static APART struct node *make_list(void)
{
    struct node *head = NULL;
    for (int i = 0; i < NODES; i++) {
        struct node *node = malloc(sizeof *node);
        node->next = head;
        head = node;
    }
    return head;
}

static APART long walk(const volatile struct node *node)
{
    long total = 0;
    for (; node; node = node->next)
        total += node->key;
    return total;
}

/* The second block has the first one's address. */
static APART void first_tenant(void)
{
    long *values = malloc(100 * sizeof *values);
    sum(values, 100, 30);
    free(values);
}

static APART void second_tenant(void)
{
    long *values = malloc(100 * sizeof *values);
    sum(values, 100, 70);
    free(values);
}

static APART void count(void)
{
    for (int i = 0; i < 777; i++)
        counter = i;
}

int main(int argument_count, char **arguments)
{
    long local[200];
    KEEP(local);
    sum(make_large(), LARGE, 1);
    sum(make_small(), SMALL, 50);
    sum(local, 200, 40);
    sum(mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, open(arguments[1], O_RDONLY), 0), 1024, 3);
    weigh(particles);
    make_dust();
    weigh(world.dust);
    walk(make_list());
    first_tenant();
    second_tenant();
    count();
    return argument_count != 2;
}
