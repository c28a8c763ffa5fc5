/* Source lines and inlined frames of an object, from DWARF.
 *
 * A compilation unit is decoded when one of its addresses is first asked for. Lookups are fastest
 * in ascending order. Missing or damaged debug information gives no answer, never an error.
 *
 * Files and frames are small indices, so that a caller can keep what it derives from them in
 * arrays. */
#ifndef FINEGRIND_SYMBOLS_LINES_H
#define FINEGRIND_SYMBOLS_LINES_H

#include "symbols/object.h"

#define LINES_NO_FILE 0U
#define LINES_NO_FRAME UINT32_MAX

struct source_line {
    uint32_t file, line;
};

/* One inlined call. Following `parent` leads outwards. */
struct inlined_frame {
    const char *name; /* mangled where the compiler gives that, else qualified by its scopes */
    uint32_t file;    /* where the inlined function is declared */
    struct source_line call;
    uint32_t parent;
};

/* Inflates the debug sections and indexes the units, which is most of the work for a short run.
 * Optional: the first lookup does it otherwise. It may run on another thread during any other call
 * on the object except object_close; a lookup then waits for it. */
void lines_prepare(struct object *object);

/* The line of an instruction, as Callgrind gives it; {LINES_NO_FILE, 0} if unknown. */
struct source_line lines_find(struct object *object, uint64_t address);

/* Where the function that starts at an address is defined: the line of its first instruction,
 * unless that was inlined from another file. */
struct source_line lines_find_definition(struct object *object, uint64_t start);

/* Directory and name; NULL for LINES_NO_FILE. */
const char *lines_file_path(struct object *object, uint32_t file);

/* The innermost inlined call that holds an instruction, or LINES_NO_FRAME. */
uint32_t lines_find_inlined(struct object *object, uint64_t address);
struct inlined_frame lines_inlined_frame(struct object *object, uint32_t frame);

#endif
