#include "analysis/data.h"

#include "analysis/data_names.h"
#include "analysis/values.h"

static uint32_t owner_of(const struct profile *profile, uint32_t datum)
{
    return profile->data.items[datum].kind == DATUM_FIELD ? profile->data.items[datum].parent
                                                          : datum;
}

struct builder {
    struct data_table *table;
    uint32_t *names, *rows; /* by datum */
    struct map uses;
};

static uint32_t find_row(struct builder *builder, uint32_t datum, uint32_t whole)
{
    struct data_table *table = builder->table;
    const struct profile *profile = table->analysis->profile;
    if (builder->rows[datum] == PROFILE_NONE) {
        uint32_t row = builder->rows[datum] = (uint32_t)table->rows.count;
        const struct profile_datum *home = data_names_home(profile, datum);
        VECTOR_PUSH(&table->rows,
                    (struct data_row){datum, whole == PROFILE_NONE ? row : whole, home->file,
                                      home->line, profile_name(profile, builder->names[datum])});
        VALUES_APPEND(&table->row_values, table->analysis->event_count);
    }
    return builder->rows[datum];
}

static void add_access(struct builder *builder, size_t index, uint32_t function)
{
    struct data_table *table = builder->table;
    const struct profile *profile = table->analysis->profile;
    const struct profile_access *access = &profile->accesses.items[index];
    const cost_value *values = profile_access_values(profile, index);
    size_t events = table->analysis->event_count;
    uint32_t whole = find_row(builder, owner_of(profile, access->datum), PROFILE_NONE);
    struct data_use use = {find_row(builder, access->datum, whole), function, access->at.place.file,
                           access->at.place.line};
    values_add(table->row_values.items + whole * events, values, events);
    if (use.row != whole)
        values_add(table->row_values.items + use.row * events, values, events);
    uint32_t *slot =
        map_slot(&builder->uses, hash_pair(use.row, use.function), hash_pair(use.file, use.line));
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)table->uses.count;
        VECTOR_PUSH(&table->uses, use);
        VALUES_APPEND(&table->use_values, events);
    }
    values_add(table->use_values.items + *slot * events, values, events);
}

void data_table_build(struct data_table *table, const struct analysis *analysis,
                      const struct function_filter *filter)
{
    struct profile *profile = analysis->profile;
    *table = (struct data_table){.analysis = analysis};
    struct builder builder = {.table = table,
                              .names = data_names_make(profile),
                              .rows = indices_allocate(profile->data.count)};
    bool *passes = memory_zeroed(analysis->functions.count, sizeof *passes);
    for (size_t i = 0; i < analysis->functions.count; i++)
        passes[i] = !filter || function_filter_passes(filter, &analysis->functions.items[i]);
    for (size_t i = 0; i < profile->accesses.count; i++) {
        const struct profile_cost *at = &profile->accesses.items[i].at;
        if (!analysis_counts_part(analysis, at->part))
            continue;
        uint32_t function = analysis_function_of(analysis, at->function, at->inlined);
        if (passes[function])
            add_access(&builder, i, function);
    }
    free(passes);
    free(builder.names);
    free(builder.rows);
    map_free(&builder.uses);
}

void data_table_free(struct data_table *table)
{
    VECTOR_FREE(&table->rows);
    VECTOR_FREE(&table->uses);
    VECTOR_FREE(&table->row_values);
    VECTOR_FREE(&table->use_values);
}

char *data_row_title(const struct data_table *table, size_t row)
{
    const struct data_row *own = &table->rows.items[row];
    return own->whole == row ? memory_copy_text(own->name)
                             : data_names_join(table->rows.items[own->whole].name, own->name);
}

static void replace_costs(struct profile *profile)
{
    profile_forget_rows(profile);
    profile->costs.count = profile->cost_values.count = 0;
    profile->calls.count = profile->call_values.count = profile->jumps.count = 0;
    profile->stacks.count = profile->stack_values.count = 0;
    profile->splits.count = profile->split_values.count = 0;
    profile->has_call_graph = false;
    for (size_t i = 0; i < profile->accesses.count; i++)
        memcpy(profile_add_cost(profile, profile->accesses.items[i].at),
               profile_access_values(profile, i), profile->events.count * sizeof(cost_value));
}

/* A pattern that is a whole title means no other, so "a" can be told from "area". */
static bool *match_titles(struct profile *profile, struct patterns patterns)
{
    uint32_t *names = data_names_make(profile);
    bool *exact = memory_zeroed(profile->data.count, sizeof *exact);
    bool *loose = memory_zeroed(profile->data.count, sizeof *loose);
    size_t exact_count = 0;
    for (uint32_t i = 0; i < profile->data.count; i++) {
        uint32_t owner = owner_of(profile, i);
        if (profile->data.items[i].kind == DATUM_CALLER)
            continue;
        char *title = owner == i ? memory_copy_text(profile_name(profile, names[i]))
                                 : data_names_join(profile_name(profile, names[owner]),
                                                   profile_name(profile, names[i]));
        for (size_t j = 0; j < patterns.count; j++)
            exact[i] |= strcmp(patterns.items[j], title) == 0;
        exact_count += exact[i];
        exact[i] |= exact[owner];
        loose[i] =
            loose[owner] || function_filter_passes(&(struct function_filter){.names = patterns},
                                                   &(struct analysis_function){.name = title});
        free(title);
    }
    free(names);
    free(exact_count >= patterns.count ? loose : exact);
    return exact_count >= patterns.count ? exact : loose;
}

bool data_select(struct profile *profile, struct patterns patterns)
{
    bool *matches = match_titles(profile, patterns);
    size_t kept = 0, events = profile->events.count;
    for (size_t i = 0; i < profile->accesses.count; i++) {
        if (!matches[profile->accesses.items[i].datum])
            continue;
        memmove(profile_access_values(profile, kept), profile_access_values(profile, i),
                events * sizeof(cost_value));
        profile->accesses.items[kept++] = profile->accesses.items[i];
    }
    free(matches);
    profile->accesses.count = kept;
    profile->access_values.count = kept * events;
    replace_costs(profile);
    return kept > 0;
}

void data_become_functions(struct profile *profile, struct profile *base)
{
    replace_costs(profile);
    uint32_t *names = data_names_make_comparable(profile, base);
    uint32_t *functions = indices_allocate(profile->data.count);
    for (size_t i = 0; i < profile->costs.count; i++) {
        uint32_t datum = owner_of(profile, profile->accesses.items[i].datum);
        if (functions[datum] == PROFILE_NONE) {
            const char *kind = profile_datum_kinds[profile->data.items[datum].kind];
            uint32_t object = profile_add_object(profile, profile_intern(profile, kind));
            functions[datum] = profile_add_function(
                profile, (struct profile_function){names[datum],
                                                   data_names_home(profile, datum)->file, object});
        }
        profile->costs.items[i].function = functions[datum];
        profile->costs.items[i].inlined = PROFILE_NONE;
    }
    free(functions);
    free(names);
}
