/* Libraries that few commands need are loaded on first use, so that they cost nothing at start-up.
 * The static build for boards links them in instead. */
#ifndef FINEGRIND_SYMBOLS_LATE_LIBRARY_H
#define FINEGRIND_SYMBOLS_LATE_LIBRARY_H

#ifdef FINEGRIND_BOARD

static inline void *late_library_open(const char *name)
{
    return (void *)name;
}

#define LATE_FUNCTION(library, function) ((void)(library), &(function))

#else

#include <dlfcn.h>

/* Returns NULL if the library is not installed. It is never unloaded. */
static inline void *late_library_open(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

/* The function of that name, with the type that its header declares. */
#define LATE_FUNCTION(library, function) ((__typeof__(&(function)))dlsym(library, #function))

#endif

#endif
