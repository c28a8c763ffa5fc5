/* Turns addresses into a profile's functions, places and inlined frames. Every collector and
 * `symbolize` go through here, so all give the same names. Answers are cached; lookups are
 * fastest in ascending order. One naming serves one profile; objects may serve many in turn. */
#ifndef FINEGRIND_NAMING_NAMING_H
#define FINEGRIND_NAMING_NAMING_H

#include "profile/profile.h"
#include "symbols/jit_map.h"

struct naming_options {
    bool keep_mangled;
    bool no_inlines;      /* naming_inlined then always gives PROFILE_NONE */
    bool callgrind_names; /* "0x" and 16 digits for unnamed code, in place of object+offset */
};

struct naming;

struct naming *naming_create(struct profile *profile, struct naming_options options);
void naming_free(struct naming *naming); /* leaves the profile and the objects alone */

/* Adds the object to the profile under `path` (NULL: the path it was opened by), with its build id
 * and machine, and returns its index there, which the calls below take. `object` is borrowed, and
 * may be NULL for a file that could not be opened. */
uint32_t naming_add_object(struct naming *naming, struct object *object, const char *path,
                           uint64_t load_bias);

/* Addresses are ELF addresses; with the object PROFILE_UNKNOWN they are run-time addresses. */
struct profile_place naming_place(struct naming *naming, uint32_t object, uint64_t address);
uint32_t naming_inlined(struct naming *naming, uint32_t object, uint64_t address);

/* The place of a function's start, in the file that defines it whatever is inlined there. With
 * `callgrind_names` it is that of the first instruction. */
struct profile_place naming_entry(struct naming *naming, uint32_t object, uint64_t start);

/* The function that holds an address: by symbol, else by .eh_frame, else one that starts at that
 * very address. Its file is that of its entry. */
uint32_t naming_function(struct naming *naming, uint32_t object, uint64_t address);
uint64_t naming_function_start(struct naming *naming, uint32_t object, uint64_t address);

/* Does the work of naming_function beforehand, but adds no function to the profile. */
void naming_prepare_function(struct naming *naming, uint32_t object, uint64_t address);

/* Functions and places of generated code, from jit_map_code. All tiers of a script's function are
 * one. A place has the address as it is given. */
uint32_t naming_generated_function(struct naming *naming, const struct jit_code *code);
struct profile_place naming_generated_place(struct naming *naming, const struct jit_code *code,
                                            uint64_t address);

/* Adds a warning to the profile for the objects that lack symbols or lines and hold a notable
 * share of its first event: the share, the build id, and what would fix it. Call it once the
 * profile has its costs. */
void naming_advise(struct naming *naming);

/* The opened object behind an index, or NULL. */
struct object *naming_object(const struct naming *naming, uint32_t object);
struct profile *naming_profile(const struct naming *naming);

#endif
