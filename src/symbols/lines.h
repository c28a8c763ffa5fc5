/* Source lines and inlined frames of an object, from DWARF or from Go's own tables.
 *
 * A compilation unit is decoded when one of its addresses is first asked for, unless an earlier run
 * has left it in the cache. Lookups are fastest in ascending order. Missing or damaged debug
 * information gives no answer, never an error.
 *
 * Frames are small indices, so that a caller can keep what it derives from them in an array. Texts
 * last as long as the object; equal ones often, but not always, have one address. */
#ifndef FINEGRIND_SYMBOLS_LINES_H
#define FINEGRIND_SYMBOLS_LINES_H

#include "symbols/object.h"

#define LINES_NO_FRAME UINT32_MAX

struct source_line {
    const char *file; /* directory and name; NULL if unknown */
    uint32_t line;
};

/* One inlined call. Following `parent` leads outwards. */
struct inlined_frame {
    const char *name; /* mangled where the compiler gives that, else qualified by its scopes */
    const char *file; /* where the inlined function is defined, or NULL */
    struct source_line call;
    uint32_t parent;
};

/* Inflates the debug sections and indexes the units, which is most of the work for a short run.
 * Optional: the first lookup does it otherwise. It may run on another thread during any other call
 * on the object except object_close; a lookup then waits for it. */
void lines_prepare(struct object *object);

/* The line of an instruction, as Callgrind gives it. */
struct source_line lines_find(struct object *object, uint64_t address);

/* Where the function that starts at an address is defined: the line of its first instruction,
 * unless that was inlined from another file. */
struct source_line lines_find_definition(struct object *object, uint64_t start);

/* The innermost inlined call that holds an instruction, or LINES_NO_FRAME. */
uint32_t lines_find_inlined(struct object *object, uint64_t address);
struct inlined_frame lines_inlined_frame(struct object *object, uint32_t frame);

#endif
