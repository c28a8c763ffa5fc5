#include "symbols/debug_info.h"

#include "base/memory.h"
#include "symbols/address_table.h"
#include "symbols/debug_search.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>

static void open_shared_file(struct debug_info *info, struct object_search *search,
                             const struct elf_file *file)
{
    const char *name;
    const void *id;
    ssize_t id_bytes = dwelf_dwarf_gnu_debugaltlink(info->own.dwarf, &name, &id);
    if (id_bytes <= 0)
        return;
    char *build_id = build_id_text(id, (size_t)id_bytes);
    info->shared_file = debug_search_shared_file(search, file, name, build_id);
    free(build_id);
    if (info->shared_file)
        info->shared = dwarf_file_open(info->shared_file);
    if (info->shared.dwarf)
        dwarf_setalt(info->own.dwarf, info->shared.dwarf);
}

static void add_span(struct debug_info *info, const struct object *object, struct unit_span span)
{
    span.start = object_without_thumb_bit(object, span.start);
    if (span.start < span.end && object_holds_code(object, span.start))
        VECTOR_PUSH(&info->spans, span);
    span.unit->has_spans = true;
    info->discarded_code_overlaps |= span.start == 0 && span.end > object->info.text.start;
}

static void add_listed_spans(struct debug_info *info, const struct object *object)
{
    Dwarf_Aranges *list;
    size_t count;
    if (dwarf_getaranges(info->own.dwarf, &list, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word bytes;
        Dwarf_Off offset;
        dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &bytes, &offset);
        size_t rank = ADDRESS_TABLE_RANK(&info->units, offset);
        if (rank > 0 && info->units.items[rank - 1].offset == offset)
            add_span(info, object,
                     (struct unit_span){start, start + bytes, &info->units.items[rank - 1]});
    }
}

static void add_own_spans(struct debug_info *info, const struct object *object, struct unit *unit)
{
    Dwarf_Addr base;
    struct unit_span span = {.unit = unit};
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->die, at, &base, &span.start, &span.end)) > 0;)
        add_span(info, object, span);
}

/* .debug_aranges saves decoding each unit's first entry, but clang's units are not in it. */
static void index_units(struct debug_info *info, const struct object *object)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;
    while (dwarf_get_units(info->own.dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            VECTOR_PUSH(&info->units, (struct unit){.offset = dwarf_dieoffset(&die), .die = die});
    add_listed_spans(info, object);
    for (size_t i = 0; i < info->units.count; i++)
        if (!info->units.items[i].has_spans)
            add_own_spans(info, object, &info->units.items[i]);
}

/* Every unit that had a copy of a merged function may claim it; the linker kept the first. */
static void separate_spans(struct debug_info *info)
{
    ADDRESS_TABLE_SORT(&info->spans);
    size_t kept = 0;
    uint64_t free_from = 0;
    for (size_t i = 0; i < info->spans.count; i++) {
        struct unit_span span = info->spans.items[i];
        span.start = span.start < free_from ? free_from : span.start;
        if (span.start < span.end) {
            info->spans.items[kept++] = span;
            free_from = span.end;
        }
    }
    info->spans.count = kept;
}

static struct debug_info *read_debug_info(struct object *object)
{
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    VECTOR_PUSH(&info->paths, NULL);
    struct elf_file *file = object->debug_file ? object->debug_file : object->file;
    if (object->info.has_debug_info)
        info->own = dwarf_file_open(file);
    if (info->own.dwarf) {
        open_shared_file(info, object->search, file);
        index_units(info, object);
        separate_spans(info);
        if (info->discarded_code_overlaps)
            dwarf_file_move_discarded_lines(&info->own, file);
    }
    return info;
}

void lines_prepare(struct object *object)
{
    pthread_mutex_lock(&object->elf_lock);
    if (!object->debug_info)
        object->debug_info = read_debug_info(object);
    pthread_mutex_unlock(&object->elf_lock);
}

struct debug_info *debug_info_of(struct object *object)
{
    if (!object->debug_info)
        lines_prepare(object);
    return object->debug_info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->units.count; i++)
        for (int kind = 0; kind < ROW_KINDS; kind++)
            VECTOR_FREE(&info->units.items[i].rows[kind]);
    VECTOR_FREE(&info->units);
    VECTOR_FREE(&info->spans);
    VECTOR_FREE(&info->paths);
    VECTOR_FREE(&info->calls);
    VECTOR_FREE(&info->qualified_names);
    VECTOR_FREE(&info->children);
    map_free(&info->children_of_scope);
    map_free(&info->overloads_in_scope);
    map_free(&info->ordinal_of_class);
    map_free(&info->path_of_entry);
    map_free(&info->qualified_name_of_die);
    arena_free(&info->arena);
    dwarf_file_close(&info->own);
    dwarf_file_close(&info->shared);
    elf_file_close(info->shared_file);
    free(info);
}

static const struct address_row *advance(struct row_cursor *cursor, uint64_t address)
{
    enum {
        NEARBY_ROWS = 8
    };
    if (address < cursor->span_start || address >= cursor->span_end ||
        address < cursor->row->address)
        return NULL;
    for (int i = 0; i < NEARBY_ROWS; i++, cursor->row++)
        if (cursor->row == cursor->last_row || address < cursor->row[1].address)
            return cursor->row;
    return NULL;
}

const struct address_row *debug_info_find_row(struct object *object, enum row_kind kind,
                                              row_reader *read_rows, uint64_t address)
{
    struct debug_info *info = debug_info_of(object);
    struct row_cursor *cursor = &info->cursors[kind];
    const struct address_row *row = advance(cursor, address);
    if (row)
        return row;
    size_t rank = ADDRESS_TABLE_RANK(&info->spans, address);
    if (rank == 0 || address >= info->spans.items[rank - 1].end)
        return NULL;
    const struct unit_span *span = &info->spans.items[rank - 1];
    row_table *rows = &span->unit->rows[kind];
    if (rows->count == 0)
        read_rows(object, span->unit);
    *cursor = (struct row_cursor){.row = &rows->items[ADDRESS_TABLE_RANK(rows, address) - 1],
                                  .last_row = &rows->items[rows->count - 1],
                                  .span_start = span->start,
                                  .span_end = span->end};
    return cursor->row;
}

/* libdw has joined the name to its include directory. Where that is relative, Callgrind puts the
 * compilation directory before it. */
static const char *full_path(struct debug_info *info, Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *directory =
        dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
    if (path[0] == '/' || !directory || !*directory)
        return path;
    /* Before DWARF 5, directory 0 stands for the compilation directory itself. */
    Dwarf_Half version = 0;
    size_t length = strlen(directory);
    dwarf_cu_die(unit->cu, &(Dwarf_Die){0}, &version, NULL, NULL, NULL, NULL, NULL);
    if (version < 5 && strncmp(path, directory, length) == 0 && path[length] == '/' &&
        !strchr(path + length + 1, '/'))
        return path;
    char *joined = arena_allocate(&info->arena, length + strlen(path) + 2);
    stpcpy(stpcpy(stpcpy(joined, directory), "/"), path);
    return joined;
}

uint32_t debug_info_file(struct debug_info *info, Dwarf_Die *unit, uint64_t entry)
{
    uint32_t *file = map_slot(&info->path_of_entry, (uintptr_t)unit->cu, entry);
    if (*file != MAP_ABSENT)
        return *file;
    *file = LINES_NO_FILE;
    Dwarf_Files *files;
    size_t count;
    const char *path = dwarf_getsrcfiles(unit, &files, &count) == 0 && entry < count
                           ? dwarf_filesrc(files, (size_t)entry, NULL, NULL)
                           : NULL;
    /* "???" is libdw's filler for entry 0, which exists only from DWARF 5 on. */
    if (path && strcmp(path, "???") != 0) {
        *file = (uint32_t)info->paths.count;
        VECTOR_PUSH(&info->paths, full_path(info, unit, path));
    }
    return *file;
}
