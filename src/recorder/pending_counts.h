/* The cost of one process since its last dump. Counts stay in the areas for as long as they can;
 * those that must be taken sooner wait here.
 *
 * The calls that take counts need the areas stopped and the prereader paused. */
#ifndef FINEGRIND_RECORDER_PENDING_COUNTS_H
#define FINEGRIND_RECORDER_PENDING_COUNTS_H

#include "output/output.h"
#include "recorder/code_map.h"
#include "recorder/harvest.h"

#define ALL_THREADS 0U

struct pending_counts {
    struct session *session;
    const struct code_map *code;
    struct recording_output *output;
    uint32_t pid; /* the areas that hold this are counted here */
    VECTOR(struct account *) accounts;
    struct harvest harvest;
};

/* Frees the accounts, and leaves `pending` empty and usable. */
void pending_counts_clear(struct pending_counts *pending);

/* The first takes an arena that a running thread has left. The last leaves nothing that refers to
 * the session's exits. */
void pending_counts_take_left_arena(struct pending_counts *pending, struct area *area);
void pending_counts_take_area(struct pending_counts *pending, struct area *area);
void pending_counts_take_all(struct pending_counts *pending);

/* As foresight_name_nodes, for the first thread. That may be running. */
uint32_t pending_counts_foresee(struct pending_counts *pending, uint32_t number);

/* Both act on all threads unless the settings keep threads apart. */
void pending_counts_zero(struct pending_counts *pending, uint32_t thread);

/* Returns false if a file could not be written, now or earlier. After DUMP_EXIT memory is not
 * released, because the program is waiting: call pending_counts_clear later. */
bool pending_counts_dump(struct pending_counts *pending, uint32_t thread,
                         struct dump_reason reason);

/* Drops the counts of an area. */
void pending_counts_discard_area(struct session *session, struct area *area);

#endif
