#include "naming/naming.h"

#include "base/memory.h"
#include "naming/script_names.h"
#include "symbols/lines.h"
#include "symbols/names.h"

#include <inttypes.h>
#include <string.h>

#define NOT_CACHED (UINT32_MAX - 1)

/* The profile's index for each of an object's, or NOT_CACHED. */
typedef VECTOR(uint32_t) index_cache;

struct named_object {
    struct object *object;
    index_cache frames;
};

struct named_function {
    struct profile_function function;
    uint32_t index; /* in the profile, or NOT_CACHED */
};

struct script_entry {
    uint32_t function, file, line;
};

struct naming {
    struct profile *profile;
    struct naming_options options;
    VECTOR(struct named_object) objects; /* parallel to the profile's */
    struct map function_indices;         /* by object and start */
    VECTOR(struct named_function) functions;
    struct map entry_indices; /* by object and start */
    VECTOR(struct profile_place) entries;
    struct map inlined_names; /* by the address of the raw name */
    struct map files;         /* by the address of the path */
    const char *last_path;
    uint32_t last_file;
    VECTOR(struct script_entry) scripts;
    struct map script_indices; /* by the address of the code's name */
};

struct naming *naming_create(struct profile *profile, struct naming_options options)
{
    struct naming *naming = memory_zeroed(1, sizeof *naming);
    naming->profile = profile;
    naming->options = options;
    return naming;
}

void naming_free(struct naming *naming)
{
    if (!naming)
        return;
    for (size_t i = 0; i < naming->objects.count; i++)
        VECTOR_FREE(&naming->objects.items[i].frames);
    VECTOR_FREE(&naming->objects);
    map_free(&naming->function_indices);
    VECTOR_FREE(&naming->functions);
    map_free(&naming->entry_indices);
    VECTOR_FREE(&naming->entries);
    map_free(&naming->inlined_names);
    map_free(&naming->files);
    map_free(&naming->script_indices);
    VECTOR_FREE(&naming->scripts);
    free(naming);
}

struct object *naming_object(const struct naming *naming, uint32_t object)
{
    return object < naming->objects.count ? naming->objects.items[object].object : NULL;
}

struct profile *naming_profile(const struct naming *naming)
{
    return naming->profile;
}

/* A path that is loaded again after the file was rebuilt is another object. */
static uint32_t object_index(struct naming *naming, const char *path, const char *build_id)
{
    struct profile *profile = naming->profile;
    uint32_t index = profile_add_object(profile, profile_intern(profile, path));
    const struct object *known = naming_object(naming, index);
    if (!known || !*build_id || strcmp(object_info(known)->build_id, build_id) == 0)
        return index;
    char *distinct = memory_format("%s (build %.8s)", path, build_id);
    return profile_add_object(profile, profile_intern_and_free(profile, distinct));
}

uint32_t naming_add_object(struct naming *naming, struct object *object, const char *path,
                           uint64_t load_bias)
{
    struct profile *profile = naming->profile;
    const struct object_info *info = object ? object_info(object) : NULL;
    if (!path && !info)
        return PROFILE_UNKNOWN;
    uint32_t index = object_index(naming, path ? path : info->path, info ? info->build_id : "");
    while (naming->objects.count <= index)
        VECTOR_PUSH(&naming->objects, (struct named_object){0});
    if (naming->objects.items[index].object)
        return index;
    naming->objects.items[index].object = object;
    uint32_t build_id =
        info && *info->build_id ? profile_intern(profile, info->build_id) : PROFILE_UNKNOWN;
    struct profile_object *added = &profile->objects.items[index];
    added->load_bias = load_bias;
    if (info) {
        added->build_id = build_id;
        added->machine = info->machine;
    }
    return index;
}

static uint32_t *cache_slot(index_cache *cache, uint32_t index)
{
    while (cache->count <= index)
        VECTOR_PUSH(cache, NOT_CACHED);
    return &cache->items[index];
}

static uint32_t file_name(struct naming *naming, const char *path)
{
    if (!path)
        return PROFILE_UNKNOWN;
    if (path != naming->last_path) {
        uint32_t *name = map_slot(&naming->files, (uintptr_t)path, 0);
        if (*name == MAP_ABSENT)
            *name = profile_intern(naming->profile, path);
        naming->last_path = path;
        naming->last_file = *name;
    }
    return naming->last_file;
}

static struct profile_place place_by(struct source_line (*find)(struct object *, uint64_t),
                                     struct naming *naming, uint32_t object, uint64_t address)
{
    if (!naming_object(naming, object))
        return (struct profile_place){.address = address};
    struct source_line line = find(naming_object(naming, object), address);
    return (struct profile_place){address, file_name(naming, line.file), line.line};
}

struct profile_place naming_place(struct naming *naming, uint32_t object, uint64_t address)
{
    return place_by(lines_find, naming, object, address);
}

struct profile_place naming_entry(struct naming *naming, uint32_t object, uint64_t start)
{
    uint32_t *index = map_slot(&naming->entry_indices, object, start);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)naming->entries.count;
        VECTOR_PUSH(&naming->entries,
                    place_by(naming->options.callgrind_names ? lines_find : lines_find_definition,
                             naming, object, start));
    }
    return naming->entries.items[*index];
}

static uint32_t symbol_name(struct naming *naming, const char *raw_name)
{
    return profile_intern_and_free(naming->profile,
                                   name_of_symbol(raw_name, !naming->options.keep_mangled));
}

static uint32_t inlined_name(struct naming *naming, const char *raw_name)
{
    uint32_t *name = map_slot(&naming->inlined_names, (uintptr_t)raw_name, 0);
    if (*name == MAP_ABSENT)
        *name = symbol_name(naming, raw_name);
    return *name;
}

/* NOLINTNEXTLINE(misc-no-recursion): frames nest a few hundred deep at most. */
static uint32_t intern_frame(struct naming *naming, struct named_object *named, uint32_t frame)
{
    if (frame == LINES_NO_FRAME)
        return PROFILE_NONE;
    if (*cache_slot(&named->frames, frame) == NOT_CACHED) {
        struct inlined_frame found = lines_inlined_frame(named->object, frame);
        struct profile_inline interned = {.parent = intern_frame(naming, named, found.parent),
                                          .call_line = found.call.line};
        interned.name = inlined_name(naming, found.name);
        interned.file = file_name(naming, found.file);
        interned.call_file = file_name(naming, found.call.file);
        named->frames.items[frame] = profile_add_inline(naming->profile, interned);
    }
    return named->frames.items[frame];
}

uint32_t naming_inlined(struct naming *naming, uint32_t object, uint64_t address)
{
    if (naming->options.no_inlines || !naming_object(naming, object))
        return PROFILE_NONE;
    struct named_object *named = &naming->objects.items[object];
    return intern_frame(naming, named, lines_find_inlined(named->object, address));
}

static char *name_without_symbol(const struct naming *naming, uint32_t object, uint64_t start)
{
    if (naming->options.callgrind_names || object == PROFILE_UNKNOWN)
        return memory_format("0x%016" PRIx64, start);
    struct object *opened = naming_object(naming, object);
    const char *target = opened ? object_stub_target(opened, start, &start) : NULL;
    if (!target)
        return name_of_offset(
            profile_name(naming->profile, naming->profile->objects.items[object].path), start);
    char *target_name = name_of_symbol(target, !naming->options.keep_mangled);
    char *name = memory_format("%s@plt", target_name);
    free(target_name);
    return name;
}

static const struct object_function *bounds_of(struct naming *naming, uint32_t object,
                                               uint64_t address)
{
    struct object *opened = naming_object(naming, object);
    const struct object_function *bounds = opened ? object_function_at(opened, address) : NULL;
    if (opened && !bounds && !naming->options.callgrind_names)
        bounds = object_unnamed_function_at(opened, address);
    return bounds;
}

uint64_t naming_function_start(struct naming *naming, uint32_t object, uint64_t address)
{
    const struct object_function *bounds = bounds_of(naming, object, address);
    return bounds ? bounds->start : address;
}

static struct named_function *name_function(struct naming *naming, uint32_t object,
                                            uint64_t address)
{
    const struct object_function *bounds = bounds_of(naming, object, address);
    uint64_t start = bounds ? bounds->start : address;
    uint32_t *index = map_slot(&naming->function_indices, object, start);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)naming->functions.count;
        uint32_t name = bounds && bounds->raw_name
                            ? symbol_name(naming, bounds->raw_name)
                            : profile_intern_and_free(naming->profile,
                                                      name_without_symbol(naming, object, start));
        uint32_t file = naming_entry(naming, object, start).file;
        VECTOR_PUSH(&naming->functions, (struct named_function){{name, file, object}, NOT_CACHED});
    }
    return &naming->functions.items[*index];
}

void naming_prepare_function(struct naming *naming, uint32_t object, uint64_t address)
{
    name_function(naming, object, address);
}

uint32_t naming_function(struct naming *naming, uint32_t object, uint64_t address)
{
    struct named_function *named = name_function(naming, object, address);
    if (named->index == NOT_CACHED)
        named->index = profile_add_function(naming->profile, named->function);
    return named->index;
}

static const struct script_entry *script_entry(struct naming *naming, const struct jit_code *code)
{
    uint32_t *index = map_slot(&naming->script_indices, (uintptr_t)code->name, 0);
    if (*index != MAP_ABSENT)
        return &naming->scripts.items[*index];
    *index = (uint32_t)naming->scripts.count;
    struct profile *profile = naming->profile;
    struct script_function script = script_function_of(code->name);
    struct source_line first = jit_code_line(code, code->range.start);
    struct profile_function function = {
        .object = profile_add_object(profile, profile_intern(profile, PROFILE_JIT_OBJECT))};
    function.name = profile_intern_and_free(profile, script.name);
    function.file =
        script.file ? profile_intern_and_free(profile, script.file) : file_name(naming, first.file);
    VECTOR_PUSH(&naming->scripts,
                (struct script_entry){profile_add_function(profile, function), function.file,
                                      script.file ? script.line : first.line});
    return &naming->scripts.items[naming->scripts.count - 1];
}

uint32_t naming_generated_function(struct naming *naming, const struct jit_code *code)
{
    return script_entry(naming, code)->function;
}

struct profile_place naming_generated_place(struct naming *naming, const struct jit_code *code,
                                            uint64_t address)
{
    struct source_line line = jit_code_line(code, address);
    const struct script_entry *entry = script_entry(naming, code);
    return (struct profile_place){address, line.file ? file_name(naming, line.file) : entry->file,
                                  line.line ? line.line : entry->line};
}
