/* The parts that the viewer can show and hide. Each needs an analysis of its own, so where there
 * are many they are bundled: by program if there are several, else by thread, else in runs. */
#include "analysis/diff/part_pairing.h"
#include "analysis/values.h"
#include "report/page/writer.h"

#define MOST_LAYERS 32U

enum unit {
    UNIT_PROGRAM,
    UNIT_THREAD,
    UNIT_PART
};

/* Gives each counted part the number of its unit, and returns how many units there are. */
static uint32_t number_units(const struct analysis *analysis, enum unit unit, uint32_t *units)
{
    struct profile *profile = analysis->profile;
    struct map numbers = {0};
    for (uint32_t i = 0; i < profile->parts.count; i++) {
        const struct profile_part *part = &profile->parts.items[i];
        if (!analysis_counts_part(analysis, i))
            continue;
        uint64_t key = unit == UNIT_PROGRAM  ? profile_part_program(profile, part)
                       : unit == UNIT_THREAD ? hash_pair(profile_part_pid(part), part->thread)
                                             : i;
        uint32_t *number = map_slot(&numbers, key, 0);
        if (*number == MAP_ABSENT)
            *number = (uint32_t)numbers.count - 1;
        units[i] = *number;
    }
    uint32_t count = (uint32_t)numbers.count;
    map_free(&numbers);
    return count;
}

struct weighed_unit {
    uint32_t unit;
    cost_value weight;
};

static int compare_weights(const void *left, const void *right)
{
    const struct weighed_unit *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->unit, b->unit);
}

/* The costliest units get a layer each, and the others share the last. */
static void keep_costliest(const struct page_writer *writer, const uint32_t *units, uint32_t count,
                           uint32_t *layer_of)
{
    const struct profile *profile = writer->profile;
    struct weighed_unit *order = memory_zeroed(count, sizeof *order);
    for (uint32_t unit = 0; unit < count; unit++)
        order[unit].unit = unit;
    for (size_t row = 0; row < profile->costs.count; row++) {
        uint32_t unit = units[profile->costs.items[row].part];
        if (unit != PROFILE_NONE)
            order[unit].weight +=
                value_magnitude(profile_cost_values(profile, row)[writer->request->first_event]);
    }
    qsort(order, count, sizeof *order, compare_weights);
    for (uint32_t rank = 0; rank < count; rank++)
        layer_of[order[rank].unit] = rank < MOST_LAYERS ? rank : MOST_LAYERS - 1;
    free(order);
}

struct page_parts page_assign_parts(const struct page_writer *writer)
{
    const struct analysis *analysis = writer->request->analysis;
    size_t part_count = writer->profile->parts.count;
    struct page_parts parts = {.layer_of = indices_allocate(part_count)};
    enum unit unit = UNIT_PART;
    uint32_t count = number_units(analysis, unit, parts.layer_of);
    if (count > MOST_LAYERS)
        for (unit = UNIT_PROGRAM; (count = number_units(analysis, unit, parts.layer_of)) == 1;)
            unit++;

    uint32_t *layer_of_unit = indices_allocate(count);
    uint32_t run_length = (count + MOST_LAYERS - 1) / MOST_LAYERS;
    if (unit == UNIT_PROGRAM)
        keep_costliest(writer, parts.layer_of, count, layer_of_unit);
    else
        for (uint32_t i = 0; i < count; i++)
            layer_of_unit[i] = i / run_length;
    for (size_t i = 0; count > 1 && i < part_count; i++) {
        if (parts.layer_of[i] == PROFILE_NONE)
            continue;
        parts.layer_of[i] = layer_of_unit[parts.layer_of[i]];
        if (parts.layer_of[i] >= parts.layer_count)
            parts.layer_count = parts.layer_of[i] + 1;
    }
    free(layer_of_unit);
    return parts;
}

/* A flag for each part of the profile, which the caller frees. */
static bool *parts_of_layer(const struct page_writer *writer, size_t layer)
{
    bool *chosen = memory_zeroed(writer->profile->parts.count, sizeof *chosen);
    for (size_t i = 0; i < writer->profile->parts.count; i++)
        chosen[i] = writer->parts.layer_of[i] == layer;
    return chosen;
}

static void write_part_layer(struct page_writer *writer, const struct analysis *whole,
                             const char *family, size_t layer, const bool *chosen)
{
    struct analysis_options options = whole->options;
    options.parts = chosen;
    struct analysis analysis;
    analysis_build(&analysis, whole->profile, options);
    char name[32];
    snprintf(name, sizeof name, "%s%zu", family, layer);
    page_write_layer(writer, name, &analysis);
    analysis_free(&analysis);
}

/* What the parts do not all have in common is left out. */
static void put_bundle(struct page_table *table, struct profile *profile, const bool *chosen)
{
    struct profile_part common = {0};
    for (size_t i = 0, seen = 0; i < profile->parts.count; i++) {
        if (!chosen[i])
            continue;
        struct profile_part part = profile->parts.items[i];
        part.program = profile_part_program(profile, &part);
        common = seen++ == 0 ? part : common;
        common.program = part.program == common.program ? part.program : PROFILE_UNKNOWN;
        common.trigger = part.trigger == common.trigger ? part.trigger : PROFILE_UNKNOWN;
        common.command = part.command == common.command ? part.command : PROFILE_UNKNOWN;
    }
    char *name = page_describe_parts(profile, chosen);
    page_put_text(table, "name", name);
    page_put_text(table, "program", page_known_name(profile, common.program));
    page_put_text(table, "trigger", page_known_name(profile, common.trigger));
    page_put_text(table, "command", page_known_name(profile, common.command));
    page_end_row(table);
    free(name);
}

void page_write_parts(struct page_writer *writer)
{
    struct page_table table = {0};
    for (size_t layer = 0; layer < writer->parts.layer_count; layer++) {
        bool *chosen = parts_of_layer(writer, layer);
        put_bundle(&table, writer->profile, chosen);
        write_part_layer(writer, writer->request->analysis, "part", layer, chosen);
        free(chosen);
    }
    page_table_write(&table, writer->out, "parts");
}

void page_write_base_parts(struct page_writer *writer)
{
    const struct analysis *base = writer->request->base;
    bool *old_chosen = memory_zeroed(base->profile->parts.count, sizeof *old_chosen);
    for (size_t layer = 0; layer < writer->parts.layer_count; layer++) {
        bool *chosen = parts_of_layer(writer, layer);
        if (part_pairing_choose(&writer->pairing, chosen, old_chosen))
            write_part_layer(writer, base, "base", layer, old_chosen);
        free(chosen);
    }
    free(old_chosen);
}
