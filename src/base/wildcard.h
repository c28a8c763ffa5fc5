/* Callgrind's patterns for names: `*` and `?` are wild, and all else, brackets too, is itself. */
#ifndef FINEGRIND_BASE_WILDCARD_H
#define FINEGRIND_BASE_WILDCARD_H

#include <stdbool.h>
#include <string.h>

/* Whether the pattern matches the whole text. */
static inline bool wildcard_match(const char *pattern, const char *text)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

#endif
