/* Reading profiles: every format of docs/input-formats.md, plain, gzip or zstd.
 *
 * Text is streamed and rows with equal keys are summed as they arrive, so memory follows the
 * result and not the input. What a loaded profile promises:
 *  - it has at least one event and one part, and derived events have their values;
 *  - for each event, the magnitudes of all self costs sum to less than 2^63; so do those of all
 *    stack nodes, of one function's self cost and outgoing calls, and of its incoming calls;
 *  - either every part that has costs has stacks, or none has;
 *  - no inlined frame calls a function's `.cold` part;
 *  - an inlined frame's parent has a smaller index.
 * Damage that real producers cause goes to profile.warnings; anything else is an error. */
#ifndef FINEGRIND_FORMATS_LOAD_H
#define FINEGRIND_FORMATS_LOAD_H

#include "base/error.h"
#include "profile/profile.h"

/* What a place keeps. Fields that are left out are 0. Every level keeps files and inlined frames.
 */
enum load_detail {
    LOAD_INSTRUCTIONS, /* all that the file has */
    LOAD_LINES,        /* no addresses, in stack nodes either */
    LOAD_FUNCTIONS     /* no addresses, lines or jumps */
};

/* Zeroed options keep everything. */
struct load_options {
    enum load_detail detail;
    bool sum_parts;               /* put every part and thread of every file into part 0 */
    bool skip_stacks;             /* leave profile.stacks empty */
    const char *executable;       /* the program that wrote a gmon.out, or NULL */
    struct object_search *search; /* for the programs of a perf.data; may be NULL */
    bool separate_threads;        /* a perf.data gets a part for each thread, not each program */
    /* Says how much of a function's name to keep; NULL keeps all. */
    size_t (*name_length)(const char *name);
    /* Where a file has `#:` lines, a recursion level that follows is kept as well. Past the limit
     * of stack nodes, inclusive cost needs it. */
    bool keep_levels;
};

/* Sums the files into a profile that is newly initialised, matching events by name. "-" is standard
 * input. After a failure the profile is only fit to be freed. */
bool profile_load_files(struct profile *profile, const char *const *paths, size_t count,
                        const struct load_options *options, struct error *error);

/* The same for one file. */
bool profile_load(struct profile *profile, const char *path, const struct load_options *options,
                  struct error *error);

/* Whether a file starts as one of the formats other than Callgrind's and Cachegrind's. */
bool profile_has_other_format(const char *path);

#endif
