/* Pairs the source lines of two analyses, function by function, through insertions and deletions.
 *
 * Where both versions of a file are at hand, or their digests agree, its text decides. Otherwise
 * the function's shape does: the distances between its lines, their costs and the calls that they
 * make.
 */
#ifndef FINEGRIND_ANALYSIS_DIFF_LINE_DIFF_H
#define FINEGRIND_ANALYSIS_DIFF_LINE_DIFF_H

#include "analysis/diff/pairing.h"
#include "analysis/listing.h"
#include "analysis/sources.h"

struct line_pair {
    uint32_t functions;                          /* their pair */
    const struct listing_spot *spot[SIDE_COUNT]; /* NULL on the side where the line did not run */
    /* The line's number in the new version, also if it ran only in the old one. 0 if it was
     * deleted, or its place is not known. */
    uint32_t new_line;
};

struct line_diff {
    struct listing listing[SIDE_COUNT];
    VECTOR(struct line_pair) pairs; /* each spot of either listing is in exactly one */
};

/* `events` and `sources` give each side's event and finder. */
void line_diff_build(struct line_diff *diff, const struct pairing *pairing,
                     const uint32_t events[SIDE_COUNT],
                     struct source_finder *const sources[SIDE_COUNT]);
void line_diff_free(struct line_diff *diff);

#endif
