#include "recorder/memory/data_rows.h"

#include "base/memory.h"
#include "recorder/memory/datum_namer.h"
#include "recorder/memory/field_choice.h"
#include "recorder/site_events.h"

#include <sys/param.h>

enum {
    TYPED_BLOCKS = 200, /* each takes a search through debug information */
    MISS_WEIGHT = 16
};

struct found_datum {
    uint32_t datum, entry;
    uint64_t weight;
    struct recording_use heaviest;
    uint64_t widest_stride;
    struct data_type type;
};

struct site_total {
    uint64_t count, misses[2];
};

struct converter {
    struct site_total *unbooked; /* by site; NULL if the totals are not at hand */
    struct datum_namer namer;
    struct map index;
    VECTOR(struct found_datum) data;
    /* By site and datum, so that its misses and all of its accesses have one row. */
    struct map choice_index;
    VECTOR(struct field_choice) choices;
};

static uint64_t weight_of(const struct recording_use *use)
{
    return use->count + MISS_WEIGHT * (use->misses[0] + use->misses[1]);
}

static struct found_datum *find_datum(struct converter *converter, uint32_t datum)
{
    uint32_t *slot = map_slot(&converter->index, datum, 0);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)converter->data.count;
        VECTOR_PUSH(&converter->data, (struct found_datum){.datum = datum});
    }
    return &converter->data.items[*slot];
}

static const struct recording_block *block_of(const struct conversion *conversion, uint32_t site)
{
    return &conversion->session->shared->blocks[conversion_block_of_site(conversion, site)];
}

static struct code_address locate_site(struct conversion *conversion,
                                       const struct recording_block *block, uint32_t site)
{
    const struct recording_session *shared = conversion->session->shared;
    uint64_t address = block->address;
    for (unsigned i = 0; i < shared->sites[site].instruction; i++)
        address += shared->lengths[(block->first_length + i) % RECORDING_LENGTH_LIMIT];
    return conversion_locate(conversion, block->object, address);
}

static int compare_weights(const void *left, const void *right)
{
    const struct found_datum *a = *(struct found_datum *const *)left;
    const struct found_datum *b = *(struct found_datum *const *)right;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight)
                                  : (a > b) - (a < b);
}

static void name_data(struct converter *converter)
{
    struct conversion *conversion = converter->namer.conversion;
    struct found_datum **order = memory_zeroed(converter->data.count, sizeof(struct found_datum *));
    for (size_t i = 0; i < converter->data.count; i++)
        order[i] = &converter->data.items[i];
    qsort((void *)order, converter->data.count, sizeof(struct found_datum *), compare_weights);
    for (size_t i = 0, typed = 0; i < converter->data.count; i++) {
        struct found_datum *found = order[i];
        if ((found->datum & ~DATUM_INDEX_MASK) != DATUM_OF_ORIGIN || typed++ < TYPED_BLOCKS) {
            uint32_t site = found->heaviest.site;
            struct code_address at = locate_site(conversion, block_of(conversion, site), site);
            struct offset_set offsets = found->heaviest.offsets;
            struct block_evidence evidence = {
                .user = {naming_object(conversion->naming, at.object), at.address},
                .user_stride = offsets.period,
                .user_run_bytes =
                    offsets.period == 1 ? offsets.most - offsets.least : offsets.width,
                .widest_stride = found->widest_stride};
            datum_namer_find_type(&converter->namer, found->datum, evidence, &found->type);
        }
        found->entry = datum_namer_add(&converter->namer, found->datum, &found->type);
    }
    free((void *)order);
}

/* The totals of a thread that has ended may have become rows already. */
static struct site_total *find_totals(struct conversion *conversion, const struct counts *counts)
{
    const struct recording_session *shared = conversion->session->shared;
    uint32_t limit = conversion->limit.sites;
    struct site_total *totals = NULL;
    for (uint32_t context = 1; context < counts->contexts.count; context++) {
        struct counted_exits taken =
            counts_of_context(counts, conversion->session, context, &conversion->exit_counts);
        for (size_t at = 1; at < taken.count; at++) {
            struct recording_exit exit = shared->exits[taken.exits[at].index];
            if (!taken.counts[at] || exit.block >= conversion->limit.blocks)
                continue;
            totals = totals ? totals : memory_zeroed(limit + 1, sizeof *totals);
            uint32_t first = shared->blocks[exit.block].first_site;
            for (uint32_t site = first; site < limit && site - first < exit.sites; site++)
                totals[site].count += taken.counts[at];
        }
    }
    for (size_t i = 0; totals && i < counts->sites.count; i++) {
        uint32_t site = MIN(counts->sites.items[i].site, limit);
        const uint64_t *counters = &counts->site_counters.items[i * counts->site_counter_count];
        uint8_t kind = shared->sites[site].kind;
        if (site && (kind == SITE_READ_DISABLED || kind == SITE_WRITE_DISABLED))
            totals[site - 1].count -= counters[0];
        totals[site].misses[0] += counters[0];
        totals[site].misses[1] += counters[1];
    }
    return totals;
}

static uint64_t take(uint64_t *left, uint64_t wanted)
{
    wanted = MIN(wanted, *left);
    *left -= wanted;
    return wanted;
}

/* What a use adds to one of its sites. */
static struct site_total share_of(struct converter *converter, const struct recording_use *use,
                                  uint32_t site)
{
    if (!converter->unbooked)
        return (struct site_total){use->count, {use->misses[0], use->misses[1]}};
    struct site_total *left = &converter->unbooked[site];
    return (struct site_total){
        take(&left->count, use->count),
        {take(&left->misses[0], use->misses[0]), take(&left->misses[1], use->misses[1])}};
}

static bool has_fields(const struct found_datum *found)
{
    return found->type.fields.count && found->type.bytes;
}

static struct field_choice *choice_of(struct converter *converter, uint32_t site, uint32_t datum)
{
    uint32_t *slot = map_slot(&converter->choice_index, site, datum);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)converter->choices.count;
        VECTOR_PUSH(&converter->choices, (struct field_choice){0});
    }
    return &converter->choices.items[*slot];
}

static uint32_t end_of_sites(const struct conversion *conversion, const struct recording_use *use)
{
    return MIN(recording_use_end(conversion->session->shared, use->exit, use->site),
               conversion->limit.sites);
}

static void choose_fields(struct converter *converter, const struct recording_use *use)
{
    const struct conversion *conversion = converter->namer.conversion;
    const struct recording_session *shared = conversion->session->shared;
    const struct found_datum *found = find_datum(converter, use->datum);
    uint32_t end = has_fields(found) && use->count ? end_of_sites(conversion, use) : 0;
    for (uint32_t index = use->site; index < end; index++) {
        if (!recording_use_holds(shared, use->site, index))
            continue;
        struct field_choice *choice = choice_of(converter, index, use->datum);
        struct recording_site site = shared->sites[index];
        int64_t shift = (int64_t)site.offset - shared->sites[use->site].offset;
        field_choice_add(choice, &found->type, use->first_run, shift, site.bytes);
        field_choice_add(choice, &found->type, use->offsets, shift, site.bytes);
    }
}

static void add_use(struct converter *converter, const struct recording_use *use)
{
    struct conversion *conversion = converter->namer.conversion;
    struct profile *profile = conversion->profile;
    const struct recording_settings *settings = &conversion->session->settings;
    const struct recording_session *shared = conversion->session->shared;
    const struct found_datum *found = find_datum(converter, use->datum);
    const struct recording_block *block = block_of(conversion, use->site);
    for (uint32_t index = use->site, end = end_of_sites(conversion, use); index < end; index++) {
        if (!recording_use_holds(shared, use->site, index))
            continue;
        struct recording_site site = shared->sites[index];
        struct code_address at = locate_site(conversion, block, index);
        struct profile_access access = {
            .at = {.place = naming_place(conversion->naming, at.object, at.address),
                   .inlined = naming_inlined(conversion->naming, at.object, at.address),
                   .function = conversion_function(conversion, block->function)},
            .datum = has_fields(found) ? field_choice_name(choice_of(converter, index, use->datum),
                                                           &found->type, profile, found->entry)
                                       : found->entry};
        uint64_t row[EVENT_LIMIT + 1] = {0};
        struct site_total share = share_of(converter, use, index);
        uint64_t counters[SITE_MOST_COUNTERS] = {share.misses[0], share.misses[1]};
        site_events_add_runs(settings, site.kind, share.count, row);
        site_events_add_counters(settings, site.kind, counters, row);
        cost_value *sums = profile_access_values(profile, profile_access_row(profile, &access));
        for (size_t event = 0; event < settings->event_count; event++)
            sums[event] = (cost_value)((uint64_t)sums[event] + row[event]);
    }
}

static void add_unbooked(struct converter *converter)
{
    const struct conversion *conversion = converter->namer.conversion;
    struct recording_use use = {.datum = DATUM_OF_PLACE | PLACE_UNKNOWN};
    for (; converter->unbooked && use.site < conversion->limit.sites; use.site++) {
        struct site_total left = converter->unbooked[use.site];
        if (!(left.count | left.misses[0] | left.misses[1]) ||
            !recording_use_holds(conversion->session->shared, use.site, use.site))
            continue;
        struct found_datum *found = find_datum(converter, use.datum);
        found->entry = datum_namer_add(&converter->namer, use.datum, &found->type);
        use.count = use.misses[0] = use.misses[1] = UINT64_MAX;
        add_use(converter, &use);
    }
}

/* A copy whose indices can be trusted. */
static struct recording_use read_use(const struct conversion *conversion, uint32_t index)
{
    struct recording_use use = recording_memory_of(conversion->session->shared)->uses[index];
    use.site %= RECORDING_SITE_LIMIT;
    use.exit %= RECORDING_EXIT_LIMIT;
    return use;
}

void data_rows_add(struct conversion *conversion, const struct counts *counts, const uint32_t *uses,
                   size_t count)
{
    struct converter converter = {find_totals(conversion, counts), .namer.conversion = conversion};
    for (size_t i = 0; i < count; i++) {
        struct recording_use use = read_use(conversion, uses[i]);
        struct found_datum *found = find_datum(&converter, use.datum);
        found->weight += weight_of(&use);
        if (use.count > found->heaviest.count)
            found->heaviest = use;
        found->widest_stride = MAX(found->widest_stride, use.offsets.period);
    }
    name_data(&converter);
    for (size_t i = 0; i < count; i++) {
        struct recording_use use = read_use(conversion, uses[i]);
        choose_fields(&converter, &use);
    }
    for (size_t i = 0; i < count; i++) {
        struct recording_use use = read_use(conversion, uses[i]);
        add_use(&converter, &use);
    }
    add_unbooked(&converter);
    free(converter.unbooked);
    for (size_t i = 0; i < converter.data.count; i++)
        data_type_free(&converter.data.items[i].type);
    VECTOR_FREE(&converter.data);
    map_free(&converter.index);
    VECTOR_FREE(&converter.choices);
    map_free(&converter.choice_index);
    datum_namer_free(&converter.namer);
}
