/* Pairs the source lines of two analyses, function by function. An edit above a function moves all
 * its lines, so they are paired as they stand or shifted by the move of its first line, whichever
 * leaves less difference. */
#ifndef FINEGRIND_ANALYSIS_DIFF_LINE_DIFF_H
#define FINEGRIND_ANALYSIS_DIFF_LINE_DIFF_H

#include "analysis/diff/pairing.h"
#include "analysis/listing.h"

struct line_pair {
    uint32_t functions;                          /* their pair */
    const struct listing_spot *spot[SIDE_COUNT]; /* NULL on the side that lacks the line */
};

struct line_diff {
    struct listing listing[SIDE_COUNT];
    VECTOR(struct line_pair) pairs;
};

void line_diff_build(struct line_diff *diff, const struct pairing *pairing,
                     const uint32_t events[SIDE_COUNT]);
void line_diff_free(struct line_diff *diff);

#endif
