#include "symbols/lines.h"

#include "base/memory.h"
#include "symbols/address_table.h"
#include "symbols/go_table.h"
#include "symbols/object_private.h"
#include "symbols/table_cache.h"

#include <string.h>

#define SPANS_KEY UINT64_MAX

struct known_table {
    struct unit_table table;
    uint64_t unit;
    enum table_kind kind;
};

struct frame_owner {
    uint64_t first_frame;
    struct known_table *known;
};

/* Where the last lookup ended, within one span or between two. */
struct row_cursor {
    struct known_table *known; /* NULL between spans */
    const struct address_row *row, *last_row;
    uint64_t span_start, span_end;
};

struct lines {
    const struct line_source *source;
    struct table_cache *cache;
    bool source_is_open, spans_are_new;
    struct span_list spans;
    VECTOR(struct known_table *) tables;
    struct map table_indices; /* by unit and kind */
    VECTOR(struct frame_owner) frame_owners;
    uint32_t frame_count;
    struct row_cursor cursors[TABLE_KINDS];
};

static struct lines *open_lines(struct object *object)
{
    struct lines *lines = memory_zeroed(1, sizeof *lines);
    if (!object->info.has_debug_info)
        return lines;
    lines->source = object->go ? &go_source : &dwarf_source;
    debug_info_find_shared_file(object);
    const struct elf_file *files[] = {object->file, object->debug_file, object->shared_file};
    /* Go's table is read as fast as a cache. */
    lines->cache = object->go ? NULL : table_cache_open("lines", files, COUNT_OF(files));
    struct iovec stored = table_cache_find(lines->cache, SPANS_KEY);
    lines->source_is_open = lines->spans_are_new = !stored.iov_base;
    lines->spans = stored.iov_base ? (struct span_list){stored.iov_base,
                                                        stored.iov_len / sizeof *lines->spans.items}
                                   : lines->source->list_spans(object);
    return lines;
}

void lines_prepare(struct object *object)
{
    pthread_mutex_lock(&object->elf_lock);
    if (!object->lines)
        object->lines = open_lines(object);
    pthread_mutex_unlock(&object->elf_lock);
}

static uint64_t key_of(const struct known_table *known)
{
    return known->unit * TABLE_KINDS + known->kind;
}

static void fill_table(struct object *object, struct known_table *known)
{
    struct lines *lines = object->lines;
    struct unit_table *table = &known->table;
    VECTOR_PUSH(&table->texts, NULL);
    struct iovec stored = table_cache_find(lines->cache, key_of(known));
    /* Among the processes of a script or a build, another may have met this unit by now. */
    if (!stored.iov_base && !lines->source_is_open && table_cache_renew(lines->cache))
        stored = table_cache_find(lines->cache, key_of(known));
    if (stored.iov_base) {
        unit_table_unpack(table, stored.iov_base);
        return;
    }
    struct address_row none = {.index = known->kind == TABLE_OF_LINES ? NO_TEXT : LINES_NO_FRAME};
    VECTOR_PUSH(&table->rows, none);
    VECTOR_PUSH(&table->functions, none);
    lines->source->read[known->kind](object, known->unit, table);
    lines->source_is_open = table->changed = true;
}

static struct known_table *table_of(struct object *object, uint64_t unit, enum table_kind kind)
{
    struct lines *lines = object->lines;
    uint32_t *index = map_slot(&lines->table_indices, unit, kind);
    if (*index != MAP_ABSENT)
        return lines->tables.items[*index];
    *index = (uint32_t)lines->tables.count;
    struct known_table *known = memory_zeroed(1, sizeof *known);
    VECTOR_PUSH(&lines->tables, known);
    known->unit = unit;
    known->kind = kind;
    fill_table(object, known);
    known->table.first_frame = lines->frame_count;
    lines->frame_count += (uint32_t)known->table.frames.count;
    if (known->table.frames.count > 0)
        VECTOR_PUSH(&lines->frame_owners, (struct frame_owner){known->table.first_frame, known});
    return known;
}

static void advance(struct row_cursor *cursor, uint64_t address)
{
    enum {
        NEARBY_ROWS = 8
    };
    for (int i = 0; i < NEARBY_ROWS && cursor->row->address <= address; i++, cursor->row++)
        if (cursor->row == cursor->last_row || address < cursor->row[1].address)
            return;
    cursor->row = unit_table_row(&cursor->known->table.rows, address);
}

static void jump(struct object *object, enum table_kind kind, uint64_t address)
{
    struct lines *lines = object->lines;
    size_t rank = ADDRESS_TABLE_RANK(&lines->spans, address);
    struct unit_span span = rank ? lines->spans.items[rank - 1] : (struct unit_span){0};
    if (address >= span.end) {
        lines->cursors[kind] = (struct row_cursor){
            .span_start = span.end,
            .span_end = rank < lines->spans.count ? lines->spans.items[rank].start : UINT64_MAX};
        return;
    }
    struct known_table *known = table_of(object, span.unit, kind);
    const row_list *rows = &known->table.rows;
    lines->cursors[kind] = (struct row_cursor){known, unit_table_row(rows, address),
                                               &rows->items[rows->count - 1], span.start, span.end};
}

/* NULL if no unit holds the address. */
static inline const struct row_cursor *seek(struct object *object, enum table_kind kind,
                                            uint64_t address)
{
    if (!object->lines)
        lines_prepare(object);
    struct row_cursor *cursor = &object->lines->cursors[kind];
    if (address < cursor->span_start || address >= cursor->span_end)
        jump(object, kind, address);
    else if (cursor->known)
        advance(cursor, address);
    return cursor->known ? cursor : NULL;
}

struct source_line lines_find(struct object *object, uint64_t address)
{
    const struct row_cursor *at = seek(object, TABLE_OF_LINES, address);
    if (!at)
        return (struct source_line){0};
    return (struct source_line){at->known->table.texts.items[at->row->index], at->row->line};
}

static uint32_t frame_number(const struct unit_table *table, uint32_t frame)
{
    return frame == LINES_NO_FRAME ? frame : table->first_frame + frame;
}

uint32_t lines_find_inlined(struct object *object, uint64_t address)
{
    const struct row_cursor *at = seek(object, TABLE_OF_FRAMES, address);
    return at ? frame_number(&at->known->table, at->row->index) : LINES_NO_FRAME;
}

static struct table_frame described(struct object *object, struct known_table *known,
                                    uint32_t frame)
{
    struct unit_table *table = &known->table;
    if (table->frames.items[frame].name == NO_TEXT)
        object->lines->source->describe(object, known->unit, table,
                                        unit_table_change_frame(table, frame));
    return table->frames.items[frame];
}

/* The line, in the source of an inlined call, that led to an instruction within that call. With a
 * frame that is not around the instruction, it is the line in the real function. */
static struct source_line line_within(struct object *object, struct known_table *known,
                                      uint32_t frame, uint64_t address)
{
    const struct unit_table *table = &known->table;
    uint32_t inner = LINES_NO_FRAME;
    for (uint32_t at = unit_table_row(&table->rows, address)->index;
         at != frame && at != LINES_NO_FRAME; at = table->frames.items[at].parent)
        inner = at;
    if (inner == LINES_NO_FRAME)
        return lines_find(object, address);
    struct table_frame call = described(object, known, inner);
    return (struct source_line){table->texts.items[call.call_file], call.call_line};
}

/* Go declares no file for an inlined function, and GCC none for one that it made up. */
static struct source_line definition_of(struct object *object, struct known_table *known,
                                        uint32_t frame)
{
    struct table_frame found = described(object, known, frame);
    if (found.file == NO_TEXT)
        return line_within(object, known, frame, found.address);
    return (struct source_line){known->table.texts.items[found.file], found.line};
}

struct inlined_frame lines_inlined_frame(struct object *object, uint32_t frame)
{
    const struct lines *lines = object->lines;
    struct known_table *known =
        lines->frame_owners.items[ADDRESS_TABLE_RANK(&lines->frame_owners, frame) - 1].known;
    frame -= known->table.first_frame;
    const char *file = definition_of(object, known, frame).file;
    struct table_frame found = described(object, known, frame);
    const char **texts = known->table.texts.items;
    return (struct inlined_frame){texts[found.name],
                                  file,
                                  {texts[found.call_file], found.call_line},
                                  frame_number(&known->table, found.parent)};
}

struct source_line lines_find_definition(struct object *object, uint64_t start)
{
    struct source_line first = lines_find(object, start);
    const struct row_cursor *at = seek(object, TABLE_OF_FRAMES, start);
    if (!at || !first.file)
        return first;
    struct known_table *known = at->known;
    uint32_t frame = unit_table_row(&known->table.functions, start)->index;
    struct source_line defined = frame == LINES_NO_FRAME ? line_within(object, known, frame, start)
                                                         : definition_of(object, known, frame);
    return defined.file && strcmp(defined.file, first.file) != 0 ? defined : first;
}

void lines_save(struct object *object)
{
    struct lines *lines = object->lines;
    if (!lines || !lines->cache)
        return;
    if (lines->spans_are_new && lines->spans.count > 0)
        table_cache_add(lines->cache, SPANS_KEY, lines->spans.items,
                        lines->spans.count * sizeof *lines->spans.items);
    lines->spans_are_new = false;
    for (size_t i = 0; i < lines->tables.count; i++) {
        struct known_table *known = lines->tables.items[i];
        struct unit_table *table = &known->table;
        for (uint32_t frame = 0; table->is_worth_completing && frame < table->frames.count; frame++)
            described(object, known, frame);
        if (table->changed && !table->is_transient) {
            struct iovec packed = unit_table_pack(table);
            table_cache_add(lines->cache, key_of(known), packed.iov_base, packed.iov_len);
            free(packed.iov_base);
        }
        table->changed = table->is_worth_completing = false;
    }
    table_cache_save(lines->cache);
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    for (size_t i = 0; i < lines->tables.count; i++) {
        unit_table_free(&lines->tables.items[i]->table);
        free(lines->tables.items[i]);
    }
    VECTOR_FREE(&lines->tables);
    VECTOR_FREE(&lines->frame_owners);
    map_free(&lines->table_indices);
    table_cache_close(lines->cache);
    free(lines);
}
