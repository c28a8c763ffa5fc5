#include "analysis/diff/line_diff.h"

#include "analysis/diff/line_align.h"
#include "analysis/diff/text_match.h"
#include "analysis/values.h"
#include "base/path.h"

#include <math.h>

/* Likenesses, where an insertion or a deletion costs 1. Only a line whose cost is as expected,
 * or that makes the same calls, is worth one alone. */
#define ANY_LINE 0.3
#define NEAR_COST 0.6
#define SAME_COST 1.2
#define GROWN_COST 0.8 /* as the whole function did, as with a larger input */
#define GROWTH_TOLERANCE 0.01
#define SAME_COST_PER_DIGIT 0.35
#define SAME_CALLS 1.5

/* The lines of one pair of functions in one file. */
struct block {
    uint32_t functions;
    const struct listing_spot *spots[SIDE_COUNT];
    size_t count[SIDE_COUNT];
};

/* What the text says of the lines of one pair of files. */
struct file_match {
    bool is_unchanged;
    uint32_t *new_lines; /* as from text_match; NULL if a version is not at hand */
    size_t line_count;   /* of the old version */
};

struct pairer {
    struct line_diff *diff;
    const struct pairing *pairing;
    const uint32_t *events;
    struct source_finder *const *sources;
    struct map file_index;
    VECTOR(struct file_match) files;
};

static const struct profile *profile_of(const struct pairer *pairer, enum side side)
{
    return pairer->pairing->analysis[side]->profile;
}

static struct file_match match_texts(const struct pairer *pairer, const uint32_t *files)
{
    struct source_file versions[SIDE_COUNT] = {{0}};
    bool at_hand = true;
    for (enum side side = 0; at_hand && side < SIDE_COUNT; side++) {
        struct error ignored;
        at_hand =
            source_open(pairer->sources[side], profile_name(profile_of(pairer, side), files[side]),
                        &versions[side], &ignored) &&
            !versions[side].stale;
    }
    struct file_match match = {0};
    /* One file that was built twice is one version at most, and nothing says which. */
    if (at_hand && !path_same_file(versions[SIDE_OLD].path, versions[SIDE_NEW].path))
        match = (struct file_match){.new_lines = text_match(&versions[0], &versions[1]),
                                    .line_count = versions[SIDE_OLD].line_starts.count};
    source_close(&versions[SIDE_OLD]);
    source_close(&versions[SIDE_NEW]);
    return match;
}

static const struct file_match *match_files(struct pairer *pairer, const struct block *block)
{
    const uint32_t files[SIDE_COUNT] = {block->spots[SIDE_OLD]->place.file,
                                        block->spots[SIDE_NEW]->place.file};
    uint32_t *slot = map_slot(&pairer->file_index, files[SIDE_OLD], files[SIDE_NEW]);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)pairer->files.count;
        uint32_t digest = source_digest_of(profile_of(pairer, SIDE_OLD), files[SIDE_OLD]);
        bool is_unchanged =
            digest != SOURCE_NO_DIGEST &&
            digest == source_digest_of(profile_of(pairer, SIDE_NEW), files[SIDE_NEW]);
        VECTOR_PUSH(&pairer->files, is_unchanged ? (struct file_match){.is_unchanged = true}
                                                 : match_texts(pairer, files));
    }
    return &pairer->files.items[*slot];
}

/* What a function's shape is made of, for each of its lines. */
struct shape {
    uint32_t *lines[SIDE_COUNT];
    cost_value *costs[SIDE_COUNT];
    uint64_t *callees[SIDE_COUNT]; /* a hash of their pairs; 0 for none */
    double sums[SIDE_COUNT];
    bool is_exact;
};

static void measure_side(struct shape *shape, const struct pairer *pairer,
                         const struct block *block, enum side side)
{
    const struct listing *listing = &pairer->diff->listing[side];
    size_t count = block->count[side];
    shape->lines[side] = indices_allocate(count);
    shape->costs[side] = values_allocate(count, 1);
    shape->callees[side] = memory_zeroed(count, sizeof(uint64_t));
    shape->is_exact &= !profile_event_is_sampled(profile_of(pairer, side), pairer->events[side]);
    for (size_t i = 0; i < count; i++) {
        const struct listing_spot *spot = &block->spots[side][i];
        shape->lines[side][i] = spot->place.line;
        shape->costs[side][i] = value_magnitude(listing_self(listing, spot)[pairer->events[side]]);
        shape->sums[side] += (double)shape->costs[side][i];
        for (uint32_t call = spot->first_call; call < spot->first_call + spot->call_count; call++)
            shape->callees[side][i] += hash_mix(
                UINT64_MAX, pairer->pairing->pair_of[side][listing->calls.items[call].callee]);
    }
}

static double shape_likeness(const void *context, size_t old, size_t new)
{
    const struct shape *shape = context;
    if (shape->lines[SIDE_OLD][old] == 0 || shape->lines[SIDE_NEW][new] == 0)
        return 0;
    double a = (double)shape->costs[SIDE_OLD][old], b = (double)shape->costs[SIDE_NEW][new];
    double likeness = ANY_LINE + NEAR_COST * (fmin(a, b) + 1) / (fmax(a, b) + 1);
    double grown = a * shape->sums[SIDE_NEW] / fmax(1, shape->sums[SIDE_OLD]);
    if (shape->is_exact && a > 0 && (a == b || fabs(grown - b) <= GROWTH_TOLERANCE * b))
        likeness = (a == b ? SAME_COST : GROWN_COST) + SAME_COST_PER_DIGIT * log10(a);
    uint64_t callees = shape->callees[SIDE_OLD][old];
    return callees != shape->callees[SIDE_NEW][new] ? likeness / 2
           : callees                                ? likeness + SAME_CALLS
                                                    : likeness;
}

static bool has_only_moved(const struct shape *shape, const struct block *block)
{
    size_t count = block->count[SIDE_OLD];
    uint32_t *const *lines = shape->lines;
    for (size_t i = 0; count == block->count[SIDE_NEW] && i < count; i++)
        if (shape->costs[SIDE_OLD][i] != shape->costs[SIDE_NEW][i] ||
            lines[SIDE_NEW][i] - lines[SIDE_OLD][i] != lines[SIDE_NEW][0] - lines[SIDE_OLD][0])
            return false;
    return count == block->count[SIDE_NEW];
}

/* Lines between two pairs that are in step keep that step. Where there was an edit between them,
 * as many lines on each side are taken for the same ones. */
static void fill_between(const struct shape *shape, const uint32_t *partners, size_t first,
                         size_t last, uint32_t *new_lines)
{
    const uint32_t *old = shape->lines[SIDE_OLD];
    uint32_t shift = new_lines[first] - old[first];
    bool in_step = new_lines[last] - old[last] == shift;
    for (size_t i = first + 1; i < last; i++)
        if (in_step)
            new_lines[i] = old[i] + shift;
        else if (partners[last] - partners[first] == last - first)
            new_lines[i] = shape->lines[SIDE_NEW][partners[first] + i - first];
}

static void follow_shape(const struct pairer *pairer, const struct block *block,
                         uint32_t *new_lines)
{
    struct shape shape = {.is_exact = true};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        measure_side(&shape, pairer, block, side);
    if (has_only_moved(&shape, block)) {
        memcpy(new_lines, shape.lines[SIDE_NEW], block->count[SIDE_NEW] * sizeof *new_lines);
    } else {
        uint32_t *partners = line_align(
            &(struct line_runs){.lines = {shape.lines[SIDE_OLD], shape.lines[SIDE_NEW]},
                                .count = {block->count[SIDE_OLD], block->count[SIDE_NEW]},
                                .likeness = shape_likeness,
                                .context = &shape});
        for (size_t i = 0, previous = SIZE_MAX; i < block->count[SIDE_OLD]; i++) {
            if (partners[i] == PROFILE_NONE)
                continue;
            new_lines[i] = shape.lines[SIDE_NEW][partners[i]];
            if (previous != SIZE_MAX)
                fill_between(&shape, partners, previous, i, new_lines);
            previous = i;
        }
        free(partners);
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        free(shape.lines[side]);
        free(shape.costs[side]);
        free(shape.callees[side]);
    }
}

/* Sets the new number of each old line that has one. */
static void follow_lines(struct pairer *pairer, const struct block *block, uint32_t *new_lines)
{
    const struct listing_spot *old = block->spots[SIDE_OLD];
    size_t count = block->count[SIDE_OLD];
    const struct file_match *match = match_files(pairer, block);
    if (!match->is_unchanged &&
        (!match->new_lines || old[count - 1].place.line > match->line_count)) {
        follow_shape(pairer, block, new_lines);
        return;
    }
    for (size_t i = 0; i < count; i++)
        new_lines[i] =
            match->is_unchanged ? old[i].place.line : match->new_lines[old[i].place.line];
}

static int compare_line_with_spot(const void *line, const void *spot)
{
    return COMPARE(*(const uint32_t *)line, ((const struct listing_spot *)spot)->place.line);
}

static void pair_lines(struct pairer *pairer, const struct block *block)
{
    const struct listing_spot *old = block->spots[SIDE_OLD], *new = block->spots[SIDE_NEW];
    uint32_t *new_lines = memory_zeroed(block->count[SIDE_OLD], sizeof *new_lines);
    bool *is_paired = memory_zeroed(block->count[SIDE_NEW], sizeof *is_paired);
    if (old && new)
        follow_lines(pairer, block, new_lines);
    for (size_t i = 0; i < block->count[SIDE_OLD]; i++) {
        struct line_pair pair = {block->functions, {&old[i], NULL}, new_lines[i]};
        if (new && (pair.new_line || old[i].place.line == 0))
            pair.spot[SIDE_NEW] = bsearch(&pair.new_line, new, block->count[SIDE_NEW], sizeof *new,
                                          compare_line_with_spot);
        if (pair.spot[SIDE_NEW])
            is_paired[pair.spot[SIDE_NEW] - new] = true;
        VECTOR_PUSH(&pairer->diff->pairs, pair);
    }
    for (size_t i = 0; i < block->count[SIDE_NEW]; i++)
        if (!is_paired[i])
            VECTOR_PUSH(&pairer->diff->pairs,
                        (struct line_pair){block->functions, {NULL, &new[i]}, new[i].place.line});
    free(is_paired);
    free(new_lines);
}

void line_diff_build(struct line_diff *diff, const struct pairing *pairing,
                     const uint32_t events[SIDE_COUNT],
                     struct source_finder *const sources[SIDE_COUNT])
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
    struct pairer pairer = {.diff = diff, .pairing = pairing, .events = events, .sources = sources};
    for (size_t i = 0; i < blocks.count; i++)
        pair_lines(&pairer, &blocks.items[i]);
    for (size_t i = 0; i < pairer.files.count; i++)
        free(pairer.files.items[i].new_lines);
    VECTOR_FREE(&pairer.files);
    map_free(&pairer.file_index);
    map_free(&index);
    VECTOR_FREE(&blocks);
}

void line_diff_free(struct line_diff *diff)
{
    listing_free(&diff->listing[SIDE_OLD]);
    listing_free(&diff->listing[SIDE_NEW]);
    VECTOR_FREE(&diff->pairs);
}
