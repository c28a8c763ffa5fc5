/* One pass that turns counts into rows of a profile. Its parts share the translation of the
 * session's objects, contexts and addresses into the profile's, which is declared here. */
#ifndef FINEGRIND_RECORDER_CONVERSION_H
#define FINEGRIND_RECORDER_CONVERSION_H

#include "naming/naming.h"
#include "profile/profile.h"
#include "recorder/code_map.h"
#include "recorder/counts.h"

struct conversion {
    const struct session *session;
    const struct code_map *code;
    struct recording_counts limit;
    struct profile *profile;
    struct naming *naming;
    /* By the session's index: the profile's index plus one, or 0 until it is first needed. */
    uint32_t *objects, *functions, *contexts;
    count_vector exit_counts; /* for counts_of_context */
};

/* An ELF address in an object of the profile. */
struct code_address {
    uint64_t address;
    uint32_t object;
};

/* Who pays for code, and where: the context itself, or the host of a skipped one. */
struct payer {
    struct code_address at;
    uint32_t context;
    bool hosted;
};

void conversion_begin(struct conversion *conversion, const struct session *session,
                      const struct code_map *code, struct naming *naming);
void conversion_end(struct conversion *conversion);

/* These take any index or address that the session holds; a malformed one gives "???". */
struct recording_context conversion_context(const struct conversion *conversion, uint32_t context);
uint32_t conversion_block_of_site(const struct conversion *conversion, uint32_t site);
struct code_address conversion_locate(struct conversion *conversion, uint32_t object,
                                      uint64_t address);
struct payer conversion_payer(struct conversion *conversion, uint32_t context, uint32_t object,
                              uint64_t address);

/* Functions of the profile: without and with the suffix of a context, by an address in it,
 * and by a name alone. */
uint32_t conversion_function(struct conversion *conversion, uint32_t function);
uint32_t conversion_context_function(struct conversion *conversion, uint32_t context);
uint32_t conversion_function_at(struct conversion *conversion, struct code_address at);
uint32_t conversion_special_function(struct profile *profile, const char *name);

/* As naming_prepare_function, for one of the session's. */
void conversion_prepare_function(struct conversion *conversion, uint32_t function);

/* Generated code is entered by jumps as well as calls, and may be named only when the run ends, so
 * it goes by address. Returns the function at an address outside all objects as of a time, if it is
 * named and is not that of the session's `function`; else PROFILE_NONE. */
uint32_t conversion_other_generated(struct conversion *conversion, uint32_t function,
                                    uint64_t address, uint64_t time);

/* The row of the call by which the profile's `caller` has passed into such a function. The jumps
 * were not known for calls when they ran, so the callee's returns are counted in their place. */
uint32_t conversion_passage(struct conversion *conversion, uint32_t caller, uint32_t callee);

static inline void conversion_add_values(const struct profile *profile, cost_value *sums,
                                         const uint64_t *values)
{
    for (size_t event = 0; event < profile->events.count; event++)
        sums[event] = (cost_value)((uint64_t)sums[event] + values[event]);
}

/* Adds a row for each instruction that ran, grouped by function and ascending in address. With
 * `merge`, rows go through profile_cost_row, so that several passes share them. */
void conversion_add_costs(struct conversion *conversion, const struct counts *counts, bool merge);

/* As in Callgrind, calls that have no cost yet are not written, but wait for a pass in which they
 * have: they are all that is left in `counts`. */
void conversion_add_calls(struct conversion *conversion, struct counts *counts);

/* Counts only the jumps taken. conversion_finish_jumps adds how often each was reached. */
void conversion_add_jumps(struct conversion *conversion, const struct counts *counts);
void conversion_finish_jumps(struct profile *profile);

/* The time says which generated code is meant. */
struct profile_place conversion_place(struct conversion *conversion, struct code_address at,
                                      uint64_t time);

#endif
