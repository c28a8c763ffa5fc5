/* The dumps and threads that the viewer can show and hide. Each needs an analysis of its own, so a
 * profile with many is shown by thread, and one with many threads in runs of neighbours. */
#include "analysis/values.h"
#include "report/page/writer.h"

#define MOST_LAYERS 32

struct span {
    uint32_t least, most;
};

struct bundle {
    const struct profile_part *first;
    struct span pids, threads, numbers;
};

static void span_widen(struct span *span, uint32_t value, bool is_first)
{
    if (is_first || value < span->least)
        span->least = value;
    if (is_first || value > span->most)
        span->most = value;
}

static void describe_span(FILE *out, const char *noun, struct span span)
{
    if (span.most == 0)
        return;
    fprintf(out, "%s%s %u", ftell(out) > 0 ? ", " : "", noun, span.least);
    if (span.most != span.least)
        fprintf(out, " to %u", span.most);
}

static void put_bundle(struct page_table *table, const struct profile *profile,
                       const struct bundle *bundle)
{
    char name[128] = "";
    FILE *out = memory_checked(fmemopen(name, sizeof name, "w"));
    describe_span(out, "process", bundle->pids);
    describe_span(out, "thread", bundle->threads);
    describe_span(out, "dump", bundle->numbers);
    fclose(out);
    bool is_one_dump = bundle->numbers.least == bundle->numbers.most;
    page_put_text(table, "name", name);
    page_put_text(table, "trigger",
                  is_one_dump ? page_known_name(profile, bundle->first->trigger) : "");
    page_put_text(table, "command", page_known_name(profile, bundle->first->command));
    page_end_row(table);
}

/* Gives each counted part its layer, and returns how many layers there are. */
static size_t assign_layers(const struct analysis *analysis, uint32_t *layers)
{
    const struct profile *profile = analysis->profile;
    struct map threads = {0};
    size_t counted = 0;
    for (uint32_t i = 0; i < profile->parts.count; i++) {
        if (!analysis_counts_part(analysis, i))
            continue;
        uint32_t *thread =
            map_slot(&threads, profile->parts.items[i].pid, profile->parts.items[i].thread);
        if (*thread == MAP_ABSENT)
            *thread = (uint32_t)threads.count - 1;
        layers[i] = *thread;
        counted++;
    }
    bool by_thread = counted > MOST_LAYERS && threads.count > 1;
    size_t units = by_thread ? threads.count : counted;
    size_t per_layer = (units + MOST_LAYERS - 1) / MOST_LAYERS;
    for (uint32_t i = 0, position = 0; i < profile->parts.count; i++)
        if (layers[i] != PROFILE_NONE)
            layers[i] = (uint32_t)((by_thread ? layers[i] : position++) / per_layer);
    map_free(&threads);
    return units == 0 ? 0 : (units + per_layer - 1) / per_layer;
}

void page_write_parts(struct page_writer *writer)
{
    struct profile *profile = writer->profile;
    uint32_t *layers = indices_allocate(profile->parts.count);
    bool *chosen = memory_zeroed(profile->parts.count, sizeof *chosen);
    size_t layer_count = assign_layers(writer->request->analysis, layers);
    struct page_table table = {0};
    for (size_t layer = 0; layer_count > 1 && layer < layer_count; layer++) {
        struct bundle bundle = {0};
        for (size_t i = 0; i < profile->parts.count; i++) {
            const struct profile_part *part = &profile->parts.items[i];
            chosen[i] = layers[i] == layer;
            if (!chosen[i])
                continue;
            span_widen(&bundle.pids, part->pid, !bundle.first);
            span_widen(&bundle.threads, part->thread, !bundle.first);
            span_widen(&bundle.numbers, part->number, !bundle.first);
            if (!bundle.first)
                bundle.first = part;
        }
        put_bundle(&table, profile, &bundle);

        struct analysis_options options = writer->request->analysis->options;
        options.parts = chosen;
        struct analysis analysis;
        analysis_build(&analysis, profile, options);
        char name[32];
        snprintf(name, sizeof name, "part%zu", layer);
        page_write_layer(writer, name, &analysis);
        analysis_free(&analysis);
    }
    page_table_write(&table, writer->out, "parts");
    free(chosen);
    free(layers);
}
