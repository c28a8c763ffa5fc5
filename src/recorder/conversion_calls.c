/* Rows for calls and jumps. */
#include "recorder/conversion.h"

#include <sys/param.h>

/* Calls and jumps have no time of their own, so generated code is as of a function's. */
static struct profile_place place_of(struct conversion *conversion, struct code_address at,
                                     uint32_t function)
{
    const struct recording_function *functions = conversion->session->shared->functions;
    return conversion_place(conversion, at,
                            function < conversion->limit.functions ? functions[function].time : 0);
}

/* The profile's function that made the call from generated code, if not the context's own. */
static uint32_t other_caller(struct conversion *conversion, const struct recording_arc *arc)
{
    if (arc->object || arc->caller >= conversion->limit.functions)
        return PROFILE_NONE;
    return conversion_other_generated(conversion, arc->caller, arc->address,
                                      conversion->session->shared->functions[arc->caller].time);
}

static struct profile_call call_of(struct conversion *conversion,
                                   const struct counted_call *counted)
{
    struct recording_arc arc = conversion->session->shared->arcs[counted->arc];
    struct payer payer = conversion_payer(conversion, counted->caller, arc.object, arc.address);
    uint32_t function = conversion_context(conversion, counted->callee).function;
    struct recording_function callee =
        conversion->session->shared
            ->functions[function < conversion->limit.functions ? function : 0];
    /* An indirect call's arc stands for all targets within the function. */
    struct code_address target = conversion_locate(
        conversion, callee.object, shared_flag(&arc.is_indirect) ? callee.address : arc.target);
    return (struct profile_call){
        .place = place_of(conversion, payer.at, arc.caller),
        .inlined = naming_inlined(conversion->naming, payer.at.object, payer.at.address),
        .target = callee.object ? naming_entry(conversion->naming, target.object, target.address)
                                : place_of(conversion, target, function),
        .caller = conversion_context_function(conversion, payer.context),
        .callee = conversion_context_function(conversion, counted->callee),
    };
}

static void add_call(struct conversion *conversion, const struct counted_call *counted,
                     const uint64_t *inclusive)
{
    struct profile *profile = conversion->profile;
    struct profile_call call = call_of(conversion, counted);
    uint32_t other = other_caller(conversion, &conversion->session->shared->arcs[counted->arc]);
    if (other != PROFILE_NONE) {
        uint32_t passage = conversion_passage(conversion, call.caller, other);
        conversion_add_values(profile, profile_call_values(profile, passage), inclusive);
        call.caller = other;
    }
    profile->tail_loops_flattened |= counted->is_into_member;
    uint32_t row = profile_call_row(profile, &call);
    profile->calls.items[row].count += counted->count;
    conversion_add_values(profile, profile_call_values(profile, row), inclusive);
}

static uint64_t functions_of(const struct profile_call *call)
{
    return (uint64_t)call->caller << 32 | call->callee;
}

/* Callgrind counts calls while collection is off too, and shows them where the same call has cost
 * from another time. Addresses are compared first, to spare naming what was never collected. */
static void add_costless_calls(struct conversion *conversion, counted_calls *waiting)
{
    struct profile *profile = conversion->profile;
    struct map addresses = {0}, rows = {0};
    for (uint32_t row = 0; waiting->count && row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        *map_slot(&addresses, call->place.address, 0) = row;
        *map_slot(&rows, call->place.address, functions_of(call)) = row;
    }
    size_t kept = 0;
    for (size_t i = 0; i < waiting->count; i++) {
        struct recording_arc arc = conversion->session->shared->arcs[waiting->items[i].arc];
        uint64_t address =
            conversion_payer(conversion, waiting->items[i].caller, arc.object, arc.address)
                .at.address;
        uint32_t row = map_get(&addresses, address, 0);
        if (row != MAP_ABSENT) {
            struct profile_call call = call_of(conversion, &waiting->items[i]);
            row = map_get(&rows, address, functions_of(&call));
        }
        if (row == MAP_ABSENT)
            waiting->items[kept++] = waiting->items[i];
        else
            profile->calls.items[row].count += waiting->items[i].count;
    }
    waiting->count = kept;
    map_free(&addresses);
    map_free(&rows);
}

void conversion_add_calls(struct conversion *conversion, struct counts *counts)
{
    const struct recording_settings *settings = &conversion->session->settings;
    counts_finish_calls(counts, conversion->session);
    counted_calls waiting = {0};
    for (size_t i = 0; i < counts->calls.count; i++) {
        const struct counted_call *call = &counts->calls.items[i];
        const uint64_t *inclusive = counts->inclusive.items + i * settings->event_count;
        uint64_t any_cost = 0;
        for (size_t event = 0; event < settings->event_count; event++)
            any_cost |= inclusive[event];
        struct recording_context callee = conversion_context(conversion, call->callee);
        if (!call->caller || !call->callee || callee.host)
            continue;
        /* A call that has only begun waits for its cost, but a member's may go to other calls. */
        if (any_cost || (call->is_into_member && shared_flag(&callee.collecting)))
            add_call(conversion, call, inclusive);
        else if (call->count && (settings->like_valgrind || shared_flag(&callee.collecting)))
            VECTOR_PUSH(&waiting, *call);
    }
    if (settings->like_valgrind)
        add_costless_calls(conversion, &waiting);
    counts_replace_calls(counts, conversion->session, &waiting);
    VECTOR_FREE(&waiting);
}

static void add_jump(struct conversion *conversion, uint32_t context,
                     const struct recording_exit *exit, uint64_t taken)
{
    const struct recording_session *shared = conversion->session->shared;
    struct recording_block block = shared->blocks[exit->block];
    if ((uint64_t)block.first_length + exit->instructions > conversion->limit.lengths)
        return;
    uint64_t address = block.address;
    for (size_t i = 0; i + 1 < exit->instructions; i++)
        address += shared->lengths[block.first_length + i];
    struct profile_jump jump = {
        .place = place_of(conversion, conversion_locate(conversion, block.object, address),
                          block.function),
        .target = place_of(conversion, conversion_locate(conversion, block.object, exit->target),
                           block.function),
        .function = conversion_context_function(conversion, context),
        .conditional = exit->kind == EXIT_BRANCH,
    };
    jump.target_function = jump.function;
    uint32_t row = profile_jump_row(conversion->profile, &jump);
    conversion->profile->jumps.items[row].taken += taken;
}

void conversion_add_jumps(struct conversion *conversion, const struct counts *counts)
{
    for (uint32_t context = 1; context < counts->contexts.count; context++) {
        if (conversion_context(conversion, context).host)
            continue;
        struct counted_exits taken =
            counts_of_context(counts, conversion->session, context, &conversion->exit_counts);
        for (size_t at = 1; at < taken.count; at++) {
            if (!taken.counts[at])
                continue;
            struct recording_exit exit = conversion->session->shared->exits[taken.exits[at].index];
            if (exit.block < conversion->limit.blocks && exit.instructions && !exit.arc &&
                !exit.hides_jump && (exit.kind == EXIT_JUMP || exit.kind == EXIT_BRANCH))
                add_jump(conversion, context, &exit, taken.counts[at]);
        }
    }
}

void conversion_finish_jumps(struct profile *profile)
{
    struct map branches = {0};
    for (uint32_t i = 0; i < profile->jumps.count; i++) {
        struct profile_jump *jump = &profile->jumps.items[i];
        jump->executed = jump->taken;
        if (jump->conditional)
            *map_slot(&branches, jump->place.address, jump->function) = i;
    }
    for (size_t row = 0; branches.count && row < profile->costs.count; row++) {
        const struct profile_cost *cost = &profile->costs.items[row];
        uint32_t branch = map_get(&branches, cost->place.address, cost->function);
        if (branch == MAP_ABSENT)
            continue;
        struct profile_jump *jump = &profile->jumps.items[branch];
        jump->executed = MAX(jump->taken, (uint64_t)profile_cost_values(profile, row)[0]);
    }
    map_free(&branches);
}
