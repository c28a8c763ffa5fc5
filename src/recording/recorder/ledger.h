/* The cost of one process since its last dump. Counts stay in the areas for as long as they can;
 * those that must be taken sooner wait here, as rows of the profile that they will be written in.
 *
 * The calls that take counts need the areas stopped and the prereader paused. */
#ifndef FINEGRIND_RECORDING_RECORDER_LEDGER_H
#define FINEGRIND_RECORDING_RECORDER_LEDGER_H

#include "recording/output.h"
#include "recording/recorder/code_map.h"
#include "recording/recorder/session.h"

#define LEDGER_ALL_THREADS 0U

struct ledger {
    const struct session *session;
    const struct code_map *code;
    struct recording_output *output;
    uint32_t pid; /* the areas that hold this are the ledger's */
    VECTOR(struct account *) accounts;
};

/* Frees the accounts, and leaves the ledger empty and usable. */
void ledger_clear(struct ledger *ledger);

void ledger_take_area(struct ledger *ledger, struct area *area);
void ledger_take_all(struct ledger *ledger);

/* Both act on all threads unless the settings keep threads apart. */
void ledger_zero(struct ledger *ledger, uint32_t thread);

/* Returns false if a file could not be written, now or earlier. After DUMP_EXIT memory is not
 * released, because the program is waiting: call ledger_clear later. */
bool ledger_dump(struct ledger *ledger, uint32_t thread, struct dump_reason reason);

/* Drops the counts of an area. */
void ledger_discard_area(const struct session *session, struct area *area);

#endif
