/* What the files of this folder share about an object. */
#ifndef FINEGRIND_SYMBOLS_OBJECT_PRIVATE_H
#define FINEGRIND_SYMBOLS_OBJECT_PRIVATE_H

#include "symbols/elf_file.h"
#include "symbols/object.h"
#include "symbols/variables.h"

#include <pthread.h>
#include <stdatomic.h>

typedef VECTOR(struct object_function) function_table;

struct code_marker {
    uint64_t address;
    enum code_kind kind;
};

struct object {
    struct object_info info;
    struct object_search *search;
    struct elf_file *file;
    struct elf_file *debug_file;  /* or NULL */
    struct elf_file *shared_file; /* dwz's, or NULL; found with the lines */
    struct go_table *go;          /* or NULL; only where there is no DWARF */
    char *refused_path;

    VECTOR(struct object_segment) segments;
    Elf_Data *eh_frame; /* or NULL; kept so that reading it never waits for `elf_lock` */
    uint64_t eh_frame_address;
    struct address_range arm_index;
    function_table functions;
    VECTOR(struct code_marker) markers;
    struct table_cache *symbol_cache;
    bool named_stored, unnamed_stored;

    /* libelf is not thread-safe, and lines_prepare may be using it: once the object is open,
     * hold this lock around every use of `file->elf` and `debug_file->elf`. It is recursive. */
    pthread_mutex_t elf_lock;

    /* Each is filled when first needed. */
    bool unnamed_read, stubs_read, variables_read;
    VECTOR(struct object_variable) variables;
    function_table unnamed;
    function_table stub_slots; /* GOT slots, and the functions that they are bound to */
    _Atomic(struct lines *) lines;
    struct debug_info *debug_info;
    struct call_frames *call_frames;
};

const struct object_function *function_table_find(const function_table *table, uint64_t address);
bool object_holds_code(const struct object *object, uint64_t address);
bool object_in_plt(const struct object *object, uint64_t address);

static inline uint64_t object_without_thumb_bit(const struct object *object, uint64_t address)
{
    return object->info.machine == EM_ARM ? address & ~(uint64_t)1 : address;
}

/* Calls the visitor with each defined symbol of the object and its debug file. */
typedef void symbol_visitor(void *data, const GElf_Sym *symbol, const char *name);
void symbol_table_visit(struct object *object, symbol_visitor *visit, void *data);

/* Whether one alias is to be shown in place of another. */
bool symbol_table_prefers(const char *name, const char *other);

/* Fills `functions` and `markers`. */
void symbol_table_read(struct object *object);

/* The same from the cache, with `unnamed` if it is there. Tells whether they were. */
bool stored_symbols_load(struct object *object);
void stored_symbols_save(struct object *object);

void lines_save(struct object *object);
void lines_close(struct lines *lines);

void debug_info_find_shared_file(struct object *object);
void debug_info_close(struct debug_info *info);
void call_frames_close(struct call_frames *frames);

#endif
