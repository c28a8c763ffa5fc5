/* Errors as values. The library fills one in; only a command prints it and picks the exit status.
 */
#ifndef FINEGRIND_BASE_ERROR_H
#define FINEGRIND_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char message[1024]; /* cause and cure on one line; may hold users' bytes unescaped */
};

/* Sets the message and returns false, so that a failing path can `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
