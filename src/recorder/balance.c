#include "recorder/balance.h"

/* An exit is newer than those that it follows and joins. */
void balance_complete(const struct function_layout *layout, uint64_t *counts, size_t count)
{
    for (size_t exit = count; exit-- > 1;) {
        counts[layout->exits.items[exit].follows] += counts[exit];
        counts[layout->exits.items[exit].joins] -= counts[exit];
    }
}

void balance_begin(struct balance *balance, const struct function_layout *layout)
{
    VECTOR_LENGTHEN(&balance->counts, layout->exits.count + 1);
    VECTOR_LENGTHEN(&balance->waiting, layout->exits.count / 64 + 1);
    balance->words = 1;
}

struct balance_count balance_next_loose(struct balance *balance,
                                        const struct function_layout *layout)
{
    for (;;) {
        while (balance->words > 1 && !balance->waiting.items[balance->words - 1])
            balance->words--;
        uint64_t *bits = &balance->waiting.items[balance->words - 1];
        uint32_t exit = (uint32_t)balance->words * 64 - 1 - (uint32_t)__builtin_clzll(*bits | 1);
        *bits &= ~(1ULL << exit % 64);
        uint64_t count = balance->counts.items[exit];
        balance->counts.items[exit] = 0;
        if (!exit || (int64_t)count < 0)
            return (struct balance_count){exit, -count};
        if (count) {
            balance_add(balance, layout->exits.items[exit].follows, count);
            balance_add(balance, layout->exits.items[exit].joins, -count);
        }
    }
}

void balance_free(struct balance *balance)
{
    VECTOR_FREE(&balance->counts);
    VECTOR_FREE(&balance->waiting);
}
