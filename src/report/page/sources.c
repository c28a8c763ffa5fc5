/* Embeds the lines of source that ran, and those around them. */
#include "analysis/values.h"
#include "report/page/writer.h"

/* The most context that the viewer offers. */
#define CONTEXT_LINES 25U
#define LONGEST_LINE_BYTES 1000U

static int compare_places(const void *left, const void *right)
{
    const struct profile_place *a = left, *b = right;
    return COMPARE(hash_pair(a->file, a->line), hash_pair(b->file, b->line));
}

/* Returns whether the file has any of the lines. */
static bool put_lines(struct page_table *table, const struct source_file *file,
                      const struct profile_place *places, size_t count)
{
    uint64_t line = 1;
    for (size_t i = 0; i < count && places[i].line <= file->line_starts.count; i++) {
        if (places[i].line > line + CONTEXT_LINES)
            line = places[i].line - CONTEXT_LINES;
        for (; line <= (uint64_t)places[i].line + CONTEXT_LINES; line++) {
            size_t length;
            const char *text = source_line(file, (uint32_t)line, &length);
            if (!text)
                break;
            page_put_step(table, "line", line);
            page_put_bytes(table, "text", text,
                           length < LONGEST_LINE_BYTES ? length : LONGEST_LINE_BYTES);
            page_end_row(table);
        }
    }
    return line > 1;
}

/* The places are those of one file, in order. */
static void embed_file(struct page_writer *writer, struct page_table *sources, size_t row,
                       const struct profile_place *places, size_t count)
{
    struct source_file file;
    struct error problem = {{0}};
    bool embedded = false;
    if (source_open(writer->request->sources, profile_name(writer->profile, places->file), &file,
                    &problem)) {
        struct page_table lines = {0};
        embedded = put_lines(&lines, &file, places, count);
        page_table_write(&lines, writer->out, "source%zu", row);
        if (file.doubt)
            error_set(&problem, "%s %s", file.path, file.doubt);
        else if (places[count - 1].line > file.line_starts.count)
            error_set(&problem,
                      "%s is shorter than the profile says, so its lines may not be those that "
                      "ran; record again",
                      file.path);
    }
    if (embedded)
        VECTOR_PUSH(&writer->contents->sources, memory_copy_text(file.path));
    else
        writer->contents->missing_sources++;
    page_put(sources, "file", page_number_name(&writer->files, places->file));
    page_put_text(sources, "found_at", embedded ? file.path : "");
    page_put_text(sources, "problem", problem.message);
    page_end_row(sources);
    source_close(&file);
}

void page_embed_sources(struct page_writer *writer, const struct listing *lines)
{
    VECTOR(struct profile_place) places = {0};
    for (size_t i = 0; i < lines->spots.count; i++) {
        struct profile_place place = lines->spots.items[i].place;
        if (place.file != PROFILE_UNKNOWN && place.line > 0)
            VECTOR_PUSH(&places, place);
    }
    if (places.count == 0)
        return;
    qsort(places.items, places.count, sizeof *places.items, compare_places);
    struct page_table sources = {0};
    for (size_t first = 0, end = 0, row = 0; first < places.count; first = end) {
        while (end < places.count && places.items[end].file == places.items[first].file)
            end++;
        embed_file(writer, &sources, row++, places.items + first, end - first);
    }
    page_table_write(&sources, writer->out, "sources");
    VECTOR_FREE(&places);
}
