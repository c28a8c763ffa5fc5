/* Allocation that never returns NULL: running out of memory ends the program with a message. */
#ifndef FINEGRIND_BASE_MEMORY_H
#define FINEGRIND_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Passes on what another allocator returned. */
void *memory_checked(void *allocation) __attribute__((returns_nonnull));

/* All results are released with free(). */
void *memory_zeroed(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
void *memory_resize(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
char *memory_copy_text(const char *text) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *memory_join(const char *const *texts, size_t count, const char *separator)
    __attribute__((returns_nonnull));
char *memory_format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* For an allocation that is filled from its start, or all over: asks for huge pages if it is large,
 * which save most of its page faults and TLB misses. Call it before the first write. */
void memory_advise_dense(void *array, size_t bytes);

#endif
