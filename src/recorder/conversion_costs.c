/* Expands the counts of exits and sites into a row for each instruction.
 *
 * One function is done at a time, with its blocks sorted by address. Those that overlap are then
 * neighbours, and are summed in a small window of instructions, which is named and emptied when the
 * next block lies beyond. */
#include "base/memory.h"
#include "recorder/conversion.h"
#include "recorder/site_events.h"
#include "symbols/address_table.h"

#include <malloc.h>
#include <string.h>
#include <sys/param.h>

enum {
    BLOCK_INSTRUCTIONS = UINT8_MAX + 1,
    EXITS_WORTH_TRIMMING = 1 << 18
};

struct counted_context {
    uint64_t function, context;
};

struct counted_block {
    uint64_t sort_key; /* first, where ADDRESS_TABLE_SORT looks for it */
    uint64_t address;
    uint32_t function, object;
    uint32_t context;
    uint32_t passed_from; /* see conversion_passage; or PROFILE_NONE */
    uint32_t block : 31, hosted : 1;
    uint32_t first_exit;
};

/* The session's exits are larger, and many were never taken. */
struct counted_exit {
    uint64_t count;
    uint32_t next : 31, is_rounds : 1; /* the next of the same block, or 0 */
    uint16_t sites;
    uint8_t instructions, stub_instructions;
};

struct expansion {
    struct conversion *conversion;
    const struct counts *counts;
    const struct recording_settings *settings;
    bool merge;
    size_t columns;                    /* the last takes the events that are not collected */
    VECTOR(struct counted_exit) exits; /* from index 1 */
    VECTOR(struct counted_block) blocks;
    uint32_t *places; /* for each of the session's blocks, its latest index in `blocks` */
    VECTOR(uint64_t) site_runs;
    uint64_t stubs[EVENT_LIMIT + 1];      /* for Cachegrind, which gives PLT stubs to "???" */
    const struct object_function *symbol; /* of its last row */
    uint32_t function_of_symbol;

    uint32_t function, object, passed_from; /* of the window */
    uint64_t time;
    VECTOR(uint64_t) addresses;
    VECTOR(uint64_t) values;
};

/* Cachegrind goes by address alone. */
static uint32_t function_of(const struct expansion *expansion, uint32_t context)
{
    uint32_t host = conversion_context(expansion->conversion, context).host;
    return expansion->settings->cachegrind
               ? PROFILE_NONE
               : conversion_context_function(expansion->conversion, host ? host : context);
}

static void describe_block(struct expansion *expansion, uint32_t context, uint32_t index)
{
    struct conversion *conversion = expansion->conversion;
    struct recording_block block = conversion->session->shared->blocks[index];
    struct payer payer = conversion_payer(conversion, context, block.object, block.address);
    struct counted_block counted = {
        .sort_key = payer.at.address,
        .address = payer.at.address,
        .function = function_of(expansion, context),
        .object = payer.at.object,
        .context = context,
        .passed_from = PROFILE_NONE,
        .block = index,
        .hosted = payer.hosted,
    };
    uint32_t other =
        block.object || payer.hosted
            ? PROFILE_NONE
            : conversion_other_generated(conversion, block.function, block.address, block.time);
    if (other != PROFILE_NONE) {
        counted.passed_from = counted.function;
        counted.function = other;
    }
    VECTOR_PUSH(&expansion->blocks, counted);
}

/* An implied exit is simulated as it is taken, but may be counted only in the next part. */
static bool has_bookings(const struct expansion *expansion, uint32_t context,
                         const struct recording_exit *exit)
{
    uint32_t first = expansion->conversion->session->shared->blocks[exit->block].first_site;
    for (uint32_t site = 0; site < exit->sites; site++)
        if (counts_of_site(expansion->counts, context, first + site))
            return true;
    return false;
}

static void find_context_blocks(struct expansion *expansion, uint32_t context)
{
    struct conversion *conversion = expansion->conversion;
    struct counted_exits taken = counts_of_context(expansion->counts, conversion->session, context,
                                                   &conversion->exit_counts);
    for (size_t at = 1; at < taken.count; at++) {
        if (!taken.counts[at] &&
            !(expansion->settings->site_counters && taken.exits[at].is_implied))
            continue;
        struct recording_exit exit = conversion->session->shared->exits[taken.exits[at].index];
        if (!exit.block || exit.block >= conversion->limit.blocks)
            continue;
        if (!taken.counts[at] && !has_bookings(expansion, context, &exit))
            continue;
        uint32_t *place = &expansion->places[exit.block];
        if (*place >= expansion->blocks.count ||
            expansion->blocks.items[*place].block != exit.block ||
            expansion->blocks.items[*place].context != context) {
            *place = (uint32_t)expansion->blocks.count;
            describe_block(expansion, context, exit.block);
        }
        struct counted_block *block = &expansion->blocks.items[*place];
        VECTOR_PUSH(&expansion->exits,
                    (struct counted_exit){taken.counts[at], block->first_exit,
                                          exit.kind == EXIT_ROUNDS, exit.sites, exit.instructions,
                                          exit.stub_instructions});
        block->first_exit = (uint32_t)expansion->exits.count - 1;
        if (exit.kind == EXIT_RETURN && block->passed_from != PROFILE_NONE) {
            uint32_t passage = conversion_passage(conversion, block->passed_from, block->function);
            conversion->profile->calls.items[passage].count += taken.counts[at];
        }
    }
}

/* The use of a line is booked when it is evicted. Its loader may not have run since the last dump.
 */
static void find_idle_blocks(struct expansion *expansion)
{
    struct map found = {0};
    for (size_t i = 0; i < expansion->blocks.count; i++)
        *map_slot(&found, expansion->blocks.items[i].context, expansion->blocks.items[i].block) = 0;
    for (size_t i = 0; i < expansion->counts->sites.count; i++) {
        struct counted_site site = expansion->counts->sites.items[i];
        uint32_t block = conversion_block_of_site(expansion->conversion, site.site);
        uint32_t *mark = map_slot(&found, site.context, block);
        if (*mark == MAP_ABSENT)
            describe_block(expansion, site.context, block);
        *mark = 0;
    }
    map_free(&found);
}

/* Cachegrind's rule: the symbol around the address, whoever called. */
static uint32_t function_by_address(struct expansion *expansion, uint64_t address)
{
    struct conversion *conversion = expansion->conversion;
    const struct object *opened = naming_object(conversion->naming, expansion->object);
    const struct object_function *symbol = opened ? object_function_at(opened, address) : NULL;
    if (symbol != expansion->symbol || expansion->function_of_symbol == PROFILE_NONE)
        expansion->function_of_symbol =
            symbol ? conversion_function_at(conversion,
                                            (struct code_address){address, expansion->object})
                   : conversion_special_function(conversion->profile, "???");
    expansion->symbol = symbol;
    return expansion->function_of_symbol;
}

static void add_row(struct expansion *expansion, struct profile_cost cost, const uint64_t *values)
{
    struct conversion *conversion = expansion->conversion;
    struct profile *profile = conversion->profile;
    if (cost.function == PROFILE_NONE)
        cost.function = function_by_address(expansion, cost.place.address);
    if (expansion->merge) {
        conversion_add_values(
            profile, profile_cost_values(profile, profile_cost_row(profile, &cost)), values);
    } else {
        profile->costs.items[profile->costs.count++] = cost;
        cost_value *row = profile->cost_values.items + profile->cost_values.count;
        profile->cost_values.count += expansion->columns - 1;
        for (size_t event = 0; event + 1 < expansion->columns; event++)
            row[event] = (cost_value)values[event];
    }
    if (expansion->passed_from == PROFILE_NONE)
        return;
    uint32_t passage = conversion_passage(conversion, expansion->passed_from, cost.function);
    /* It may have been left only by jumps, and the format needs a count. */
    profile->calls.items[passage].count = MAX(profile->calls.items[passage].count, 1);
    conversion_add_values(profile, profile_call_values(profile, passage), values);
}

static void empty_window(struct expansion *expansion)
{
    struct conversion *conversion = expansion->conversion;
    const struct object *object = naming_object(conversion->naming, expansion->object);
    bool may_have_lines = !object || object_info(object)->has_debug_info;
    VECTOR_RESERVE(&conversion->profile->costs, expansion->addresses.count);
    VECTOR_RESERVE(&conversion->profile->cost_values, expansion->values.count);
    for (size_t row = 0; row < expansion->addresses.count; row++) {
        const uint64_t *values = expansion->values.items + row * expansion->columns;
        uint64_t any = values[0];
        for (size_t event = 1; !any && event + 1 < expansion->columns; event++)
            any = values[event];
        if (!any)
            continue;
        struct code_address at = {expansion->addresses.items[row], expansion->object};
        struct profile_cost cost = {
            {.address = at.address}, .function = expansion->function, .inlined = PROFILE_NONE};
        if (may_have_lines) {
            cost.place = conversion_place(conversion, at, expansion->time);
            cost.inlined = naming_inlined(conversion->naming, at.object, at.address);
        }
        add_row(expansion, cost, values);
    }
    expansion->addresses.count = expansion->values.count = 0;
}

/* Finds or inserts an address in the window, at `row` or after it. Zeros lie past its end. */
static size_t window_row(struct expansion *expansion, size_t row, uint64_t address)
{
    size_t count = expansion->addresses.count, columns = expansion->columns;
    while (row < count && expansion->addresses.items[row] < address)
        row++;
    if (row < count && expansion->addresses.items[row] == address)
        return row;
    uint64_t *slot = expansion->addresses.items + row;
    uint64_t *values = expansion->values.items + row * columns;
    if (row < count) {
        memmove(slot + 1, slot, (count - row) * sizeof *slot);
        memmove(values + columns, values, (count - row) * columns * sizeof *values);
        memset(values, 0, columns * sizeof *values);
    }
    *slot = address;
    expansion->addresses.count++;
    expansion->values.count += columns;
    return row;
}

/* Of an instruction that has run a stub, in a block of so many bytes. */
static bool is_of_stub(struct recording_site site, uint64_t bytes)
{
    return site.kind == SITE_FETCH ? (uint64_t)site.offset >= bytes : site.kind != SITE_WRITE;
}

/* `rows` is the place in the window of each of the block's instructions. `bytes` is the block's
 * length if it ends in a stub that is booked apart, and else 0. */
static void book_sites(struct expansion *expansion, const struct counted_block *counted,
                       const struct recording_block *block, const size_t *rows, uint64_t bytes)
{
    const struct recording_session *shared = expansion->conversion->session->shared;
    if ((uint64_t)block->first_site + block->site_count > expansion->conversion->limit.sites)
        return;
    VECTOR_RESERVE(&expansion->site_runs, block->site_count + 1U);
    uint64_t *ending = expansion->site_runs.items;
    memset(ending, 0, (block->site_count + 1U) * sizeof *ending);
    for (uint32_t link = counted->first_exit; link; link = expansion->exits.items[link].next) {
        struct counted_exit exit = expansion->exits.items[link];
        ending[MIN(exit.sites, block->site_count)] += exit.count;
    }
    uint64_t runs = 0;
    for (size_t i = block->site_count; i-- > 0;) {
        size_t index = block->first_site + i;
        struct recording_site site = shared->sites[index];
        runs += ending[i + 1];
        if (site.instruction >= block->instruction_count)
            continue;
        uint64_t *row = expansion->values.items + rows[site.instruction] * expansion->columns;
        if (bytes && site.instruction + 1 == block->instruction_count && is_of_stub(site, bytes))
            row = expansion->stubs;
        const uint64_t *counters =
            counts_of_site(expansion->counts, counted->context, (uint32_t)index);
        site_events_add_runs(expansion->settings, site.kind, runs, row);
        if (counters)
            site_events_add_counters(expansion->settings, site.kind, counters, row);
    }
}

static void expand_block(struct expansion *expansion, const struct counted_block *counted)
{
    const struct recording_session *shared = expansion->conversion->session->shared;
    struct recording_block block = shared->blocks[counted->block];
    size_t count = block.instruction_count;
    if (block.first_length + count > expansion->conversion->limit.lengths)
        return;

    /* By instruction: how often a run of the block ended there, and its further Ir. */
    struct {
        uint64_t ends, further;
    } at[BLOCK_INSTRUCTIONS];
    size_t reached = 0;
    uint64_t runs = 0, stubs_before = expansion->stubs[0];
    for (uint32_t link = counted->first_exit; link; link = expansion->exits.items[link].next) {
        struct counted_exit exit = expansion->exits.items[link];
        uint64_t taken = exit.count;
        size_t last = exit.instructions - (size_t)1;
        if (last >= count)
            continue;
        for (; reached <= last; reached++)
            at[reached].ends = at[reached].further = 0;
        if (exit.is_rounds) {
            at[last].further += taken;
        } else {
            *(expansion->settings->cachegrind ? expansion->stubs : &at[last].further) +=
                taken * exit.stub_instructions;
            at[last].ends += taken;
            runs += taken;
        }
    }
    /* A faulting instruction did not run, but its sites may have counts. */
    for (; expansion->settings->site_counters && reached < count; reached++)
        at[reached].ends = at[reached].further = 0;

    VECTOR_RESERVE(&expansion->addresses, reached + 1);
    VECTOR_RESERVE(&expansion->values, reached * expansion->columns + 1);
    memset(expansion->values.items + expansion->values.count, 0,
           reached * expansion->columns * sizeof(uint64_t));
    size_t rows[BLOCK_INSTRUCTIONS];
    size_t row = expansion->addresses.count;
    uint64_t address = counted->address;
    while (row > 0 && expansion->addresses.items[row - 1] >= address)
        row--;
    for (size_t i = 0; i < reached; i++) {
        rows[i] = row = window_row(expansion, row, address);
        expansion->values.items[row * expansion->columns] += runs + at[i].further;
        runs -= at[i].ends;
        if (!counted->hosted)
            address += shared->lengths[block.first_length + i];
    }
    if (expansion->settings->site_counters)
        book_sites(expansion, counted, &block, rows,
                   expansion->stubs[0] != stubs_before ? address - counted->address : 0);
}

static void expand_blocks(struct expansion *expansion)
{
    ADDRESS_TABLE_SORT(&expansion->blocks);
    for (size_t i = 0; i < expansion->blocks.count; i++) {
        struct counted_block *block = &expansion->blocks.items[i];
        block->sort_key = (uint64_t)block->function << 32 | block->object;
    }
    ADDRESS_TABLE_SORT(&expansion->blocks);
    for (size_t i = 0; i < expansion->blocks.count; i++) {
        const struct counted_block *block = &expansion->blocks.items[i];
        size_t rows = expansion->addresses.count;
        if (block->function != expansion->function || block->object != expansion->object ||
            block->passed_from != expansion->passed_from ||
            (rows && expansion->addresses.items[rows - 1] < block->address))
            empty_window(expansion);
        expansion->function = block->function;
        expansion->object = block->object;
        expansion->passed_from = block->passed_from;
        expansion->time = expansion->conversion->session->shared->blocks[block->block].time;
        expand_block(expansion, block);
    }
    empty_window(expansion);
    expansion->blocks.count = 0;
    expansion->exits.count = 1;
}

void conversion_add_costs(struct conversion *conversion, const struct counts *counts, bool merge)
{
    const struct recording_settings *settings = &conversion->session->settings;
    struct expansion expansion = {
        .conversion = conversion,
        .counts = counts,
        .settings = settings,
        .merge = merge,
        .function_of_symbol = PROFILE_NONE,
        .columns = settings->event_count + 1U,
        .places = memory_zeroed(conversion->limit.blocks, sizeof(uint32_t)),
    };
    VECTOR_PUSH(&expansion.exits, (struct counted_exit){0});
    VECTOR(struct counted_context) contexts = {0};
    for (uint32_t context = 1; context < counts->contexts.count; context++)
        if (counts->contexts.items[context].count)
            VECTOR_PUSH(&contexts,
                        (struct counted_context){function_of(&expansion, context), context});
    ADDRESS_TABLE_SORT(&contexts);
    /* The rows are about to make this process's peak. */
    if (conversion->limit.exits >= EXITS_WORTH_TRIMMING) {
        session_unmap_pages(conversion->session->shared->arcs,
                            conversion->limit.arcs * sizeof(struct recording_arc));
        malloc_trim(0);
    }
    if (!merge && !settings->separate_threads) {
        VECTOR_RESERVE(&conversion->profile->costs, conversion->limit.lengths);
        VECTOR_RESERVE(&conversion->profile->cost_values,
                       (size_t)conversion->limit.lengths * settings->event_count);
    }
    for (size_t i = 0; i < contexts.count; i++) {
        /* Idle blocks are found for all functions at once. */
        if (i && contexts.items[i].function != contexts.items[i - 1].function &&
            !settings->cache_use)
            expand_blocks(&expansion);
        find_context_blocks(&expansion, (uint32_t)contexts.items[i].context);
    }
    if (settings->cache_use)
        find_idle_blocks(&expansion);
    expand_blocks(&expansion);
    if (expansion.stubs[0]) {
        VECTOR_PUSH(&expansion.addresses, 0);
        VECTOR_RESERVE(&expansion.values, expansion.columns);
        memcpy(expansion.values.items, expansion.stubs, expansion.columns * sizeof(uint64_t));
        expansion.values.count = expansion.columns;
        expansion.object = 0;
        empty_window(&expansion);
    }
    VECTOR_FREE(&contexts);
    VECTOR_FREE(&expansion.exits);
    VECTOR_FREE(&expansion.blocks);
    VECTOR_FREE(&expansion.site_runs);
    VECTOR_FREE(&expansion.addresses);
    VECTOR_FREE(&expansion.values);
    free(expansion.places);
}
