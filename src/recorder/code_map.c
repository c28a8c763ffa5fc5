#include "recorder/code_map.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "naming/code_mappings.h"
#include "recorder/memory/allocators.h"
#include "recorder/namesakes.h"
#include "recorder/rules.h"

#include <string.h>
#include <sys/param.h>

void code_map_init(struct code_map *map, const struct record_options *options)
{
    /* A plug-in may be unloaded and overwritten in place before its names are read. */
    *map = (struct code_map){.options = options,
                             .search = {.largest_copy = 8 << 20, .copies_plugins_only = true}};
    for (size_t i = 0; i < options->sysroots.count; i++)
        VECTOR_PUSH(&map->search.sysroots, options->sysroots.items[i]);
    for (size_t i = 0; i < options->debug_dirs.count; i++)
        VECTOR_PUSH(&map->search.debug_dirs, options->debug_dirs.items[i]);
}

static void leave_process(struct code_map *map)
{
    if (map->maps)
        fclose(map->maps);
    jit_map_close(map->jit);
    map->maps = NULL;
    map->jit = NULL;
}

void code_map_save_tables(struct code_map *map)
{
    for (size_t i = 0; i < map->files.count; i++)
        if (map->files.items[i]->object)
            object_save_tables(map->files.items[i]->object);
}

void code_map_follow(struct code_map *map, pid_t pid)
{
    struct jit_map *inherited = map->jit;
    map->jit = NULL;
    leave_process(map);
    map->pid = pid;
    map->maps = mappings_open(pid);
    /* Valgrind leaves generated code as addresses, and its users' tools name them afterwards. */
    if (map->options->compat_mode == COMPAT_NONE)
        map->jit = jit_map_open(pid, JIT_READ_PROMPTLY);
    if (inherited)
        jit_map_inherit(map->jit, inherited, jit_map_refreshed_at(inherited));
    jit_map_close(inherited);
}

void code_map_read_generated(const struct code_map *map, const struct session *session)
{
    if (map->jit)
        jit_map_refresh_at(map->jit, session->shared->virtual_time);
}

void code_map_restart(struct code_map *map, struct session *session)
{
    leave_process(map);
    map->objects.count = map->skipped.count = 0;
    map->symbol_count = 0;
    VECTOR_PUSH(&map->objects, (struct loaded_object){0});
    session->shared->objects[0].unnamed_rule = rules_for_object(map->options, NULL);
}

static bool is_stripped_loader(const struct code_file *file)
{
    return !object_info(file->object)->has_symbol_table &&
           strncmp(basename(file->path), "ld-", strlen("ld-")) == 0;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return hash_file_status(0, a) == hash_file_status(0, b);
}

bool code_map_is_all_packaged(const struct code_map *map)
{
    for (size_t i = 1; i < map->objects.count; i++) {
        const char *path = map->objects.items[i].file->path;
        if (!object_is_packaged(path) && strcmp(path, OBJECT_VDSO_NAME) != 0)
            return false;
    }
    return true;
}

/* A file that was just written can be written again with no change to its timestamps. */
static bool is_settled(const struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t tick = status->st_ctim.tv_nsec ? 20 * MILLISECOND : 2 * SECOND;
    return clock_nanoseconds(status->st_ctim) + tick < clock_nanoseconds(now);
}

/* `source` is where to read the file; NULL for the vDSO. */
static const struct code_file *open_file(struct code_map *map, const char *path, const char *source)
{
    struct stat status = {0};
    if (source && (stat(source, &status) != 0 || !S_ISREG(status.st_mode)))
        return NULL;
    for (size_t i = 0; i < map->files.count; i++) {
        const struct code_file *file = map->files.items[i];
        if (same_file(&file->status, &status) && strcmp(file->path, path) == 0)
            return file;
    }
    struct error ignored;
    struct code_file *file = memory_zeroed(1, sizeof *file);
    file->path = memory_copy_text(path);
    file->status = status;
    file->is_settled = is_settled(&status);
    file->object = source ? object_open(source, &map->search, &ignored)
                          : object_open_vdso(&map->search, &ignored);
    if (file->object && (map->options->compat_mode == COMPAT_NONE || is_stripped_loader(file)))
        file->unnamed = object_unnamed_functions(file->object, &file->unnamed_count);
    VECTOR_PUSH(&map->files, file);
    return file;
}

/* Merges the named functions and the unnamed ones, each in ascending order. */
static void add_symbols(struct code_map *map, struct session *session, struct loaded_object loaded,
                        struct recording_rule object_rule)
{
    const struct code_file *file = loaded.file;
    const struct object_info *info = object_info(file->object);
    bool seek_resolver = is_stripped_loader(file);
    struct map names = {0};
    size_t named = 0, unnamed = 0;
    while ((named < info->function_count || unnamed < file->unnamed_count) &&
           map->symbol_count < session->settings.room.symbols) {
        bool take_named = unnamed == file->unnamed_count ||
                          (named < info->function_count &&
                           info->functions[named].start < file->unnamed[unnamed].start);
        const struct object_function *function =
            take_named ? &info->functions[named++] : &file->unnamed[unnamed++];
        struct recording_rule rule =
            rules_for_function(map->options, object_rule, file->path, function);
        if (!take_named && seek_resolver && rules_is_resolver(file->object, function))
            rule.flags |= RULE_POP_ON_JUMP;
        else if (!take_named && map->options->compat_mode != COMPAT_NONE)
            continue;
        session->shared->symbols[map->symbol_count] = (struct recording_symbol){
            function->start + loaded.load_bias, (uint32_t)MIN(function->size, UINT32_MAX), rule,
            namesakes_distance(&names, function->raw_name, map->symbol_count)};
        map->symbol_count++;
    }
    map_free(&names);
}

static struct recording_range loaded_range(struct address_range range, uint64_t load_bias)
{
    uint64_t start = range.size ? range.start + load_bias : 0;
    return (struct recording_range){start, start + range.size};
}

static void skip_if_asked(const struct code_map *map, struct session *session, uint32_t index)
{
    bool is_asked = false;
    for (size_t i = 0; i < map->skipped.count; i++)
        is_asked |= same_file(&map->skipped.items[i], &map->objects.items[index].file->status);
    if (!is_asked)
        return;
    struct recording_session *shared = session->shared;
    struct recording_object *object = &shared->objects[index];
    object->unnamed_rule.flags |= RULE_SKIP;
    for (uint32_t i = 0; i < object->symbol_count && object->first_symbol + i < map->symbol_count;
         i++)
        shared->symbols[object->first_symbol + i].rule.flags |= RULE_SKIP;
    for (uint32_t i = session_counts(session).functions; i--;)
        if (shared->functions[i].object == index)
            shared->functions[i].rule.flags |= RULE_SKIP;
}

void code_map_skip(struct code_map *map, struct session *session, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    VECTOR_PUSH(&map->skipped, status);
    for (uint32_t i = 1; i < map->objects.count; i++)
        skip_if_asked(map, session, i);
}

static uint32_t add_object(struct code_map *map, struct session *session,
                           struct loaded_object loaded)
{
    for (size_t i = map->objects.count; i-- > 1;)
        if (map->objects.items[i].file == loaded.file &&
            map->objects.items[i].load_bias == loaded.load_bias)
            return (uint32_t)i;
    if (map->objects.count == RECORDING_OBJECT_LIMIT)
        return 0;
    const struct object_info *info = object_info(loaded.file->object);
    struct recording_object object = {
        .load_bias = loaded.load_bias,
        .text = loaded_range(info->text, loaded.load_bias),
        .first_symbol = map->symbol_count,
        .unnamed_rule = rules_for_object(map->options, loaded.file->path),
        .has_lines = info->has_debug_info,
    };
    if (map->options->skip_plt) {
        object.skipped[0] = loaded_range(info->plt, loaded.load_bias);
        object.skipped[1] = loaded_range(info->plt_sec, loaded.load_bias);
    }
    add_symbols(map, session, loaded, object.unnamed_rule);
    object.symbol_count = map->symbol_count - object.first_symbol;
    session_unmap_pages(&session->shared->symbols[object.first_symbol],
                        object.symbol_count * sizeof(struct recording_symbol));
    uint32_t index = (uint32_t)map->objects.count;
    session->shared->objects[index] = object;
    VECTOR_PUSH(&map->objects, loaded);
    allocators_describe(map, session, index);
    skip_if_asked(map, session, index);
    session->shared->count.symbols = map->symbol_count;
    session->shared->count.objects = index + 1;
    return index;
}

uint32_t code_map_expect(struct code_map *map, struct session *session, const char *path,
                         uint64_t load_bias)
{
    bool is_vdso = strcmp(path, OBJECT_VDSO_NAME) == 0;
    /* A file that has moved would get another name. */
    char *real = is_vdso ? NULL : realpath(path, NULL);
    const struct code_file *file =
        is_vdso || (real && strcmp(real, path) == 0) ? open_file(map, path, real) : NULL;
    free(real);
    return file && file->object ? add_object(map, session, (struct loaded_object){file, load_bias})
                                : 0;
}

bool code_map_is_unchanged(const struct code_file *file)
{
    struct stat status;
    return strcmp(file->path, OBJECT_VDSO_NAME) == 0 ||
           (stat(file->path, &status) == 0 && same_file(&file->status, &status) &&
            file->is_settled);
}

/* The collector's view of an address is `host_offset` below the kernel's. */
static uint32_t describe_in(struct code_map *map, struct session *session,
                            const struct mapping *mapping, uint64_t address, uint64_t bytes,
                            uint64_t host_offset)
{
    char *source = mapping_reachable_path(map->pid, mapping);
    struct loaded_object loaded = {0};
    if (source || strcmp(mapping->path, OBJECT_VDSO_NAME) == 0)
        loaded.file = open_file(map, mapping->path, source);
    free(source);
    /* Ask about these bytes alone: neighbouring segments can share one line of the maps. */
    uint64_t file_offset = mapping->file_offset + (address + host_offset - mapping->start);
    if (!loaded.file || !loaded.file->object ||
        !object_load_bias(loaded.file->object, address, bytes, file_offset, &loaded.load_bias))
        return 0;
    return add_object(map, session, loaded);
}

/* Code outside any file is a copy of a file's, or was generated and may have a jitdump file. */
static uint32_t describe_other(struct code_map *map, struct session *session, uint64_t address,
                               uint64_t host_offset)
{
    struct code_mappings mappings = code_mappings_read(map->pid, map->maps);
    uint32_t object = 0;
    for (size_t i = 0; i < mappings.all.count; i++) {
        struct mapping mapping = mappings.all.items[i];
        mapping.path = memory_copy_text(mapping.path);
        mapping_clean_path(&mapping);
        if (address + host_offset - mapping.start < mapping.end - mapping.start)
            object = describe_in(map, session, &mapping, address, 1, host_offset);
        char *dump = map->jit && jit_map_is_dump(mapping.path)
                         ? mapping_reachable_path(map->pid, &mapping)
                         : NULL;
        if (dump)
            jit_map_add_dump(map->jit, mapping.path, dump);
        free(dump);
        free(mapping.path);
    }
    code_mappings_free(&mappings);
    return object;
}

uint32_t code_map_describe(struct code_map *map, struct session *session, uint64_t address,
                           uint64_t bytes, uint64_t host_offset)
{
    struct mapping mapping;
    if (!map->maps || !mappings_find(map->maps, address + host_offset, &mapping))
        return 0;
    uint32_t object = describe_in(map, session, &mapping, address, bytes, host_offset);
    free(mapping.path);
    return object ? object : describe_other(map, session, address, host_offset);
}
