/* Finds the files that belong to a build. A file is taken only if it is from that very build. */
#ifndef FINEGRIND_SYMBOLS_DEBUG_SEARCH_H
#define FINEGRIND_SYMBOLS_DEBUG_SEARCH_H

#include "symbols/elf_file.h"
#include "symbols/object.h"

/* Maps or copies one file, as the search says. */
struct elf_file *debug_search_open(const struct object_search *search, const char *path,
                                   struct error *error);

/* The object that a profile names; see object_open_recorded. */
struct elf_file *debug_search_object(struct object_search *search, const char *path,
                                     const char *build_id, struct error *error);

/* An object's debug file or unstripped twin, or NULL. Sets `refused_path`, released with free(),
 * if a file in such a place is from another build. */
struct elf_file *debug_search_debug_file(struct object_search *search,
                                         const struct elf_file *object, char **refused_path);

/* The file into which dwz moved what several debug files share, or NULL. */
struct elf_file *debug_search_shared_file(struct object_search *search,
                                          const struct elf_file *debug_file, const char *name,
                                          const char *build_id);

/* The .dwp file of an object, or NULL. Whether it belongs to this build shows unit by unit. */
struct elf_file *debug_search_package(struct object_search *search, const char *object_path,
                                      const char *debug_path);

#endif
