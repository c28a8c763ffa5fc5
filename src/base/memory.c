#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *memory_checked(void *allocation)
{
    if (!allocation) {
        fputs("finegrind: out of memory; free some, or raise `ulimit -v`\n", stderr);
        exit(1);
    }
    return allocation;
}

void *memory_zeroed(size_t count, size_t item_bytes)
{
    return memory_checked(calloc(count ? count : 1, item_bytes ? item_bytes : 1));
}

void *memory_resize(void *items, size_t count, size_t item_bytes)
{
    return memory_checked(reallocarray(items, count ? count : 1, item_bytes ? item_bytes : 1));
}

char *memory_copy_text(const char *text)
{
    return memory_checked(strdup(text));
}

char *memory_format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return memory_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *memory_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    return text;
}

char *memory_join(const char *const *texts, size_t count, const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i]) + strlen(separator);
    char *joined = memory_zeroed(size, 1);
    char *end = joined;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), texts[i]);
    return joined;
}

void memory_advise_dense(void *array, size_t bytes)
{
    enum {
        WORTH_HUGE_PAGES = 4 << 20
    };
    /* Advice for only a part would split the mapping, which realloc could then not move. */
    size_t before = (uintptr_t)array % (size_t)getpagesize();
    if (bytes >= WORTH_HUGE_PAGES)
        madvise((char *)array - before, before + malloc_usable_size(array), MADV_HUGEPAGE);
}
