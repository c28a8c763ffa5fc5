/* The session's functions and arcs, each made once, and the layout of each function's nodes.
 *
 * While instrumentation is off, code runs as *bare* functions of its own, which count nothing. */
#ifndef FINEGRIND_COLLECTOR_FUNCTIONS_H
#define FINEGRIND_COLLECTOR_FUNCTIONS_H

#include "collector/places.h"

enum {
    /* These ask something of the recorder when their function is entered or left. */
    ACTING_RULES = RULE_DUMP_BEFORE | RULE_ZERO_BEFORE | RULE_DUMP_AFTER,
    /* These apply to its outermost activation only. */
    OUTERMOST_RULES = ACTING_RULES | RULE_TOGGLE
};

struct function_note {
    uint32_t slots_taken;
    uint32_t wide_loop; /* of tail calls, named by one of its functions; or 0. See tree.h */
    bool is_bare;
    bool may_pop_arguments; /* it has a return that no compiler of C would write */
};

/* By function. Reading needs no lock. */
extern struct function_note *function_notes;

/* The arcs that have been followed, in that order. Others have only been translated. */
extern struct arcs_run {
    uint32_t *items;
    uint32_t count;
} arcs_run;

/* A place from which a function is entered. */
struct call_site {
    uint64_t address, target;
    uint64_t return_address; /* where the callee would return to, or 0 if that is unknown */
    uint32_t object;
    bool is_indirect;
};

void functions_init(void);

/* The function that a call to this address enters. */
uint32_t functions_find(uint64_t address, const struct place *place, bool is_bare);
uint32_t functions_at(uint64_t address, bool is_bare);

/* Its code has been replaced: the next call of its address enters a new function. */
void functions_forget(uint32_t function);

/* An arc with a caller has a link afterwards. */
uint32_t functions_arc(enum recording_arc_kind kind, uint32_t caller, const struct call_site *site,
                       uint32_t callee);

/* Gives the arc a link, if it has lost its own to functions_forget_slots. */
void functions_link(uint32_t arc);

void functions_note_run(uint32_t arc);

uint32_t functions_take_slot(uint32_t function);

/* The class of node that the function's next slot will need. */
unsigned functions_next_class(uint32_t function);

/* Whether some function has few slots left. */
bool functions_lack_slots(void);

/* Starts all layouts afresh. No node may have a counter or a link. */
void functions_forget_slots(void);

/* See keeping.h. */
void functions_keep(void);

/* Whether the function's nodes are kept for each path, and not only for each arc. */
static inline bool functions_have_paths(uint32_t function)
{
    return !settings.cachegrind && !function_notes[function].is_bare;
}

/* Its RULE_ bits, of which none applies where there are no paths. */
static inline unsigned functions_rules(uint32_t function)
{
    return functions_have_paths(function) ? session->functions[function].rule.flags : 0;
}

#endif
