#include "recorder/path_table.h"

#include "base/memory.h"
#include "protocol/layout.h"
#include "recorder/row.h"

#include <string.h>

/* 0.01%, less what cheap_paths.h may have left out. */
#define SURELY_KEPT_SHARE 0.69e-4F

enum {
    TOP_LEVELS = 32,
    BUCKET_SHIFT = 19, /* leaves a float's exponent and four bits more */
    BUCKETS = 1 << (31 - BUCKET_SHIFT)
};

static inline uint32_t add_path(struct path_table *paths, struct path path)
{
    VECTOR_PUSH(&paths->all, path);
    VECTOR_PUSH(&paths->first_parts, 0);
    VECTOR_LENGTHEN(&paths->self, paths->all.count * paths->events);
    return (uint32_t)paths->all.count - 1;
}

void path_table_begin(struct path_table *paths, size_t events)
{
    paths->events = events;
    if (!paths->all.count)
        add_path(paths, (struct path){0});
    VECTOR_LENGTHEN(&paths->parts, 1);
    VECTOR_LENGTHEN(&paths->part_values, events);
}

uint32_t path_table_child(struct path_table *paths, uint32_t parent, uint32_t function,
                          uint64_t spot, uint32_t arc)
{
    if (paths->has_dropped_sites && (spot & SPOT_KIND) == SPOT_SITE)
        spot = 0;
    struct hash_probe probe =
        hash_index_probe_group(&paths->index, 2 * parent + (function == PATH_MERGED),
                               hash_mix(spot, hash_pair(parent, function)));
    while (hash_probe_next(&probe)) {
        struct path *known = &paths->all.items[probe.item];
        if (known->parent == parent && known->function == function && known->spot == spot) {
            known->arc = known->arc == arc ? arc : 0;
            return probe.item;
        }
    }
    hash_probe_insert(&probe, paths->all.count);
    return add_path(paths, (struct path){spot, 0, parent, function, arc, paths->floor});
}

void path_table_add_parts(struct path_table *paths, uint32_t path, struct spot_sums *sums)
{
    size_t events = paths->events, unplaced = sums->spots.count;
    uint32_t *first = &paths->first_parts.items[path];
    for (uint32_t part = *first; part && unplaced; part = paths->parts.items[part].next) {
        uint64_t *row = spot_sums_find(sums, paths->parts.items[part].spot);
        if (row) {
            row_move(row, path_table_part(paths, part), events);
            unplaced--;
        }
    }
    VECTOR_RESERVE(&paths->parts, unplaced);
    VECTOR_RESERVE(&paths->part_values, unplaced * events);
    for (size_t i = 0; unplaced && i < sums->spots.count; i++) {
        const uint64_t *row = spot_sums_at(sums, i);
        if (!row_has_any(row, events))
            continue;
        paths->parts.items[paths->parts.count] = (struct path_part){sums->spots.items[i], *first};
        *first = (uint32_t)paths->parts.count++;
        for (size_t event = 0; event < events; event++)
            paths->part_values.items[paths->part_values.count++] = row[event];
    }
}

/* A path's weight is its largest share of an event, times the total of the first. No path weighs
 * less than one beneath it. Sets that total. */
static float *weigh(const struct path_table *paths, bool with_credit, float *total)
{
    size_t events = paths->events, count = paths->all.count;
    float *inclusive = memory_zeroed(count * events, sizeof *inclusive);
    for (size_t i = count; i-- > 0;) {
        float *own = inclusive + i * events,
              *above = inclusive + paths->all.items[i].parent * events;
        for (size_t event = 0; event < events; event++) {
            own[event] += (float)(int64_t)paths->self.items[i * events + event];
            above[event] += i ? own[event] : 0;
        }
    }
    *total = inclusive[0];
    float scales[EVENT_LIMIT];
    for (size_t event = 0; event < events; event++)
        scales[event] = inclusive[event] > 0 ? *total / inclusive[event] : 0;
    float *weights = memory_zeroed(count, sizeof *weights);
    for (size_t i = count; --i;) {
        const struct path *path = &paths->all.items[i];
        for (size_t event = 0; event < events; event++) {
            float weight =
                inclusive[i * events + event] * scales[event] + (with_credit ? path->credit : 0);
            weights[i] = weight > weights[i] ? weight : weights[i];
        }
        weights[path->parent] =
            weights[i] > weights[path->parent] ? weights[i] : weights[path->parent];
    }
    free(inclusive);
    return weights;
}

/* The top of the tree is what a reader sees first, so whole levels stay, up to so many paths. */
static void favour_top_levels(const struct path_table *paths, float *weights, float weight,
                              size_t most)
{
    uint32_t counts[TOP_LEVELS + 1] = {0};
    uint8_t *depths = memory_zeroed(paths->all.count, sizeof *depths);
    for (size_t i = 1; i < paths->all.count; i++) {
        uint8_t above = depths[paths->all.items[i].parent];
        counts[depths[i] = above + (above < TOP_LEVELS)]++;
    }
    unsigned levels = 0;
    for (size_t count = 0; levels < TOP_LEVELS && (count += counts[levels]) <= most;)
        levels++;
    for (size_t i = 1; i < paths->all.count; i++)
        weights[i] = depths[i] < levels ? weight : weights[i];
    free(depths);
}

/* A weight that at most so many paths reach. */
static float find_threshold(const struct path_table *paths, const float *weights, size_t most)
{
    uint32_t counts[BUCKETS] = {0};
    uint32_t bits;
    for (size_t i = 0; i < paths->all.count; i++) {
        memcpy(&bits, &weights[i], sizeof bits);
        counts[(bits >> BUCKET_SHIFT) % BUCKETS] += paths->all.items[i].function != PATH_MERGED;
    }
    uint32_t bucket = BUCKETS - 1;
    for (size_t reached = 0; bucket && (reached += counts[bucket - 1]) <= most;)
        bucket--;
    bits = bucket << BUCKET_SHIFT;
    float threshold;
    memcpy(&threshold, &bits, sizeof threshold);
    return threshold;
}

/* Copies the paths that weigh enough, or all if there are no weights. */
static void rebuild(struct path_table *paths, const float *weights, float threshold)
{
    struct path_table old = *paths;
    *paths = (struct path_table){.floor = old.floor, .has_dropped_sites = old.has_dropped_sites};
    hash_index_free(&old.index);
    VECTOR_RESERVE(&paths->all, old.all.count);
    VECTOR_RESERVE(&paths->self, old.self.count);
    path_table_begin(paths, old.events);
    uint32_t *numbers = memory_zeroed(old.all.count, sizeof *numbers);
    /* In `numbers`, this marks a path that has gone into a merged one. */
    const uint32_t merged = 1U << 31;
    for (uint32_t i = 1; i < old.all.count; i++) {
        const struct path *path = &old.all.items[i];
        uint32_t parent = numbers[path->parent];
        if (parent & merged) {
            numbers[i] = parent;
        } else if (weights && parent && (weights[i] < threshold || path->function == PATH_MERGED)) {
            numbers[i] = path_table_child(paths, parent, PATH_MERGED, path->spot, 0) | merged;
        } else {
            numbers[i] = path_table_child(paths, parent, path->function, path->spot, path->arc);
            paths->all.items[numbers[i]].credit = path->credit;
        }
        paths->all.items[numbers[i] & ~merged].entries += parent & merged ? 0 : path->entries;
        row_add(path_table_self(paths, numbers[i] & ~merged), path_table_self(&old, i), old.events);
    }
    struct spot_sums sums = {.columns = old.events};
    for (uint32_t i = 1; i < old.all.count; i++) {
        if (numbers[i] & merged || !old.first_parts.items[i])
            continue;
        for (uint32_t part = old.first_parts.items[i]; part; part = old.parts.items[part].next)
            row_add(spot_sums_row(&sums, old.parts.items[part].spot), path_table_part(&old, part),
                    old.events);
        path_table_add_parts(paths, numbers[i], &sums);
        spot_sums_clear(&sums);
    }
    spot_sums_free(&sums);
    free(numbers);
    path_table_free(&old);
}

static bool has_sites(const struct path_table *paths)
{
    for (size_t i = 0; !paths->has_dropped_sites && i < paths->all.count; i++)
        if ((paths->all.items[i].spot & SPOT_KIND) == SPOT_SITE)
            return true;
    return false;
}

void path_table_prune(struct path_table *paths, size_t most, bool is_last)
{
    /* Those that must stay can be more than `most`, and would then be copied at every harvest. */
    if (paths->all.count <= most || (!is_last && paths->all.count < 2 * paths->survivors))
        return;
    /* A path may be costly only as the sum of its call sites. */
    bool must_join = has_sites(paths);
    paths->has_dropped_sites = true;
    if (must_join)
        rebuild(paths, NULL, 0);
    if (paths->all.count <= most)
        return;
    most /= is_last ? 1 : 2;
    float total = 0;
    float *weights = weigh(paths, !is_last, &total);
    favour_top_levels(paths, weights, total, most / 8);
    /* Most of those that stay get a merged child. */
    float threshold = find_threshold(paths, weights, most / 5 * 3);
    threshold = threshold < total * SURELY_KEPT_SHARE ? threshold : total * SURELY_KEPT_SHARE;
    rebuild(paths, weights, threshold);
    paths->floor = threshold > paths->floor ? threshold : paths->floor;
    paths->survivors = paths->all.count;
    free(weights);
}

void path_table_free(struct path_table *paths)
{
    VECTOR_FREE(&paths->all);
    VECTOR_FREE(&paths->self);
    VECTOR_FREE(&paths->first_parts);
    VECTOR_FREE(&paths->parts);
    VECTOR_FREE(&paths->part_values);
    hash_index_free(&paths->index);
    *paths = (struct path_table){0};
}
