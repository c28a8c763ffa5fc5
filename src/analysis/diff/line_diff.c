#include "analysis/diff/line_diff.h"

#include "analysis/values.h"
#include "base/path.h"

/* The lines of one pair of functions in one file. */
struct block {
    uint32_t functions;
    const struct listing_spot *spots[SIDE_COUNT];
    size_t count[SIDE_COUNT];
};

/* Walks both sides in step, with old lines moved by `shift`. Returns the sum of the differences. */
static double align(struct line_diff *diff, const struct block *block, const uint32_t *events,
                    int64_t shift, bool keep)
{
    double difference = 0;
    for (size_t old = 0, new = 0; old < block->count[SIDE_OLD] || new < block->count[SIDE_NEW];) {
        int64_t old_line = old < block->count[SIDE_OLD]
                               ? block->spots[SIDE_OLD][old].place.line + shift
                               : INT64_MAX;
        int64_t new_line = new < block->count[SIDE_NEW]
                               ? (int64_t)block->spots[SIDE_NEW][new].place.line
                               : INT64_MAX;
        struct line_pair pair = {.functions = block->functions};
        if (old_line <= new_line)
            pair.spot[SIDE_OLD] = &block->spots[SIDE_OLD][old++];
        if (new_line <= old_line)
            pair.spot[SIDE_NEW] = &block->spots[SIDE_NEW][new ++];
        double costs[SIDE_COUNT] = {0};
        for (int side = 0; side < SIDE_COUNT; side++)
            if (pair.spot[side])
                costs[side] =
                    (double)listing_self(&diff->listing[side], pair.spot[side])[events[side]];
        difference += costs[0] > costs[1] ? costs[0] - costs[1] : costs[1] - costs[0];
        if (keep)
            VECTOR_PUSH(&diff->pairs, pair);
    }
    return difference;
}

static void pair_lines(struct line_diff *diff, const struct block *block, const uint32_t *events)
{
    int64_t shift = 0;
    if (block->count[SIDE_OLD] > 0 && block->count[SIDE_NEW] > 0) {
        shift = (int64_t)block->spots[SIDE_NEW]->place.line - block->spots[SIDE_OLD]->place.line;
        if (shift &&
            align(diff, block, events, 0, false) < align(diff, block, events, shift, false))
            shift = 0;
    }
    align(diff, block, events, shift, true);
}

void line_diff_build(struct line_diff *diff, const struct pairing *pairing,
                     const uint32_t events[SIDE_COUNT])
{
    *diff = (struct line_diff){0};
    VECTOR(struct block) blocks = {0};
    struct map index = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct listing *listing = &diff->listing[side];
        listing_build(listing, pairing->analysis[side], LISTING_BY_FUNCTION, NULL);
        for (size_t first = 0, end = 0; first < listing->spots.count; first = end) {
            const struct listing_spot *spot = &listing->spots.items[first];
            while (end < listing->spots.count &&
                   listing->spots.items[end].function == spot->function &&
                   listing->spots.items[end].place.file == spot->place.file)
                end++;
            uint32_t functions = pairing->pair_of[side][spot->function];
            const char *file =
                path_suffix(profile_name(pairing->analysis[side]->profile, spot->place.file), 1);
            /* A function's own file pairs with its partner's, even if it was renamed. */
            bool is_own = profile_name(pairing->analysis[side]->profile, spot->place.file) ==
                          pairing->analysis[side]->functions.items[spot->function].file;
            uint32_t *slot =
                map_slot(&index, functions, is_own ? 0 : hash_bytes(file, strlen(file)));
            if (*slot == MAP_ABSENT || blocks.items[*slot].count[side] > 0) {
                *slot = (uint32_t)blocks.count;
                VECTOR_PUSH(&blocks, (struct block){.functions = functions});
            }
            blocks.items[*slot].spots[side] = spot;
            blocks.items[*slot].count[side] = end - first;
        }
    }
    for (size_t i = 0; i < blocks.count; i++)
        pair_lines(diff, &blocks.items[i], events);
    map_free(&index);
    VECTOR_FREE(&blocks);
}

void line_diff_free(struct line_diff *diff)
{
    listing_free(&diff->listing[SIDE_OLD]);
    listing_free(&diff->listing[SIDE_NEW]);
    VECTOR_FREE(&diff->pairs);
}
