#include "recorder/spots.h"

#include "profile/select.h"
#include "recorder/row.h"

enum {
    NO_SHARES = 1 /* the empty list, which comes first */
};

void spots_make_room(struct spots *spots, const struct conversion *conversion)
{
    VECTOR_LENGTHEN(&spots->of_arcs, conversion->limit.arcs);
    VECTOR_LENGTHEN(&spots->of_sites, conversion->limit.sites);
    VECTOR_LENGTHEN(&spots->functions, conversion->limit.functions);
    spots->scratch.columns = 1 + WORK_KINDS;
}

static const struct object_info *info_of(const struct conversion *conversion, uint32_t object)
{
    const struct code_map *code = conversion->code;
    return object && object < code->objects.count
               ? object_info(code->objects.items[object].file->object)
               : NULL;
}

bool spots_have_parts(struct spots *spots, const struct conversion *conversion, uint32_t function)
{
    if (function >= spots->functions.count)
        return false;
    struct function_spots *known = &spots->functions.items[function];
    if (!known->is_known) {
        const struct object_info *info =
            info_of(conversion, conversion->session->shared->functions[function].object);
        known->has_parts = info
                               ? info->has_debug_info && conversion->session->settings.inlined_paths
                               : conversion->code->jit != NULL;
        /* A compiler's list of its code may yet appear. */
        known->is_known = info;
    }
    return known->has_parts;
}

static uint64_t spot_at(struct spots *spots, struct conversion *conversion, uint32_t object,
                        uint64_t address, uint64_t time)
{
    if (!object && conversion->code->jit) {
        VECTOR_PUSH(&spots->generated, (struct generated_spot){address, time});
        return SPOT_GENERATED | (spots->generated.count - 1);
    }
    struct code_address at = conversion_locate(conversion, object, address);
    uint32_t frame = naming_inlined(conversion->naming, at.object, at.address);
    uint64_t chain = inlined_totals_chain(&spots->inlined, conversion->profile, at.object, frame);
    return chain ? SPOT_INLINED | chain << 32 | frame : 0;
}

/* `symbolize` finds a call's inlined frames by its address. That takes up to twice the paths, which
 * the system's files are seldom worth. */
static uint64_t spot_of_call(struct spots *spots, struct conversion *conversion, uint32_t object,
                             uint64_t address, uint32_t caller)
{
    const struct object_info *info = info_of(conversion, object);
    if (info && !info->has_debug_info) {
        bool awaits_frames =
            conversion->code->options->inlines &&
            !object_is_packaged(conversion->code->objects.items[object].file->path);
        return awaits_frames ? SPOT_SITE | (address & ~SPOT_KIND) : 0;
    }
    uint64_t time = conversion->session->shared->functions[caller % RECORDING_FUNCTION_LIMIT].time;
    return spot_at(spots, conversion, object, address, time);
}

void spots_prepare_arc(struct spots *spots, struct conversion *conversion, uint32_t arc)
{
    struct recording_arc call = conversion->session->shared->arcs[arc];
    if (call.object)
        spot_of_call(spots, conversion, call.object, call.address, call.caller);
}

uint64_t spots_of_arc(struct spots *spots, struct conversion *conversion, uint32_t arc)
{
    uint64_t *known = &spots->of_arcs.items[arc];
    if (!*known) {
        struct recording_arc call = conversion->session->shared->arcs[arc];
        uint64_t spot = spot_of_call(spots, conversion, call.object, call.address, call.caller);
        bool is_lifted =
            spot_chain(spot) &&
            profile_is_cold_part(conversion->profile, conversion_function(conversion, call.callee));
        *known = 1 + (is_lifted ? 0 : spot);
    }
    return *known - 1;
}

/* The spots of a block's first instructions. Its exits mostly ask one after another. */
static const uint64_t *spots_of_block(struct spots *spots, struct conversion *conversion,
                                      uint32_t index, unsigned count)
{
    const struct recording_session *shared = conversion->session->shared;
    const struct recording_block *block = &shared->blocks[index];
    struct block_spots *known = &spots->last_block;
    if (known->block != index) {
        known->block = index;
        known->spots.count = 0;
        known->next_address = block->address;
    }
    for (size_t i = known->spots.count; i < count; i++) {
        VECTOR_PUSH(&known->spots, i && !block->object ? known->spots.items[0]
                                                       : spot_at(spots, conversion, block->object,
                                                                 known->next_address, block->time));
        known->next_address += shared->lengths[(block->first_length + i) % RECORDING_LENGTH_LIMIT];
    }
    return known->spots.items;
}

uint64_t spots_of_site(struct spots *spots, struct conversion *conversion, uint32_t site)
{
    if (site >= spots->of_sites.count)
        return 0;
    uint64_t *known = &spots->of_sites.items[site];
    if (!*known) {
        unsigned instruction = conversion->session->shared->sites[site].instruction;
        uint32_t block = conversion_block_of_site(conversion, site);
        *known = 1 + spots_of_block(spots, conversion, block, instruction + 1)[instruction];
    }
    return *known - 1;
}

/* The work of an exit in its own block. */
static uint32_t list_own(struct spots *spots, struct conversion *conversion, uint32_t index)
{
    size_t start = spots->shares.count;
    struct recording_exit exit = conversion->session->shared->exits[index];
    const uint64_t *each = spots_of_block(spots, conversion, exit.block, exit.instructions);
    for (unsigned first = 0, end = 0; first < exit.instructions; first = end) {
        while (end < exit.instructions && each[end] == each[first])
            end++;
        if (each[first])
            VECTOR_PUSH(&spots->shares,
                        (struct spot_share){each[first],
                                            slots_work(conversion->session, &exit, first, end)});
    }
    if (spots->shares.count == start)
        return NO_SHARES;
    VECTOR_PUSH(&spots->shares, (struct spot_share){0});
    return (uint32_t)start + 1;
}

static void add_shares(struct spot_sums *sums, const struct spot_share *share, uint64_t times)
{
    for (; share->spot; share++) {
        uint64_t *row = spot_sums_row(sums, share->spot);
        row[0] += times * (uint64_t)share->work.instructions;
        slots_sum_runs(row + 1, &share->work, times);
    }
}

/* Lists and clears the scratch. */
static uint32_t list_sums(struct spots *spots)
{
    size_t start = spots->shares.count;
    for (size_t i = 0; i < spots->scratch.spots.count; i++) {
        const uint64_t *row = spot_sums_at(&spots->scratch, i);
        struct spot_share share = {spots->scratch.spots.items[i], {(int16_t)row[0], {0}}};
        for (unsigned kind = 0; kind < WORK_KINDS; kind++)
            share.work.runs[kind] = (int16_t)row[1 + kind];
        if (row_has_any(row, spots->scratch.columns))
            VECTOR_PUSH(&spots->shares, share);
    }
    spot_sums_clear(&spots->scratch);
    if (spots->shares.count == start)
        return NO_SHARES;
    VECTOR_PUSH(&spots->shares, (struct spot_share){0});
    return (uint32_t)start + 1;
}

uint32_t spots_list_net(struct spots *spots, struct conversion *conversion, uint32_t function,
                        uint32_t exit)
{
    const struct function_layout *layout = &conversion->session->layouts.items[function];
    VECTOR_LENGTHEN(&spots->functions.items[function].exits, layout->exits.count);
    VECTOR_LENGTHEN(&spots->shares, NO_SHARES);
    struct exit_shares *known = spots->functions.items[function].exits.items;
    /* An exit follows only older ones, and the two ways cancel from where they meet. */
    for (uint32_t added = exit, taken = layout->exits.items[exit].joins; added != taken;) {
        uint32_t *newer = added > taken ? &added : &taken;
        if (!known[*newer].own)
            known[*newer].own = list_own(spots, conversion, layout->exits.items[*newer].index);
        add_shares(&spots->scratch, &spots->shares.items[known[*newer].own - 1],
                   newer == &added ? 1 : UINT64_MAX);
        *newer = layout->exits.items[*newer].follows;
    }
    return known[exit].net = list_sums(spots);
}

void spots_forget_exits(struct spots *spots)
{
    for (size_t i = 0; i < spots->functions.count; i++)
        VECTOR_FREE(&spots->functions.items[i].exits);
    VECTOR_FREE(&spots->shares);
    VECTOR_FREE(&spots->of_sites);
    VECTOR_FREE(&spots->last_block.spots);
    spots->last_block.block = 0;
}

void spots_free(struct spots *spots)
{
    spots_forget_exits(spots);
    inlined_totals_free(&spots->inlined);
    spot_sums_free(&spots->scratch);
    VECTOR_FREE(&spots->functions);
    VECTOR_FREE(&spots->generated);
    VECTOR_FREE(&spots->of_arcs);
}
