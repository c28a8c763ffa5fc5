/* gmon.out, which a program built with -pg writes: a histogram of sampled addresses, and counted
 * calls between addresses. Only the program itself can turn these into functions.
 *
 *     parse.c    the file's records
 *     program.c  the program's functions and lines
 *     build.c    the profile, with time shared among callers as gprof does */
#ifndef FINEGRIND_FORMATS_GMON_GMON_H
#define FINEGRIND_FORMATS_GMON_GMON_H

#include "formats/loader.h"

/* Bins with no samples are left out. */
struct gmon_bin {
    uint64_t start, end;
    uint32_t samples;
};

struct gmon_arc {
    uint64_t from, to;
    uint32_t count;
};

struct gmon_data {
    const char *name;
    VECTOR(struct gmon_bin) bins;
    VECTOR(struct gmon_arc) arcs;
    uint64_t code_end;
    uint32_t samples_per_second;
    bool cut;
};

struct gmon_function {
    uint64_t start, end;
    uint32_t function; /* in the profile */
};

struct gmon_program {
    uint32_t object;                        /* in the profile */
    VECTOR(struct gmon_function) functions; /* sorted and disjoint */
    /* Gives the file and line of an address, or is NULL. */
    struct profile_place (*locate)(void *context, uint64_t address);
    void *context;
};

/* Parses the bytes of a whole file; the file does not say how wide its addresses are. The data
 * must be freed whatever the result. */
bool gmon_parse(struct gmon_data *data, const void *bytes, size_t length, size_t address_bytes,
                struct error *error);
void gmon_data_free(struct gmon_data *data);

/* Returns the function that holds the address, or NULL. */
const struct gmon_function *gmon_function_at(const struct gmon_program *program, uint64_t address);

bool gmon_build(struct loader *loader, const struct gmon_data *data,
                const struct gmon_program *program);

#endif
