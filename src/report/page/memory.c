/* What `record --heap` and `--data` add to a page. Data is numbered as in the profile. */
#include "analysis/data.h"
#include "analysis/data_names.h"
#include "report/page/writer.h"

static void write_uses(struct page_writer *writer, const struct page_layer *layer,
                       const struct data_table *data)
{
    struct page_table table = {0};
    for (size_t i = 0; i < data->uses.count; i++) {
        struct data_use use = data->uses.items[i];
        page_put(&table, "datum", data->rows.items[use.row].datum);
        page_put(&table, "function", layer->functions[use.function]);
        page_put(&table, "file", page_number_name(&writer->files, use.file));
        page_put(&table, "line", use.line);
        page_put_costs(&table, layer, "cost", data_use_values(data, i));
        page_end_row(&table);
    }
    page_table_write(&table, writer->out, "%s/uses", layer->name);
}

static void write_data(struct page_writer *writer, const struct page_layer *layer,
                       const struct data_table *data)
{
    const struct profile *profile = writer->profile;
    struct map functions = {0}; /* by their interned names */
    for (size_t i = 0; i < layer->analysis->functions.count; i++) {
        const struct analysis_function *function = &layer->analysis->functions.items[i];
        *map_slot(&functions, (uintptr_t)function->name, function->inlined) = layer->functions[i];
    }
    struct page_table table = {0};
    for (size_t i = 0; i < data->rows.count; i++) {
        const struct data_row *row = &data->rows.items[i];
        const struct profile_datum *datum = data_row_datum(data, i);
        const struct profile_datum *home = data_names_home(profile, row->datum);
        uint32_t function = datum->kind == DATUM_HEAP
                                ? map_get(&functions, (uintptr_t)profile_name(profile, home->name),
                                          home->is_inlined)
                                : MAP_ABSENT;
        page_put(&table, "datum", row->datum);
        page_put(&table, "owner", data->rows.items[row->whole].datum);
        page_put_text(&table, "name", row->name);
        page_put_text(&table, "kind", profile_datum_kinds[datum->kind]);
        page_put_text(&table, "type", page_known_name(profile, datum->type));
        page_put(&table, "offset", datum->offset);
        page_put(&table, "bytes", (int64_t)datum->bytes);
        page_put(&table, "function", function == MAP_ABSENT ? -1 : (int64_t)function);
        page_put(&table, "file", page_number_name(&writer->files, row->file));
        page_put(&table, "line", row->line);
        page_end_row(&table);
    }
    page_table_write(&table, writer->out, "data");
    map_free(&functions);
}

static void write_heap(struct page_writer *writer)
{
    struct page_table table = {0};
    for (size_t i = 0; i < writer->profile->heap_points.count; i++) {
        struct profile_heap_point point = writer->profile->heap_points.items[i];
        page_put(&table, "clock", (int64_t)point.clock);
        page_put(&table, "live", (int64_t)point.live_bytes);
        page_end_row(&table);
    }
    page_table_write(&table, writer->out, "heap");
}

void page_write_memory(struct page_writer *writer, const struct page_layer *layer)
{
    bool is_whole = layer->analysis == writer->request->analysis;
    if (is_whole)
        write_heap(writer);
    if (layer->analysis->profile != writer->profile || !writer->profile->accesses.count)
        return;
    struct data_table data;
    data_table_build(&data, layer->analysis, NULL);
    write_uses(writer, layer, &data);
    if (is_whole)
        write_data(writer, layer, &data);
    data_table_free(&data);
}
