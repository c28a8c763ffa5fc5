/* Where an address lies, and the functions, contexts and arcs of the session, each made once. */
#ifndef FINEGRIND_COLLECTOR_CONTEXTS_H
#define FINEGRIND_COLLECTOR_CONTEXTS_H

#include "collector/session.h"

enum {
    CONTEXT_BARE, /* instrumentation is off */
    CONTEXT_FLAT, /* counting without a call graph, for Cachegrind */
};

enum section {
    SECTION_OTHER,
    SECTION_TEXT,
    SECTION_SKIPPED
};

struct place {
    uint32_t object;
    enum section section;
    const struct recording_symbol *symbol; /* that holds the address, or NULL */
    uint64_t next_symbol;                  /* the first start above the address, or UINT64_MAX */
};

/* Each collector defines this: the object mapped at a guest address, or 0. */
uint32_t collector_object_at(uint64_t address);

void contexts_init(void);

struct place contexts_locate(uint64_t address);
enum section contexts_section(uint32_t object, uint64_t address);

/* The function that a call to this address enters. */
uint32_t contexts_function(uint64_t address, const struct place *place);

uint32_t contexts_intern(const struct recording_context *context);
uint32_t contexts_with_collecting(uint32_t context, bool collecting);
uint32_t contexts_arc(const struct recording_arc *arc);

/* With stacks, for an arc to a function that has recursed: a number for the inlined functions that
 * make the call, or 0 if there are none. Needs no lock. */
uint32_t contexts_inlined_caller(uint32_t arc);

/* The deepest level that is told apart for a function. Its `active` byte counts to one less. */
uint8_t contexts_level_limit(uint32_t function);

/* Whether entering the context sets its function's `active` byte to its level, and leaving sets it
 * to one less. */
bool contexts_marks_active(uint32_t context);

/* Whether the context's function was active already. */
static inline bool contexts_is_repeat(uint32_t context)
{
    return session->contexts[context].level > 1 || session->contexts[context].nested;
}

static inline bool contexts_has_calls(uint32_t context)
{
    return context > CONTEXT_FLAT;
}

#endif
