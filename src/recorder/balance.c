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

void balance_free(struct balance *balance)
{
    VECTOR_FREE(&balance->counts);
    VECTOR_FREE(&balance->waiting);
}
