/* Takes the counters of exits, arcs and sites out of areas, and sums them. */
#ifndef FINEGRIND_RECORDER_COUNTS_H
#define FINEGRIND_RECORDER_COUNTS_H

#include "recorder/session.h"

/* The arrays are laid out as in an area. */
struct counts {
    struct recording_counts limit;
    uint64_t *exits, *arcs, *sites;
};

void counts_init(struct counts *counts, const struct session *session);
void counts_free(struct counts *counts);

/* Brings the area's open calls up to date, and moves its counters here. Its edges stay, up to date
 * too. The area's thread must be stopped or dead. */
void counts_take(struct counts *counts, const struct session *session, struct area *area);

/* What an area has counted in its life. Approximate while its thread runs. */
uint64_t area_instructions(const struct session *session, const struct area *area);
uint64_t area_blocks(const struct session *session, const struct area *area);

uint32_t area_edge_count(const struct session *session, const struct area *area);

static inline struct recording_edge *area_edge(const struct session *session,
                                               const struct area *area, uint32_t index)
{
    const struct recording_settings *settings = &session->settings;
    return area_at(area, settings->area.edges + index * recording_edge_bytes(settings));
}

static inline uint32_t *area_edge_words(const struct session *session, const struct area *area)
{
    return area_at(area, session->settings.area.edge_words);
}

/* The block of an exit, or NULL if it is malformed or its counts are to be ignored. */
static inline const struct recording_block *counted_block(const struct recording_session *shared,
                                                          const struct recording_counts *limit,
                                                          const struct recording_exit *exit)
{
    if (exit->block >= limit->blocks)
        return NULL;
    const struct recording_block *block = &shared->blocks[exit->block];
    bool counted = block->context && block->context < limit->contexts &&
                   shared_flag(&shared->contexts[block->context].collecting);
    return counted ? block : NULL;
}

#endif
