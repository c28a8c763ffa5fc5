/* All that a user can ask of an exact recording, by `finegrind record` or the `valgrind` link.
 * Texts point into the command line, or into memory that lives as long. */
#ifndef FINEGRIND_PROTOCOL_OPTIONS_H
#define FINEGRIND_PROTOCOL_OPTIONS_H

#include "base/vector.h"

#include "protocol/layout.h"

#include <stdio.h>
#include <string.h>

/* The release of Valgrind whose defaults, files and messages the link follows. */
#define VALGRIND_VERSION "3.27.1"

enum compat_mode {
    COMPAT_NONE,
    COMPAT_CALLGRIND,
    COMPAT_CACHEGRIND
};

/* Applies to the functions whose whole demangled name matches; `*` and `?` are wild. */
struct record_pattern {
    const char *pattern;
    uint8_t flags;        /* RULE_ bits to add */
    int recursion_levels; /* -1 leaves it */
    int callers;          /* -1 leaves it */
};

typedef VECTOR(const char *) record_texts;

struct profile;

struct record_options {
    /* Decides file names, file layout, messages and the rules for fork and exec. */
    enum compat_mode compat_mode;
    struct recording_settings settings;
    char **command;      /* the program and its arguments, ended by NULL */
    const char *program; /* its path, as the engine gets it */

    const char *output;     /* with % fields */
    const char *log_file;   /* with % fields, or NULL */
    const char *log_socket; /* "address:port", or NULL */
    int log_fd;
    int verbosity; /* 0 quiet, 1 normal, 2 names each file as it is written */
    bool time_stamps;
    /* The front end's presentation: the closing summary, and text made safe for a terminal. */
    void (*print_summary)(FILE *out, const struct profile *profile, const char *path);
    void (*write_text)(FILE *out, const char *text);

    bool dump_line, dump_instr, compress_strings, compress_positions, combine_dumps;
    bool collect_jumps, skip_plt, demangle, inlines, show_below_main;
    bool instrument_at_start, trace_children, silent_after_fork;
    /* CodSpeed's --instr-atstart=inherit: a part stands for all threads, and for the processes
     * that it starts. Those keep the state of instrumentation, count from zero, and are named in
     * it. */
    bool spawn_tree;
    bool cycles_as_codspeed;   /* its two events in place of Cycles and the causes */
    double dump_every_seconds; /* 0 for never */

    VECTOR(struct record_pattern) patterns;
    record_texts skipped_objects, skipped_children, skipped_children_by_argument;
    record_texts sysroots, debug_dirs;
    record_texts allocating, freeing; /* --alloc-fn and --free-fn */
    bool no_debuginfod;               /* whatever DEBUGINFOD_URLS says */
    const char *qemu;

    /* Under --isolate. */
    int cpus;
    record_texts variables; /* NAME to keep, or NAME=VALUE */
};

/* Splits FUNCTION[:N]. Returns the length of the pattern, and sets N or 0. */
static inline size_t record_allocator_pattern(const char *text, uint8_t *argument)
{
    size_t length = strlen(text);
    bool has_number =
        length > 2 && text[length - 2] == ':' && text[length - 1] >= '1' && text[length - 1] <= '9';
    *argument = has_number ? (uint8_t)(text[length - 1] - '0') : 0;
    return length - (has_number ? 2 : 0);
}

#endif
