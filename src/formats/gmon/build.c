#include "base/graph.h"
#include "base/memory.h"
#include "formats/gmon/gmon.h"
#include "profile/producer.h"
#include "symbols/address_table.h"

#include <math.h>

struct function_samples {
    uint32_t function;
    cost_value samples;
};

struct builder {
    struct loader *loader;
    struct profile *profile;
    const struct gmon_program *program;
    uint32_t event, part;
    VECTOR(struct function_samples) booked;
};

/* Functions that call each other share their time as one. */
struct component {
    cost_value samples;         /* its own, and its share of its callees' */
    uint64_t calls, calls_paid; /* from outside */
    cost_value samples_paid;
    uint32_t unfinished_callees; /* arcs */
};

const struct gmon_function *gmon_function_at(const struct gmon_program *program, uint64_t address)
{
    size_t rank = ADDRESS_TABLE_RANK(&program->functions, address);
    const struct gmon_function *function = rank ? &program->functions.items[rank - 1] : NULL;
    return function && address < function->end ? function : NULL;
}

static uint32_t function_at(const struct builder *builder, uint64_t address)
{
    const struct gmon_function *found = gmon_function_at(builder->program, address);
    if (found)
        return found->function;
    return profile_add_function(builder->profile,
                                (struct profile_function){.object = builder->program->object});
}

static struct profile_place place_at(const struct builder *builder, uint64_t address)
{
    const struct gmon_program *program = builder->program;
    struct profile_place place = {.address = address};
    if (program->locate)
        place = program->locate(program->context, address);
    enum load_detail detail = builder->loader->options->detail;
    place.address = detail == LOAD_INSTRUCTIONS ? place.address : 0;
    place.line = detail == LOAD_FUNCTIONS ? 0 : place.line;
    return place;
}

static void book(struct builder *builder, uint64_t address, cost_value samples)
{
    if (!samples)
        return;
    struct profile_cost key = {place_at(builder, address), function_at(builder, address),
                               builder->part, PROFILE_NONE};
    uint32_t row = profile_cost_row(builder->profile, &key);
    profile_cost_values(builder->profile, row)[builder->event] += samples;
    VECTOR_PUSH(&builder->booked, (struct function_samples){key.function, samples});
}

/* A bin that spans the start of a function is shared by the bytes on each side. */
static void book_bin(struct builder *builder, const struct gmon_bin *bin)
{
    const struct gmon_function *last = gmon_function_at(builder->program, bin->end - 1);
    cost_value later = 0;
    if (last && last->start > bin->start) {
        later = bin->samples;
        if (gmon_function_at(builder->program, bin->start))
            later = llround((double)bin->samples * (double)(bin->end - last->start) /
                            (double)(bin->end - bin->start));
        book(builder, last->start, later);
    }
    book(builder, bin->start, bin->samples - later);
}

/* Whole samples go to callers in proportion to their calls, and add up to the component's own. */
static cost_value pay_share(struct component *callee, uint32_t calls)
{
    callee->calls_paid += calls;
    cost_value before = callee->samples_paid;
    if (calls)
        callee->samples_paid =
            llround((double)callee->samples * ((double)callee->calls_paid / (double)callee->calls));
    return callee->samples_paid - before;
}

/* Each arc's `from` and `to` are components here. Callees are finished before their callers. */
static void propagate(const struct gmon_data *data, struct component *components, size_t count,
                      const uint32_t *from, uint32_t *to, cost_value *shares)
{
    for (size_t arc = 0; arc < data->arcs.count; arc++) {
        if (from[arc] == to[arc]) {
            to[arc] = UINT32_MAX;
            continue;
        }
        components[to[arc]].calls += data->arcs.items[arc].count;
        components[from[arc]].unfinished_callees++;
    }
    struct buckets incoming = buckets_build(to, data->arcs.count, count);
    VECTOR(uint32_t) finished = {0};
    for (uint32_t i = 0; i < count; i++)
        if (!components[i].unfinished_callees)
            VECTOR_PUSH(&finished, i);
    while (finished.count) {
        uint32_t callee = finished.items[--finished.count];
        for (uint32_t i = incoming.first[callee]; i < incoming.first[callee + 1]; i++) {
            uint32_t arc = incoming.items[i];
            shares[arc] = pay_share(&components[callee], data->arcs.items[arc].count);
            components[from[arc]].samples += shares[arc];
            if (--components[from[arc]].unfinished_callees == 0)
                VECTOR_PUSH(&finished, from[arc]);
        }
    }
    VECTOR_FREE(&finished);
    buckets_free(&incoming);
}

static uint32_t add_call(struct builder *builder, const struct gmon_arc *arc)
{
    const struct gmon_function *callee = gmon_function_at(builder->program, arc->to);
    struct profile_call key = {.place = place_at(builder, arc->from),
                               .target = place_at(builder, callee ? callee->start : arc->to),
                               .part = builder->part,
                               .inlined = PROFILE_NONE};
    key.caller = function_at(builder, arc->from);
    key.callee = function_at(builder, arc->to);
    uint32_t row = profile_call_row(builder->profile, &key);
    builder->profile->calls.items[row].count += arc->count;
    return row;
}

static void add_calls(struct builder *builder, const struct gmon_data *data)
{
    struct profile *profile = builder->profile;
    size_t arcs = data->arcs.count;
    uint32_t *rows = memory_zeroed(arcs, sizeof *rows);
    uint32_t *from = memory_zeroed(arcs, sizeof *from);
    uint32_t *to = memory_zeroed(arcs, sizeof *to);
    for (size_t arc = 0; arc < arcs; arc++) {
        rows[arc] = add_call(builder, &data->arcs.items[arc]);
        from[arc] = profile->calls.items[rows[arc]].caller;
        to[arc] = profile->calls.items[rows[arc]].callee;
    }
    size_t count = profile->functions.count;
    uint32_t *component_of = graph_components(count, from, to, arcs);
    struct component *components = memory_zeroed(count, sizeof *components);
    for (size_t i = 0; i < builder->booked.count; i++)
        components[component_of[builder->booked.items[i].function]].samples +=
            builder->booked.items[i].samples;
    for (size_t arc = 0; arc < arcs; arc++) {
        from[arc] = component_of[from[arc]];
        to[arc] = component_of[to[arc]];
    }
    cost_value *shares = memory_zeroed(arcs, sizeof *shares);
    propagate(data, components, count, from, to, shares);
    for (size_t arc = 0; arc < arcs; arc++)
        profile_call_values(profile, rows[arc])[builder->event] += shares[arc];
    free(shares);
    free(components);
    free(component_of);
    free(to);
    free(from);
    free(rows);
}

static bool add_event(struct builder *builder, const struct gmon_data *data, cost_value samples)
{
    struct loader *loader = builder->loader;
    struct profile *profile = builder->profile;
    builder->event = profile_add_event(profile, "samples");
    if (builder->event >= LOAD_EVENT_LIMIT || profile->events.items[builder->event].formula ||
        __builtin_add_overflow(loader->cost_magnitudes[builder->event], samples,
                               &loader->cost_magnitudes[builder->event]))
        return error_set(loader->error, "%s cannot be added to the other files; read it alone",
                         data->name);
    loader->records_event[builder->event] = true;
    if (data->samples_per_second) {
        char *long_name = memory_format("Samples of %g seconds", 1.0 / data->samples_per_second);
        profile->events.items[builder->event].long_name = profile_intern(profile, long_name);
        free(long_name);
    }
    return true;
}

bool gmon_build(struct loader *loader, const struct gmon_data *data,
                const struct gmon_program *program)
{
    struct profile *profile = loader->profile;
    struct builder builder = {.loader = loader, .profile = profile, .program = program};
    cost_value samples = 0;
    for (size_t i = 0; i < data->bins.count; i++)
        samples += data->bins.items[i].samples;
    if (!add_event(&builder, data, samples))
        return false;
    struct profile_part part = {.number = 1,
                                .command = profile->objects.items[program->object].path};
    builder.part = loader_add_part(loader, part);
    for (size_t i = 0; i < data->bins.count; i++)
        book_bin(&builder, &data->bins.items[i]);
    add_calls(&builder, data);
    VECTOR_FREE(&builder.booked);

    if (!profile->creator)
        profile->creator = profile_intern(profile, PRODUCER_GPROF_CREATOR);
    profile->has_lines = profile->calls_estimated = true;
    profile->has_addresses |= loader->options->detail == LOAD_INSTRUCTIONS;
    loader->has_calls = data->arcs.count > 0;
    loader->has_costs = loader->lacks_stacks = true;
    profile->is_cut |= data->cut;
    if (data->cut)
        profile_warn(profile, "%s: the file is cut short, so samples or calls are missing",
                     data->name);
    else if (!samples)
        profile_warn(profile,
                     "%s holds no time: gprof samples only the program's own code, every few "
                     "milliseconds, and cannot see shared libraries, the kernel or waiting. Use "
                     "`finegrind record` for exact costs or `finegrind sample` for time",
                     data->name);
    if (!data->cut && !data->arcs.count)
        profile_warn(profile, "%s holds no calls; give -pg when compiling as well as when linking",
                     data->name);
    return true;
}
