/* The syntax of formulas, and their meaning: sums of whole multiples of events, such as
 * `Ir + 10 * I1mr - Bcm`. The `*` is optional, and parentheses group terms. A formula may use
 * derived events, and these built-in ones where the profile has any of their terms:
 *
 *     L1m = I1mr + D1mr + D1mw      Bm   = Bim + Bcm
 *     LLm = ILmr + DLmr + DLmw      CEst = Ir + 10 Bm + 10 L1m + 20 Ge + 100 LLm
 *     D1m = D1mr + D1mw             DLm  = DLmr + DLmw
 *
 * Like all of this folder it needs no C library, since the page runs it too, as WebAssembly.
 * viewer/src/data/rules.ts lays out these structures. */
#ifndef FINEGRIND_RULES_EXPANSION_H
#define FINEGRIND_RULES_EXPANSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Of nested formulas. It ends loops, and formulas that double at each level. */
    EXPANSION_LIMIT = 256
};

struct expansion_built_in {
    const char *name, *long_name, *formula;
};

/* NULL past the last. */
const struct expansion_built_in *expansion_built_in(size_t index);

struct expansion_event {
    const char *name;
    const char *formula; /* NULL if it was recorded */
};

struct expansion {
    const struct expansion_event *events;
    size_t event_count;
    int64_t *factors; /* for each event; 0 for derived ones */

    /* The first name in the formula itself that stands for no recorded event, or NULL. */
    const char *unknown;
    size_t unknown_length;
    size_t terms_found, nested;
};

enum expansion_result {
    EXPANSION_DONE,
    EXPANSION_BAD_SYNTAX,
    EXPANSION_OVERFLOW,
    EXPANSION_ENDLESS
};

/* Multiplies a formula out. The factors, and the fields after them, must start as zero. */
enum expansion_result expansion_run(struct expansion *expansion, const char *formula);

#endif
