/* One event's cost as a flow through the frames, without loops: what an estimated tree is cut from.
 *
 * A call's recorded cost is the callee's self cost plus that of its calls, so the arcs already form
 * a flow. Recursion only adds rounds to it. Taking those out changes no arc outside a cycle, and
 * leaves each frame as much coming in as it uses. Private to this folder. */
#ifndef FINEGRIND_ANALYSIS_TREE_FLOW_H
#define FINEGRIND_ANALYSIS_TREE_FLOW_H

#include "analysis/analysis.h"
#include "base/graph.h"

struct flow_link {
    uint32_t from, to; /* frames */
    uint32_t edge;     /* PROFILE_NONE on the way into an inlined frame */
    cost_value amount;
    cost_value guide; /* its amount in the first event; 0 if it leads to a root */
};

struct flow {
    const struct analysis *analysis;
    VECTOR(struct flow_link) links; /* costliest first, by the first event */
    struct buckets outgoing, incoming;
    uint32_t *components; /* for each frame, the hub: one frame that stands for its cycle */
    size_t event;
    uint32_t *order;       /* frames; a link with an amount leads to an earlier one */
    uint32_t *guide_order; /* the order of the first event */
};

void flow_init(struct flow *flow, const struct analysis *analysis);
void flow_free(struct flow *flow);

/* Sets the amounts and the order. No frame receives more than it needs; where it receives less, it
 * ran as a root. The first event decides which did, so it must be solved first. */
void flow_solve(struct flow *flow, size_t event);

/* A frame's self cost and all that it passes on. Negative self cost cannot flow and is left out. */
cost_value flow_need(const struct flow *flow, uint32_t frame);

#endif
