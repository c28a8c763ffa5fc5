/* The worked example of docs/memory.md. */
#include <stdio.h>
#include <stdlib.h>

enum {
    ORDERS = 200000,
    REGIONS = 16
};

struct order {
    double price;
    char customer[56], address[128];
    int region;
    char note[60];
};

static double rates[REGIONS];

static __attribute__((noinline)) struct order *load_orders(void)
{
    struct order *orders = calloc(ORDERS, sizeof *orders);
    for (int i = 0; i < ORDERS; i++) {
        orders[i].price = i % 100;
        orders[i].region = i % REGIONS;
    }
    return orders;
}

static __attribute__((noinline)) double total_tax(const struct order *orders)
{
    double tax = 0;
    for (int i = 0; i < ORDERS; i++)
        tax += orders[i].price * rates[orders[i].region];
    return tax;
}

int main(void)
{
    struct order *orders = load_orders();
    double sum = 0;
    for (int round = 0; round < 20; round++) {
        rates[round % REGIONS] += 0.01;
        sum += total_tax(orders);
    }
    printf("%.0f\n", sum);
    free(orders);
    return 0;
}
