/* Source lines as frames of the call tree.
 *
 * Each line that has cost or makes a call becomes an inlined frame inside its function. The call
 * tree then tells call sites apart, and shares a function's self cost among its lines in
 * proportion: the sums for each line and for each path are both exact. */
#ifndef FINEGRIND_EXPORT_LINE_FRAMES_H
#define FINEGRIND_EXPORT_LINE_FRAMES_H

#include "analysis/analysis.h"

/* Call it before the analysis, which must not hide inlined frames. See analysis/call_sites.h for
 * how to load the profile. */
void line_frames_add(struct profile *profile);

/* Call this after the analysis. */
void line_frames_mark(struct analysis *analysis);

struct line_frame {
    const char *name; /* of the function that holds the line */
    uint32_t line;    /* 0 if the frame is a function itself */
};

struct line_frame line_frame_of(const struct analysis *analysis, uint32_t function);

#endif
