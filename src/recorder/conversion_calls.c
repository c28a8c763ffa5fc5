/* Rows for calls and jumps. */
#include "recorder/conversion.h"

#include <sys/param.h>

static struct profile_place place_of(struct conversion *conversion, struct code_address at)
{
    return naming_place(conversion->naming, at.object, at.address);
}

static struct profile_call call_of(struct conversion *conversion, const struct recording_arc *arc)
{
    struct payer payer = conversion_payer(conversion, arc->caller, arc->object, arc->address);
    uint32_t function = conversion_context(conversion, arc->callee).function;
    uint32_t target_object = function < conversion->counts->limit.functions
                                 ? conversion->session->shared->functions[function].object
                                 : 0;
    return (struct profile_call){
        .place = place_of(conversion, payer.at),
        .inlined = naming_inlined(conversion->naming, payer.at.object, payer.at.address),
        .target = place_of(conversion, conversion_locate(conversion, target_object, arc->target)),
        .caller = conversion_context_function(conversion, payer.context),
        .callee = conversion_context_function(conversion, arc->callee),
    };
}

static void add_call(struct conversion *conversion, const struct recording_arc *arc, uint64_t count,
                     const uint64_t *inclusive)
{
    struct profile *profile = conversion->profile;
    struct profile_call call = call_of(conversion, arc);
    uint32_t row = profile_call_row(profile, &call);
    profile->calls.items[row].count += count;
    cost_value *sums = profile_call_values(profile, row);
    for (size_t event = 0; event < profile->events.count; event++)
        sums[event] = (cost_value)((uint64_t)sums[event] + inclusive[event]);
}

static uint64_t functions_of(const struct profile_call *call)
{
    return (uint64_t)call->caller << 32 | call->callee;
}

/* Callgrind counts calls while collection is off too, and shows them where the same call has cost
 * from another time. Addresses are compared first, to spare naming what was never collected. */
static void add_costless_calls(struct conversion *conversion, waiting_calls *waiting)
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
            conversion_payer(conversion, arc.caller, arc.object, arc.address).at.address;
        uint32_t row = map_get(&addresses, address, 0);
        if (row != MAP_ABSENT) {
            struct profile_call call = call_of(conversion, &arc);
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

void conversion_add_calls(struct conversion *conversion, waiting_calls *waiting)
{
    const struct counts *counts = conversion->counts;
    const struct recording_session *shared = conversion->session->shared;
    bool like_valgrind = conversion->session->settings.like_valgrind;
    size_t words = 1 + (size_t)conversion->session->settings.event_count;
    for (size_t i = 0; i < waiting->count; i++)
        if (waiting->items[i].arc < counts->limit.arcs)
            counts->arcs[waiting->items[i].arc * words] += waiting->items[i].count;
    waiting->count = 0;
    for (uint32_t i = 0; i < counts->limit.exits; i++) {
        uint32_t arc = counts->exits[i] ? shared->exits[i].arc : ARC_SILENT;
        if (arc >= ARC_FIRST && arc < counts->limit.arcs)
            counts->arcs[arc * words] += counts->exits[i];
    }

    for (uint32_t i = ARC_FIRST; i < counts->limit.arcs; i++) {
        const uint64_t *counters = counts->arcs + i * words;
        uint64_t any_cost = 0;
        for (size_t word = 1; word < words; word++)
            any_cost |= counters[word];
        if (!any_cost && !counters[0])
            continue;
        struct recording_arc arc = shared->arcs[i];
        struct recording_context callee = conversion_context(conversion, arc.callee);
        if (!arc.caller || !arc.callee || callee.host)
            continue;
        if (any_cost)
            add_call(conversion, &arc, counters[0], counters + 1);
        else if (like_valgrind || shared_flag(&callee.collecting))
            VECTOR_PUSH(waiting, (struct waiting_call){i, counters[0]});
    }
    if (like_valgrind)
        add_costless_calls(conversion, waiting);
}

static void add_jump(struct conversion *conversion, const struct recording_exit *exit,
                     struct recording_block block, uint64_t taken)
{
    const struct recording_session *shared = conversion->session->shared;
    if (!exit->instructions || conversion_context(conversion, block.context).host ||
        (uint64_t)block.first_length + exit->instructions > conversion->counts->limit.lengths)
        return;
    uint64_t address = block.address;
    for (size_t i = 0; i + 1 < exit->instructions; i++)
        address += shared->lengths[block.first_length + i];
    struct profile_jump jump = {
        .place = place_of(conversion, conversion_locate(conversion, block.object, address)),
        .target = place_of(conversion, conversion_locate(conversion, block.object, exit->target)),
        .function = conversion_context_function(conversion, block.context),
        .conditional = exit->kind == EXIT_BRANCH,
    };
    jump.target_function = jump.function;
    uint32_t row = profile_jump_row(conversion->profile, &jump);
    conversion->profile->jumps.items[row].taken += taken;
}

void conversion_add_jumps(struct conversion *conversion)
{
    const struct counts *counts = conversion->counts;
    const struct recording_session *shared = conversion->session->shared;
    for (uint32_t i = 0; i < counts->limit.exits; i++) {
        if (!counts->exits[i])
            continue;
        struct recording_exit exit = shared->exits[i];
        const struct recording_block *block = counted_block(shared, &counts->limit, &exit);
        if (block && exit.arc == ARC_SILENT && !exit.hides_jump &&
            (exit.kind == EXIT_JUMP || exit.kind == EXIT_BRANCH))
            add_jump(conversion, &exit, *block, counts->exits[i]);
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
