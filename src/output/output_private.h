/* The state of a recording's output, shared by output.c, which writes the files, and closing.c,
 * which tells the user how the run ended. */
#ifndef FINEGRIND_OUTPUT_OUTPUT_PRIVATE_H
#define FINEGRIND_OUTPUT_OUTPUT_PRIVATE_H

#include "output/destination.h"
#include "output/digest.h"
#include "output/log.h"
#include "output/output.h"
#include "output/patterns.h"

typedef VECTOR(char *) owned_lines;

struct recording_output {
    struct record_options options; /* with the settings derived */
    char *directory;
    pid_t pid, parent;
    unsigned sequence; /* the last %n */
    struct log log;
    struct destination destination;

    char *arguments, *command;
    size_t argument_bytes;

    struct dump_reason reason;
    unsigned dumps, execs, files;
    uint64_t first_block;
    /* `desc:` lines of the open part: the program's go to each thread, and its family's to one. */
    owned_lines described, family;
    bool follows_exec, failed;

    struct digest digest;
    pattern_matches matches;
};

static inline bool is_own_mode(const struct recording_output *output)
{
    return output->options.compat_mode == COMPAT_NONE;
}

/* Logs what the user is told when a program exits or execs; nothing after any other dump. */
void closing_print(struct recording_output *output);

#endif
