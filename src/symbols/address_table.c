#include "symbols/address_table.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    SHORT_TABLE = 48 /* below this, clearing the digit counts costs more than comparing */
};

static void copy_item(uint64_t *to, const uint64_t *from, size_t words)
{
    for (size_t word = 0; word < words; word++)
        to[word] = from[word];
}

static void insertion_sort(uint64_t *items, size_t count, size_t words, uint64_t *spare)
{
    for (size_t i = 1; i < count; i++) {
        size_t place = i;
        copy_item(spare, items + i * words, words);
        for (; place > 0 && items[(place - 1) * words] > spare[0]; place--)
            copy_item(items + place * words, items + (place - 1) * words, words);
        copy_item(items + place * words, spare, words);
    }
}

static void sort_by_digit(uint64_t *to, const uint64_t *from, size_t count, size_t words, int shift)
{
    size_t places[DIGIT_VALUES] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i * words] >> shift) % DIGIT_VALUES]++;
    for (size_t digit = 0, next = 0; digit < DIGIT_VALUES; digit++) {
        size_t digit_count = places[digit];
        places[digit] = next;
        next += digit_count;
    }
    for (size_t i = 0; i < count; i++)
        copy_item(to + places[(from[i * words] >> shift) % DIGIT_VALUES]++ * words,
                  from + i * words, words);
}

void address_table_sort(void *items, size_t count, size_t item_bytes)
{
    size_t words = item_bytes / sizeof(uint64_t);
    uint64_t *from = items;
    uint64_t varying_bits = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying_bits |= from[i * words] ^ from[0];
        sorted &= from[(i - 1) * words] <= from[i * words];
    }
    if (sorted)
        return;
    uint64_t *spare = memory_resize(NULL, count, item_bytes);
    uint64_t *to = spare;
    if (count < SHORT_TABLE) {
        insertion_sort(from, count, words, spare);
        varying_bits = 0;
    }
    while (varying_bits) {
        int shift = __builtin_ctzll(varying_bits);
        varying_bits &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
        sort_by_digit(to, from, count, words, shift);
        uint64_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != items)
        memcpy(items, from, count * item_bytes);
    free(spare);
}
