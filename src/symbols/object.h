/* An ELF executable or library: its layout and its functions. x86-64, AArch64 and 32-bit ARM.
 *
 * Opening reads only headers and symbol tables, because a profiled program waits for it at each
 * library load. Lines and inlined frames are in lines.h, machine code in disassembly.h.
 *
 * All addresses are ELF addresses (run-time address minus load bias) without the Thumb bit.
 * Strings and arrays stay valid until object_close. An object serves one thread at a time, except
 * for lines_prepare; distinct objects are independent. No file descriptor stays open. */
#ifndef FINEGRIND_SYMBOLS_OBJECT_H
#define FINEGRIND_SYMBOLS_OBJECT_H

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object;

/* Where files are looked for, besides their own paths and /usr/lib/debug. Zeroed, or a NULL
 * pointer, means nowhere else. The strings are borrowed; the search must outlive its objects. */
struct object_search {
    VECTOR(const char *) sysroots;   /* --sysroot */
    VECTOR(const char *) debug_dirs; /* --debug-dir */
    bool offline;                    /* ask no debuginfod server */
    size_t largest_copy;      /* smaller files are read, not mapped, so they may be overwritten */
    bool copies_plugins_only; /* not programs, nor what package managers replace by renaming */
    struct build_id_index *index; /* what the debug folders hold; filled when first needed */
};

void object_search_free(struct object_search *search);

struct address_range {
    uint64_t start, size;
};

static inline bool address_range_holds(struct address_range range, uint64_t address)
{
    return address - range.start < range.size;
}

struct object_segment {
    uint64_t address, file_offset, file_bytes, memory_bytes;
    bool executable;
};

struct object_function {
    uint64_t start, size;
    const char *raw_name; /* mangled, with any version suffix; NULL if no symbol names it */
};

struct object_info {
    const char *path;         /* of the file that was opened, or the name of a memory image */
    const char *build_id;     /* lower-case hexadecimal; "" if there is none */
    const char *debug_path;   /* the separate debug file or unstripped twin in use, or NULL */
    const char *refused_path; /* a file in a debug file's place but from another build, or NULL */
    uint32_t machine;         /* e_machine */
    uint64_t entry;
    bool has_symbol_table; /* here or in the debug file; else only exported names */
    bool has_debug_info;   /* DWARF or Go's table is present, though it may prove unreadable */
    bool was_cached;       /* an earlier run has left tables for it */

    /* Size 0 where absent. Without section headers `text` is the executable segment. */
    struct address_range text, plt, plt_sec, plt_got;

    const struct object_segment *segments; /* PT_LOAD */
    size_t segment_count;

    /* Sorted and disjoint; every entry has a name. Follows Callgrind: symbols of size 0 are
     * ignored, and among aliases the shortest name wins, then the alphabetically first. */
    const struct object_function *functions;
    size_t function_count;
};

/* Each returns NULL and sets the error if there is no readable ELF file. Damaged symbols or debug
 * files only leave the tables short. */
struct object *object_open(const char *path, struct object_search *search, struct error *error);

/* Whether a file is the system's, by its place. */
bool object_is_packaged(const char *path);

/* Opens a copy of an image such as the vDSO. */
struct object *object_open_memory(const char *name, const void *image, size_t bytes,
                                  struct object_search *search, struct error *error);

/* Opens the vDSO of this process, which every process of its kind on this kernel shares. */
#define OBJECT_VDSO_NAME "[vdso]"
struct object *object_open_vdso(struct object_search *search, struct error *error);

/* Opens an object that a profile names, perhaps from another machine: under the sysroots, at its
 * own path, or else as a twin in the debug folders. A file with a build id other than `build_id`
 * is refused; NULL or "" accepts any. The message of a refusal holds OBJECT_REFUSAL. */
#define OBJECT_REFUSAL "is from another build"
struct object *object_open_recorded(const char *path, const char *build_id,
                                    struct object_search *search, struct error *error);

/* Leaves what has been derived from the object in the user's cache, for later runs. Closing does
 * that too. */
void object_save_tables(struct object *object);

void object_close(struct object *object);

const struct object_info *object_info(const struct object *object);

/* Gives the load bias of an executable mapping of `file_offset` at `mapped_address`. Fails if no
 * executable segment lies in those `mapped_bytes`. */
bool object_load_bias(const struct object *object, uint64_t mapped_address, uint64_t mapped_bytes,
                      uint64_t file_offset, uint64_t *load_bias);

/* Returns the file's bytes at an address and how many follow in the segment, or NULL. */
const uint8_t *object_bytes(const struct object *object, uint64_t address, size_t *available);

/* Returns the entry of object_info's `functions` that holds the address, or NULL. */
const struct object_function *object_function_at(const struct object *object, uint64_t address);

/* The functions that no symbol names, bounded by .eh_frame: sorted, disjoint from each other, from
 * the named ones and from the PLTs. Read at the first call. Linkers merge equal neighbours in
 * .ARM.exidx, so its entries prove only where a function starts, and have size 1. */
const struct object_function *object_unnamed_functions(struct object *object, size_t *count);
const struct object_function *object_unnamed_function_at(struct object *object, uint64_t address);

/* Returns the raw name of the function that the PLT stub at an address leads to, and sets the
 * stub's start; or returns NULL. */
const char *object_stub_target(struct object *object, uint64_t address, uint64_t *stub_start);

enum code_kind {
    CODE_UNKNOWN,
    CODE_ARM, /* A32, or A64 in an AArch64 object */
    CODE_THUMB,
    CODE_DATA /* a literal pool */
};

/* What an ARM object's mapping symbols, or else its functions' Thumb bits, say of an address. */
enum code_kind object_code_kind(const struct object *object, uint64_t address);

#endif
