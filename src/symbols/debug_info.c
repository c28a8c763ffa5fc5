#include "symbols/debug_info.h"

#include "base/memory.h"
#include "symbols/address_table.h"
#include "symbols/debug_search.h"

#include <dwarf.h>
#include <string.h>

static struct elf_file *file_with_dwarf(const struct object *object)
{
    return object->debug_file ? object->debug_file : object->file;
}

/* The section holds a path and then a build id. */
void debug_info_find_shared_file(struct object *object)
{
    const struct elf_file *file = file_with_dwarf(object);
    Elf_Data *link = elf_file_section_data(file, ".gnu_debugaltlink", &(GElf_Shdr){0});
    size_t path_bytes = link ? strnlen(link->d_buf, link->d_size) + 1 : 0;
    if (!link || path_bytes >= link->d_size)
        return;
    char *build_id = build_id_text((char *)link->d_buf + path_bytes, link->d_size - path_bytes);
    object->shared_file = debug_search_shared_file(object->search, file, link->d_buf, build_id);
    free(build_id);
}

static void add_span(struct debug_info *info, const struct object *object, struct unit_span span)
{
    span.start = object_without_thumb_bit(object, span.start);
    if (span.start < span.end && object_holds_code(object, span.start))
        VECTOR_PUSH(&info->spans, span);
    info->units.items[span.unit].has_spans = true;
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
            add_span(info, object, (struct unit_span){start, start + bytes, rank - 1});
    }
}

static void add_own_spans(struct debug_info *info, const struct object *object, size_t unit)
{
    Dwarf_Die *die = &info->units.items[unit].die;
    Dwarf_Addr base;
    struct unit_span span = {.unit = unit};
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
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
            add_own_spans(info, object, i);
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
    struct elf_file *file = file_with_dwarf(object);
    if (object->info.has_debug_info)
        info->own = dwarf_file_open(file);
    if (info->own.dwarf) {
        if (object->shared_file)
            info->shared = dwarf_file_open(object->shared_file);
        if (info->shared.dwarf)
            dwarf_setalt(info->own.dwarf, info->shared.dwarf);
        index_units(info, object);
        separate_spans(info);
        if (info->discarded_code_overlaps)
            dwarf_file_move_discarded_lines(&info->own, file);
    }
    return info;
}

struct debug_info *debug_info_of(struct object *object)
{
    pthread_mutex_lock(&object->elf_lock);
    if (!object->debug_info)
        object->debug_info = read_debug_info(object);
    pthread_mutex_unlock(&object->elf_lock);
    return object->debug_info;
}

Dwarf_Die *debug_info_unit(struct debug_info *info, uint64_t unit)
{
    return unit < info->units.count ? &info->units.items[unit].die : NULL;
}

struct unit *debug_info_entries(struct object *object, uint64_t index)
{
    struct debug_info *info = debug_info_of(object);
    struct unit *unit = index < info->units.count ? &info->units.items[index] : NULL;
    if (!unit || unit->entries.addr)
        return unit;
    /* libdw finds a .dwo file. */
    uint8_t type = 0;
    dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->entries, NULL, NULL, NULL);
    unit->is_split = type == DW_UT_skeleton;
    if (unit->is_split && !unit->entries.addr) {
        if (!info->package)
            info->package = dwarf_package_open(
                debug_search_package(object->search, object->info.path, object->info.debug_path));
        unit->is_packaged =
            dwarf_package_unit(info->package, file_with_dwarf(object), &unit->die, &unit->entries);
    }
    if (!unit->entries.addr)
        unit->entries = unit->die;
    return unit;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    VECTOR_FREE(&info->units);
    VECTOR_FREE(&info->spans);
    VECTOR_FREE(&info->paths);
    VECTOR_FREE(&info->qualified_names);
    VECTOR_FREE(&info->children);
    map_free(&info->children_of_scope);
    map_free(&info->overloads_in_scope);
    map_free(&info->ordinal_of_class);
    map_free(&info->variable_at);
    VECTOR_FREE(&info->variables);
    map_free(&info->path_of_entry);
    map_free(&info->qualified_name_of_die);
    arena_free(&info->arena);
    dwarf_package_close(info->package);
    dwarf_file_close(&info->own);
    dwarf_file_close(&info->shared);
    free(info);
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

const char *debug_info_file(struct debug_info *info, Dwarf_Die *unit, uint64_t entry)
{
    uint32_t *file = map_slot(&info->path_of_entry, (uintptr_t)unit->cu, entry);
    if (*file != MAP_ABSENT)
        return info->paths.items[*file];
    *file = 0;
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
    return info->paths.items[*file];
}

const char *debug_info_attribute_file(struct debug_info *info, const struct unit *unit,
                                      Dwarf_Attribute *attribute)
{
    Dwarf_Word entry;
    Dwarf_Die owner = unit ? unit->die : (Dwarf_Die){0};
    if (dwarf_formudata(attribute, &entry) != 0 ||
        (!(unit && unit->is_packaged) &&
         !dwarf_cu_die(attribute->cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL)))
        return NULL;
    return debug_info_file(info, &owner, entry);
}
