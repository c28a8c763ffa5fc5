/* Binary search over anything that can be indexed. It needs no C library. */
#ifndef FINEGRIND_BASE_SEARCH_H
#define FINEGRIND_BASE_SEARCH_H

#include <stddef.h>

/* How many of `count` items satisfy `holds`, an expression in a variable named `index`. Those that
 * do must all come before those that do not, so this is also the index of the first that fails. */
#define SEARCH_COUNT_LEADING(count, index, holds)                                                  \
    ({                                                                                             \
        size_t search_low = 0;                                                                     \
        for (size_t search_high = (count); search_low < search_high;) {                            \
            size_t(index) = search_low + (search_high - search_low) / 2;                           \
            if (holds)                                                                             \
                search_low = (index) + 1;                                                          \
            else                                                                                   \
                search_high = (index);                                                             \
        }                                                                                          \
        search_low;                                                                                \
    })

/* The same, but it first tries the answer at `hint`, which may be any number, and leaves its own
 * there. */
#define SEARCH_WITH_HINT(hint, count, index, holds)                                                \
    ({                                                                                             \
        size_t *search_hint = (hint), search_guess = *search_hint;                                 \
        _Bool search_fits = search_guess <= (count);                                               \
        for (size_t(index) = search_guess - !!search_guess;                                        \
             search_fits && (index) <= search_guess && (index) < (count); (index)++)               \
            search_fits = !(holds) == ((index) == search_guess);                                   \
        search_fits ? search_guess : (*search_hint = SEARCH_COUNT_LEADING(count, index, holds));   \
    })

#endif
