/* All the code that a process has generated, in the order in which it came, so that an address can
 * be looked up as of any time. A zeroed history is empty. */
#ifndef FINEGRIND_SYMBOLS_JIT_HISTORY_H
#define FINEGRIND_SYMBOLS_JIT_HISTORY_H

#include "base/arena.h"
#include "base/map.h"
#include "symbols/jit_map.h"

typedef VECTOR(const struct jit_code *) jit_code_list;

struct jit_history {
    struct arena arena; /* for the code's names and lines too */
    VECTOR(jit_code_list) buckets;
    struct map bucket_indices;
    uint32_t levels_used;
    uint64_t latest;
};

/* Code that is no later than the last is taken to have come just after it. Returns the
 * history's copy, or NULL for a range that is none. */
struct jit_code *jit_history_add(struct jit_history *history, struct jit_code code);

/* The last code at an address by that time, and the first ever; or NULL. */
const struct jit_code *jit_history_at(const struct jit_history *history, uint64_t address,
                                      uint64_t time);
const struct jit_code *jit_history_first(const struct jit_history *history, uint64_t address);

void jit_history_free(struct jit_history *history);

#endif
