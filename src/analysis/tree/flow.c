#include "analysis/tree/flow.h"

#include "analysis/values.h"

/* Keeps the time linear. Past this many steps, the link that closes a loop is simply dropped. */
#define LOOP_STEPS 20000000U
#define LOOP_STEPS_PER_LINK 100U

static int compare_links(const void *left, const void *right)
{
    const struct flow_link *a = left, *b = right;
    return a->amount != b->amount ? COMPARE(b->amount, a->amount)
                                  : COMPARE(hash_pair(a->from, a->to), hash_pair(b->from, b->to));
}

void flow_init(struct flow *flow, const struct analysis *analysis)
{
    size_t frames = analysis->frames.count;
    *flow = (struct flow){.analysis = analysis,
                          .order = indices_allocate(frames),
                          .guide_order = indices_allocate(frames)};
    for (uint32_t i = 0; i < analysis->edges.count; i++) {
        struct analysis_edge edge = analysis->edges.items[i];
        if (edge.from != edge.to)
            VECTOR_PUSH(&flow->links,
                        (struct flow_link){edge.from, edge.to, i,
                                           analysis->edge_values.items[i * analysis->event_count],
                                           0});
    }
    for (uint32_t i = 0; i < frames; i++)
        if (analysis->frames.items[i].parent != PROFILE_NONE)
            VECTOR_PUSH(&flow->links, (struct flow_link){analysis->frames.items[i].parent, i,
                                                         PROFILE_NONE, INT64_MAX, 0});
    size_t count = flow->links.count;
    if (count > 0)
        qsort(flow->links.items, count, sizeof(struct flow_link), compare_links);
    uint32_t *from = indices_allocate(count);
    uint32_t *to = indices_allocate(count);
    for (size_t i = 0; i < count; i++) {
        from[i] = flow->links.items[i].from;
        to[i] = flow->links.items[i].to;
    }
    flow->outgoing = buckets_build(from, count, frames);
    flow->incoming = buckets_build(to, count, frames);
    flow->components = graph_components(frames, from, to, count);
    free(from);
    free(to);
}

void flow_free(struct flow *flow)
{
    VECTOR_FREE(&flow->links);
    buckets_free(&flow->outgoing);
    buckets_free(&flow->incoming);
    free(flow->components);
    free(flow->order);
    free(flow->guide_order);
}

static cost_value positive(cost_value value)
{
    return value > 0 ? value : 0;
}

static struct flow_link *link_at(const struct flow *flow, const struct buckets *side, uint32_t i)
{
    return &flow->links.items[side->items[i]];
}

static cost_value sum_side(const struct flow *flow, const struct buckets *side, uint32_t frame)
{
    cost_value sum = 0;
    for (uint32_t i = side->first[frame]; i < side->first[frame + 1]; i++)
        sum = value_sum(sum, link_at(flow, side, i)->amount);
    return sum;
}

cost_value flow_need(const struct flow *flow, uint32_t frame)
{
    const struct analysis *analysis = flow->analysis;
    cost_value self = analysis->frame_values.items[frame * analysis->event_count + flow->event];
    return value_sum(positive(self), sum_side(flow, &flow->outgoing, frame));
}

static cost_value lack_of(const struct flow *flow, uint32_t frame)
{
    return flow_need(flow, frame) - sum_side(flow, &flow->incoming, frame);
}

static void take_recorded_costs(struct flow *flow)
{
    const struct analysis *analysis = flow->analysis;
    for (size_t i = 0; i < flow->links.count; i++) {
        struct flow_link *link = &flow->links.items[i];
        if (link->edge != PROFILE_NONE)
            link->amount = positive(
                analysis->edge_values.items[link->edge * analysis->event_count + flow->event]);
    }
    for (uint32_t frame = (uint32_t)analysis->frames.count; frame-- > 0;)
        if (analysis->frames.items[frame].parent != PROFILE_NONE)
            link_at(flow, &flow->incoming, flow->incoming.first[frame])->amount =
                flow_need(flow, frame);
}

/* Carries each frame's load along the shortest path to its hub, or from it. */
static void carry(struct flow *flow, cost_value *loads, bool to_hub)
{
    size_t frames = flow->analysis->frames.count;
    const struct buckets *side = to_hub ? &flow->incoming : &flow->outgoing;
    uint32_t *queue = indices_allocate(frames);
    uint32_t *reached_by = indices_allocate(frames);
    size_t count = 0;
    for (uint32_t frame = 0; frame < frames; frame++)
        if (flow->components[frame] == frame)
            queue[count++] = frame;
    size_t hubs = count;
    for (size_t next = 0; next < count; next++) {
        uint32_t at = queue[next];
        for (uint32_t i = side->first[at]; i < side->first[at + 1]; i++) {
            uint32_t far = to_hub ? link_at(flow, side, i)->from : link_at(flow, side, i)->to;
            uint32_t hub = flow->components[far];
            if (hub == flow->components[at] && hub != far && reached_by[far] == PROFILE_NONE) {
                reached_by[far] = i;
                queue[count++] = far;
            }
        }
    }
    while (count-- > hubs) {
        struct flow_link *link = link_at(flow, side, reached_by[queue[count]]);
        uint32_t near = to_hub ? link->to : link->from;
        link->amount = value_sum(link->amount, loads[queue[count]]);
        loads[near] = value_sum(loads[near], loads[queue[count]]);
    }
    free(reached_by);
    free(queue);
}

/* Some producers give calls within a cycle no cost, or count them once for each sample. Members
 * that receive too much then supply those that receive too little. */
static void balance_cycles(struct flow *flow)
{
    size_t frames = flow->analysis->frames.count;
    cost_value *spare = values_allocate(frames, 1);
    cost_value *lacking = values_allocate(frames, 1);
    struct exchange {
        struct sharing givers, takers;
    } *cycles = memory_zeroed(frames, sizeof *cycles);
    for (uint32_t frame = 0; frame < frames; frame++) {
        struct exchange *cycle = &cycles[flow->components[frame]];
        cost_value balance = -lack_of(flow, frame);
        spare[frame] = positive(balance);
        lacking[frame] = positive(-balance);
        cycle->givers.claims = value_sum(cycle->givers.claims, spare[frame]);
        cycle->takers.claims = value_sum(cycle->takers.claims, lacking[frame]);
        cycle->givers.amount = cycle->takers.amount = cycle->givers.claims < cycle->takers.claims
                                                          ? cycle->givers.claims
                                                          : cycle->takers.claims;
    }
    for (uint32_t frame = 0; frame < frames; frame++) {
        struct exchange *cycle = &cycles[flow->components[frame]];
        spare[frame] = sharing_take(&cycle->givers, spare[frame]);
        lacking[frame] = sharing_take(&cycle->takers, lacking[frame]);
    }
    carry(flow, spare, true);
    carry(flow, lacking, false);
    free(cycles);
    free(lacking);
    free(spare);
}

/* A depth-first walk along the links that have an amount. */
struct walk {
    struct flow *flow;
    uint32_t *path, depth;
    uint32_t *place;     /* for each frame, its place on the path, or PROFILE_NONE */
    uint32_t *next_link; /* for each frame; on the path, the link that is being followed */
    size_t steps_left;
};

static struct flow_link *followed(const struct walk *walk, uint32_t place)
{
    return link_at(walk->flow, &walk->flow->outgoing, walk->next_link[walk->path[place]]);
}

/* The path's last link leads back to `start`. Takes from each link of that loop as much as the
 * weakest has, and backs up to the first that is used up. */
static void cancel_loop(struct walk *walk, uint32_t start)
{
    if (walk->steps_left < walk->depth - start)
        start = walk->depth - 1;
    else
        walk->steps_left -= walk->depth - start;
    uint32_t weakest = start;
    for (uint32_t place = start; place < walk->depth; place++)
        if (followed(walk, place)->amount < followed(walk, weakest)->amount)
            weakest = place;
    cost_value round = followed(walk, weakest)->amount;
    for (uint32_t place = start; place < walk->depth; place++)
        followed(walk, place)->amount -= round;
    while (walk->depth > weakest + 1)
        walk->place[walk->path[--walk->depth]] = PROFILE_NONE;
}

static void enter(struct walk *walk, uint32_t frame)
{
    walk->place[frame] = walk->depth;
    walk->path[walk->depth++] = frame;
}

static void cancel_loops_and_order(struct flow *flow)
{
    size_t frames = flow->analysis->frames.count;
    struct walk walk = {
        .flow = flow,
        .path = indices_allocate(frames),
        .place = indices_allocate(frames),
        .next_link = indices_allocate(frames),
        .steps_left = LOOP_STEPS + LOOP_STEPS_PER_LINK * flow->links.count,
    };
    memcpy(walk.next_link, flow->outgoing.first, frames * sizeof(uint32_t));
    bool *done = memory_zeroed(frames, sizeof *done);
    size_t ordered = 0;
    for (uint32_t start = 0; start < frames; start++) {
        if (!done[start])
            enter(&walk, start);
        while (walk.depth > 0) {
            uint32_t at = walk.path[walk.depth - 1];
            if (walk.next_link[at] == flow->outgoing.first[at + 1]) {
                done[at] = true;
                flow->order[ordered++] = at;
                walk.depth--;
                continue;
            }
            const struct flow_link *link = followed(&walk, walk.depth - 1);
            if (link->amount == 0 || done[link->to])
                walk.next_link[at]++;
            else if (walk.place[link->to] == PROFILE_NONE)
                enter(&walk, link->to);
            else
                cancel_loop(&walk, walk.place[link->to]);
        }
    }
    free(done);
    free(walk.next_link);
    free(walk.place);
    free(walk.path);
}

static double count_calls(const struct flow *flow, const struct buckets *side, uint32_t frame)
{
    double calls = 0;
    for (uint32_t i = side->first[frame]; i < side->first[frame + 1]; i++)
        if (link_at(flow, side, i)->edge != PROFILE_NONE)
            calls += (double)flow->analysis->edges.items[link_at(flow, side, i)->edge].count;
    return calls;
}

/* A function that is called may have run as a root too, as `clone` does. It then lacks more than
 * rounding explains, which is a tick for each call. */
static void keep_as_guide(struct flow *flow)
{
    size_t frames = flow->analysis->frames.count;
    memcpy(flow->guide_order, flow->order, frames * sizeof(uint32_t));
    for (uint32_t frame = 0; frame < frames; frame++) {
        double rounding =
            count_calls(flow, &flow->incoming, frame) + count_calls(flow, &flow->outgoing, frame);
        if ((double)lack_of(flow, frame) > rounding)
            continue;
        for (uint32_t i = flow->incoming.first[frame]; i < flow->incoming.first[frame + 1]; i++)
            link_at(flow, &flow->incoming, i)->guide = link_at(flow, &flow->incoming, i)->amount;
    }
}

/* Calls can claim less than was used: clocks round, memory is freed, and cache use is booked to no
 * call at all. Callers make that up in the proportions of the first event. Says whether any did. */
static bool top_up(struct flow *flow, uint32_t frame)
{
    const struct buckets *side = &flow->incoming;
    cost_value lack = lack_of(flow, frame);
    cost_value guides = 0;
    for (uint32_t i = side->first[frame]; lack > 0 && i < side->first[frame + 1]; i++)
        guides = value_sum(guides, link_at(flow, side, i)->guide);
    if (guides == 0)
        return false;
    for (uint32_t i = side->first[frame]; guides > 0 && i < side->first[frame + 1]; i++) {
        struct flow_link *link = link_at(flow, side, i);
        double fair = (double)lack * ((double)link->guide / (double)guides) + 0.5;
        cost_value share = link->guide < guides && fair < (double)lack ? (cost_value)fair : lack;
        link->amount = value_sum(link->amount, share);
        lack -= share;
        guides -= link->guide;
    }
    return true;
}

/* Clocks round and files get cut, so calls can claim more than their callee used. */
static void trim_to_need(struct flow *flow, uint32_t frame)
{
    struct sharing sharing = {flow_need(flow, frame), sum_side(flow, &flow->incoming, frame)};
    if (sharing.amount >= sharing.claims)
        return;
    for (uint32_t i = flow->incoming.first[frame]; i < flow->incoming.first[frame + 1]; i++) {
        struct flow_link *link = link_at(flow, &flow->incoming, i);
        link->amount = sharing_take(&sharing, link->amount);
    }
}

void flow_solve(struct flow *flow, size_t event)
{
    flow->event = event;
    take_recorded_costs(flow);
    balance_cycles(flow);
    cancel_loops_and_order(flow);
    if (event == 0)
        keep_as_guide(flow);
    bool topped_up = false;
    for (size_t i = 0; i < flow->analysis->frames.count; i++)
        topped_up |= top_up(flow, flow->guide_order[i]);
    if (topped_up)
        cancel_loops_and_order(flow);
    for (size_t i = 0; i < flow->analysis->frames.count; i++)
        trim_to_need(flow, flow->order[i]);
}
