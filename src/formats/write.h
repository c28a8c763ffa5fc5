/* Writing profiles in Valgrind's two formats, in time linear in the rows, which may come in any
 * order. The stream remembers a failed write; base/output.h reports it. */
#ifndef FINEGRIND_FORMATS_WRITE_H
#define FINEGRIND_FORMATS_WRITE_H

#include "base/error.h"
#include "profile/profile.h"

#include <stdio.h>

struct callgrind_options {
    bool addresses, lines; /* the `positions:`; with neither, lines */
    bool compress_strings, compress_positions;
    bool extensions; /* the `#:` lines of docs/file-format.md */
    bool continues;  /* the stream has earlier parts: start at `part:`, with no cache lines */
};

/* Options that keep all that the profile has, compressed. */
struct callgrind_options callgrind_options_for(const struct profile *profile);

/* Writes each of profile.parts, or one part if there are none. The header has Callgrind's layout:
 * `creator:` from profile.creator; `pid:`, `cmd:`, `part:` and `thread:` from the part; a `desc:`
 * line for each of its descriptions ("I1 cache", "Timerange", ...) and then for its trigger; an
 * `event:` line for each long name or formula. `summary:` and `totals:` are the sum of its costs.
 */
void callgrind_write(const struct profile *profile, const struct callgrind_options *options,
                     FILE *stream);

/* Sums all parts by file, function name and line, sorted, in Cachegrind's layout. The command and
 * the `desc:` lines are those of the first part. Calls, addresses and objects are left out. */
void cachegrind_write(const struct profile *profile, FILE *stream);

/* Writes a whole Callgrind file through base/output.h; with `continues`, adds to its end. NULL
 * options stand for callgrind_options_for(profile). */
bool profile_save(const struct profile *profile, const char *path,
                  const struct callgrind_options *options, struct error *error);

#endif
