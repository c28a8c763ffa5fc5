#include "recorder/stack_splits.h"

#include "base/memory.h"
#include "recorder/site_events.h"

#include <string.h>
#include <sys/param.h>

/* One count adds `amount` to an event of an inlined frame. */
struct term {
    uint32_t inlined;
    int16_t amount;
    uint8_t column;
};

/* What a counter stands for. Many nodes share each. */
struct meaning {
    uint32_t function;
    uint32_t first_term, end_term;
};

struct stack_splits {
    struct conversion *conversion;
    const struct recording_session *shared;
    const struct recording_counts *limit;
    const struct recording_settings *settings;
    struct map meaning_of_counter;
    VECTOR(struct meaning) meanings;
    VECTOR(struct term) terms;
    uint32_t *block_of_site; /* NULL until it is needed */
};

struct stack_splits *stack_splits_begin(struct conversion *conversion)
{
    struct stack_splits *splits = memory_zeroed(1, sizeof *splits);
    splits->conversion = conversion;
    splits->shared = conversion->session->shared;
    splits->limit = &conversion->counts->limit;
    splits->settings = &conversion->session->settings;
    return splits;
}

void stack_splits_end(struct stack_splits *splits)
{
    map_free(&splits->meaning_of_counter);
    VECTOR_FREE(&splits->meanings);
    VECTOR_FREE(&splits->terms);
    free(splits->block_of_site);
    free(splits);
}

/* A block's instructions, each with its inlined frame. */
struct named_block {
    struct recording_block block;
    uint32_t inlined[UINT8_MAX];
};

/* Starts a meaning. Returns false for a block that is malformed, or has no debug information. */
static bool name_block(struct stack_splits *splits, uint32_t index, struct named_block *named)
{
    struct conversion *conversion = splits->conversion;
    if (index >= splits->limit->blocks)
        return false;
    struct recording_block block = named->block = splits->shared->blocks[index];
    struct payer payer = conversion_payer(conversion, block.context, block.object, block.address);
    const struct object *object = naming_object(conversion->naming, payer.at.object);
    if (!object || !object_info(object)->has_debug_info ||
        (uint64_t)block.first_length + block.instruction_count > splits->limit->lengths ||
        (uint64_t)block.first_site + block.site_count > splits->limit->sites)
        return false;
    for (size_t i = 0; i < block.instruction_count; i++) {
        named->inlined[i] = naming_inlined(conversion->naming, payer.at.object, payer.at.address);
        payer.at.address += payer.hosted ? 0 : splits->shared->lengths[block.first_length + i];
    }
    splits->meanings.items[splits->meanings.count - 1].function =
        conversion_function(conversion, conversion_context(conversion, payer.context).function);
    return true;
}

static void add_term(struct stack_splits *splits, const struct named_block *named,
                     size_t instruction, struct site_event event)
{
    if (instruction >= named->block.instruction_count || !event.sign)
        return;
    struct term term = {named->inlined[instruction], event.sign,
                        splits->settings->column[event.event]};
    if (term.column >= splits->settings->event_count)
        return;
    struct term *first =
        splits->terms.items + splits->meanings.items[splits->meanings.count - 1].first_term;
    for (struct term *known = splits->terms.items + splits->terms.count; known-- > first;)
        if (known->inlined == term.inlined && known->column == term.column) {
            known->amount = (int16_t)(known->amount + term.amount);
            return;
        }
    VECTOR_PUSH(&splits->terms, term);
}

static void explain_exit(struct stack_splits *splits, uint32_t index)
{
    struct named_block named;
    struct recording_exit exit = splits->shared->exits[index];
    if (index >= splits->limit->exits || !name_block(splits, exit.block, &named))
        return;
    const struct site_event ir = {EVENT_Ir, 1};
    size_t last = exit.instructions - (size_t)1;
    if (exit.kind == EXIT_ROUNDS) {
        add_term(splits, &named, last, ir);
        return;
    }
    for (size_t i = 0; i < (size_t)exit.instructions + exit.stub_instructions; i++)
        add_term(splits, &named, MIN(i, last), ir);
    for (size_t i = 0; i < MIN(exit.sites, named.block.site_count); i++) {
        struct recording_site site = splits->shared->sites[named.block.first_site + i];
        add_term(splits, &named, site.instruction, site_event_of_run(site.kind));
    }
}

/* A later block with the same sites is a copy, for another context. */
static void index_sites(struct stack_splits *splits)
{
    splits->block_of_site = memory_zeroed(splits->limit->sites + 1, sizeof(uint32_t));
    for (uint32_t index = splits->limit->blocks; index-- > 0;) {
        struct recording_block block = splits->shared->blocks[index];
        uint64_t end = MIN((uint64_t)block.first_site + block.site_count, splits->limit->sites);
        for (uint64_t site = block.first_site; site < end; site++)
            splits->block_of_site[site] = index;
    }
}

static void explain_site_counter(struct stack_splits *splits, uint32_t word)
{
    uint32_t counters = splits->settings->site_counters;
    if (!counters || word / counters >= splits->limit->sites)
        return;
    if (!splits->block_of_site)
        index_sites(splits);
    struct named_block named;
    struct recording_site site = splits->shared->sites[word / counters];
    if (name_block(splits, splits->block_of_site[word / counters], &named))
        add_term(splits, &named, site.instruction,
                 site_event_of_counter(splits->settings, site.kind, word % counters));
}

static struct meaning meaning_of(struct stack_splits *splits, uint32_t counter)
{
    uint32_t *slot = map_slot(&splits->meaning_of_counter, counter, 0);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)splits->meanings.count;
        VECTOR_RESERVE(&splits->terms, 1);
        VECTOR_PUSH(&splits->meanings,
                    (struct meaning){PROFILE_NONE, (uint32_t)splits->terms.count, 0});
        if (counter < SPLIT_FIRST_SITE)
            explain_exit(splits, counter);
        else
            explain_site_counter(splits, counter - SPLIT_FIRST_SITE);
        splits->meanings.items[*slot].end_term = (uint32_t)splits->terms.count;
    }
    return splits->meanings.items[*slot];
}

static void take_count(struct stack_splits *splits, uint32_t node, uint32_t counter, uint64_t count)
{
    struct profile *profile = splits->conversion->profile;
    struct meaning meaning = meaning_of(splits, counter);
    /* Merged contexts run the code of many functions. */
    if (meaning.function != profile->stacks.items[node].function)
        return;
    for (uint32_t i = meaning.first_term; i < meaning.end_term; i++) {
        struct term term = splits->terms.items[i];
        uint32_t row = profile_split_row(profile, node, term.inlined);
        ((uint64_t *)profile_split_values(profile, row))[term.column] +=
            count * (uint64_t)term.amount;
    }
}

static struct recording_split *splits_of(const struct session *session, const struct area *area,
                                         uint32_t *count)
{
    *count = MIN(area->head->split_count, session->settings.split_limit);
    return (struct recording_split *)area_at(area, session->settings.area.splits) + 1;
}

void stack_splits_take(struct stack_splits *splits, const struct area *area, const uint32_t *nodes,
                       uint32_t edge_count)
{
    uint32_t count;
    struct recording_split *split = splits_of(splits->conversion->session, area, &count);
    for (const struct recording_split *end = split + count; split < end; split++) {
        struct recording_split taken = *split;
        memset(split->counts, 0, sizeof split->counts);
        if (taken.node >= edge_count ||
            nodes[taken.node] >= splits->conversion->profile->stacks.count)
            continue;
        for (uint32_t i = 0; i < SPLIT_COUNTS; i++)
            if (taken.counts[i])
                take_count(splits, nodes[taken.node], taken.group * SPLIT_COUNTS + i,
                           taken.counts[i]);
    }
}

void stack_splits_discard(const struct session *session, const struct area *area)
{
    uint32_t count;
    struct recording_split *splits = splits_of(session, area, &count);
    for (uint32_t i = 0; i < count; i++)
        memset(splits[i].counts, 0, sizeof splits[i].counts);
}
