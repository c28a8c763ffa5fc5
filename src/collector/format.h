/* Text formatting without libc. */
#ifndef FINEGRIND_COLLECTOR_FORMAT_H
#define FINEGRIND_COLLECTOR_FORMAT_H

#include <stdarg.h>
#include <stddef.h>

/* Knows %s, and %u and %x, which take a uint64_t. Cuts the text to fit, always ends it with a NUL,
 * and returns its length. */
size_t format_text(char *buffer, size_t capacity, const char *format, ...);
size_t format_list(char *buffer, size_t capacity, const char *format, va_list arguments);

#endif
