#include "recorder/memory/allocators.h"

#include "base/memory.h"
#include "base/prefix.h"
#include "base/wildcard.h"
#include "profile/lacks.h"
#include "symbols/address_table.h"
#include "symbols/names.h"
#include "symbols/variables.h"

#include <sys/param.h>

struct known {
    const char *name;
    struct recording_allocator does;
};

// clang-format off
#define RETURNS(size, count) {ALLOCATOR_RETURNS, size, count, 0, false}
#define STORES(size) {ALLOCATOR_STORES, size, 0, 1, false}
#define RESIZES(block, size, count) {ALLOCATOR_RESIZES, size, count, block, false}
#define FREES {ALLOCATOR_FREES, 0, 0, 1, false}

/* These may follow one of the prefixes of jemalloc, tcmalloc and mimalloc. */
static const struct known c_functions[] = {
    {"malloc", RETURNS(1, 0)}, {"valloc", RETURNS(1, 0)}, {"pvalloc", RETURNS(1, 0)},
    {"mallocx", RETURNS(1, 0)}, {"calloc", RETURNS(2, 1)},
    {"memalign", RETURNS(2, 0)}, {"aligned_alloc", RETURNS(2, 0)}, {"posix_memalign", STORES(3)},
    {"realloc", RESIZES(1, 2, 0)}, {"rallocx", RESIZES(1, 2, 0)},
    {"reallocarray", RESIZES(1, 3, 2)}, {"xallocx", {ALLOCATOR_RESIZES_IN_PLACE, 2, 0, 1, false}},
    {"free", FREES}, {"cfree", FREES}, {"free_sized", FREES}, {"free_aligned_sized", FREES},
    {"dallocx", FREES}, {"sdallocx", FREES},
};
static const char *const prefixes[] = {"", "__libc_", "je_", "_rjem_", "tc_", "mi_"};

/* These follow "mi_", or "mi_heap_" and then come after one more argument. */
static const struct known mimalloc_functions[] = {
    {"malloc", RETURNS(1, 0)}, {"zalloc", RETURNS(1, 0)}, {"calloc", RETURNS(2, 1)},
    {"mallocn", RETURNS(2, 1)}, {"realloc", RESIZES(1, 2, 0)}, {"reallocf", RESIZES(1, 2, 0)},
    {"reallocn", RESIZES(1, 3, 2)}, {"rezalloc", RESIZES(1, 2, 0)}, {"recalloc", RESIZES(1, 3, 2)},
    {"alloc_new", RETURNS(1, 0)}, {"alloc_new_n", RETURNS(2, 1)},
    {"strdup", {.action = ALLOCATOR_RETURNS_TEXT}}, {"strndup", {.action = ALLOCATOR_RETURNS_TEXT}},
};

/* Any of these may end a name of mimalloc's or tcmalloc's, in the reverse order. */
static const char *const variants[] = {"_nothrow", "_at", "_aligned", "_sized", "_small"};

static const struct known other_functions[] = {
    {"mi_new", RETURNS(1, 0)}, {"mi_new_n", RETURNS(2, 1)}, {"mi_new_realloc", RESIZES(1, 2, 0)},
    {"mi_new_reallocn", RESIZES(1, 3, 2)}, {"mi_expand", RESIZES(1, 2, 0)}, {"mi_free_size", FREES},
    {"mi_aligned_recalloc", RESIZES(1, 3, 2)}, {"mi_aligned_offset_recalloc", RESIZES(1, 3, 2)},
    {"tc_new", RETURNS(1, 0)}, {"tc_newarray", RETURNS(1, 0)},
    {"tc_malloc_skip_new_handler", RETURNS(1, 0)}, {"tc_delete", FREES}, {"tc_deletearray", FREES},
    /* glibc empties a thread's cache through `free`. */
    {"__malloc_arena_thread_freeres", {.action = ALLOCATOR_HIDES}},
    /* A `new` that fails allocates its exception, and may be the first to unwind. */
    {"__cxa_throw", {.action = ALLOCATOR_REVEALS}},
    {"__cxa_allocate_exception", {.action = ALLOCATOR_REVEALS}},
};

/* Newer compilers mangle these, which leaves them at the end. */
static const struct known rust_functions[] = {
    {"__rust_alloc", RETURNS(1, 0)}, {"__rust_alloc_zeroed", RETURNS(1, 0)},
    {"__rust_realloc", RESIZES(1, 4, 0)}, {"__rust_dealloc", FREES},
};

/* What may follow the first parameter of a replaceable operator. Any other is a placement form. */
static const struct known operators[] = {
    {"_Znwm", RETURNS(1, 0)}, {"_Znam", RETURNS(1, 0)},
    {"_ZdlPv", FREES}, {"_ZdaPv", FREES}, {"_ZdlPvm", FREES}, {"_ZdaPvm", FREES},
};
static const char *const operator_parameters[] = {
    "", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"};
// clang-format on

static bool is_pair(const char *name, size_t length, const char *first, const char *second)
{
    size_t split = strlen(first);
    return length == split + strlen(second) && memcmp(name, first, split) == 0 &&
           memcmp(name + split, second, length - split) == 0;
}

static size_t length_without_variants(const char *name)
{
    size_t length = strcspn(name, "@");
    bool has_variants = starts_with_any(name, (const char *[]){"mi_", "tc_", NULL});
    for (size_t i = 0; has_variants && i < COUNT_OF(variants); i++) {
        size_t own = strlen(variants[i]);
        length -= length > own && is_pair(name + length - own, own, "", variants[i]) ? own : 0;
    }
    return length;
}

static struct recording_allocator after_one_more(struct recording_allocator does)
{
    does.size += does.size != 0;
    does.count += does.count != 0;
    does.block += does.block != 0;
    return does;
}

struct recording_allocator allocators_by_name(const char *name)
{
    size_t length = length_without_variants(name);
    for (size_t i = 0; i < COUNT_OF(mimalloc_functions); i++) {
        if (is_pair(name, length, "mi_", mimalloc_functions[i].name))
            return mimalloc_functions[i].does;
        if (is_pair(name, length, "mi_heap_", mimalloc_functions[i].name))
            return after_one_more(mimalloc_functions[i].does);
    }
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        for (size_t k = 0; starts_with_any(name, (const char *[]){prefixes[i], NULL}) &&
                           k < COUNT_OF(c_functions);
             k++)
            if (is_pair(name, length, prefixes[i], c_functions[k].name))
                return c_functions[k].does;
    for (size_t i = 0; i < COUNT_OF(other_functions); i++)
        if (is_pair(name, length, "", other_functions[i].name))
            return other_functions[i].does;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        for (size_t k = 0; k < COUNT_OF(operator_parameters); k++)
            if (is_pair(name, length, operators[i].name, operator_parameters[k]))
                return operators[i].does;
    for (size_t i = 0; i < COUNT_OF(rust_functions); i++) {
        size_t own = strlen(rust_functions[i].name);
        if ((length == own || (length > own && strncmp(name, "_R", 2) == 0)) &&
            is_pair(name + length - own, own, "", rust_functions[i].name))
            return rust_functions[i].does;
    }
    return (struct recording_allocator){0};
}

/* Spares most of an object's names the tables. */
static bool may_be_known(const char *name)
{
    static const char *const starts[] = {"_Zn", "_Zd", "mi_", "tc_", "__cxa_", NULL};
    return starts_with_any(name, starts) ||
           (strncmp(name, "_Z", 2) != 0 &&
            (strstr(name, "alloc") || strstr(name, "free") || strstr(name, "memalign")));
}

/* A pattern names the function with or without its parameters, and may end in :N. */
static bool find_own(struct code_map *map, const record_texts *patterns, const char *name,
                     uint8_t *argument)
{
    char *bare = memory_format("%.*s", (int)strcspn(name, "(.@"), name);
    bool found = false;
    for (size_t i = 0; i < patterns->count && !found; i++) {
        size_t length = record_allocator_pattern(patterns->items[i], argument);
        char *pattern = memory_format("%.*s", (int)length, patterns->items[i]);
        found = wildcard_match(pattern, name) || wildcard_match(pattern, bare);
        free(pattern);
        if (found)
            *map_slot(&map->matched_allocators, (uintptr_t)patterns->items[i], 0) = true;
    }
    free(bare);
    return found;
}

static struct recording_allocator choose(struct code_map *map, const char *raw_name)
{
    const struct record_options *options = map->options;
    struct recording_allocator does = {0};
    if (may_be_known(raw_name))
        does = allocators_by_name(raw_name);
    if (!(options->allocating.count + options->freeing.count) || strstr(raw_name, ".cold"))
        return does;
    struct recording_allocator known = does;
    char *name = name_of_symbol(raw_name, options->demangle);
    uint8_t argument = 0;
    if (find_own(map, &options->allocating, name, &argument))
        does = (struct recording_allocator){.action = ALLOCATOR_OWN_RETURNS, .size = argument};
    else if (find_own(map, &options->freeing, name, &argument))
        does = (struct recording_allocator){.action = ALLOCATOR_OWN_FREES, .block = argument};
    free(name);
    return known.action ? known : does;
}

struct description {
    struct code_map *map;
    struct recording_memory *memory;
    struct recording_symbol *symbols;
    uint32_t symbol_count;
    uint64_t load_bias;
    const char *file_name;
};

static uint8_t intern(struct recording_memory *memory, struct recording_allocator does)
{
    uint8_t index = 1;
    for (; index <= memory->allocator_count && index < UINT8_MAX; index++)
        if (memcmp(&memory->allocators[index], &does, sizeof does) == 0)
            return index;
    memory->allocators[memory->allocator_count = index] = does;
    return index;
}

static void describe_function(void *data, const char *raw_name, uint64_t start)
{
    static const char *const forwarders[] = {"libstdc++.so", "libc++abi.so", "libc++.so", NULL};
    const struct description *description = data;
    struct recording_allocator does = choose(description->map, raw_name);
    /* The usual `delete` only calls `free`, and one look at a block is cheaper than three. */
    if (!does.action ||
        (does.action == ALLOCATOR_FREES && starts_with_any(description->file_name, forwarders)))
        return;
    start += description->load_bias;
    size_t rank = address_table_rank(description->symbols, description->symbol_count,
                                     sizeof *description->symbols, start);
    does.is_library = strstr(description->file_name, ".so") != NULL;
    if (rank && description->symbols[rank - 1].start == start)
        description->symbols[rank - 1].rule.allocator = intern(description->memory, does);
}

static void describe_variables(struct recording_memory *memory, struct loaded_object loaded,
                               struct recording_image *image)
{
    const struct object_info *info = object_info(loaded.file->object);
    struct recording_range extent = {UINT64_MAX, 0};
    for (size_t i = 0; i < info->segment_count; i++) {
        uint64_t start = info->segments[i].address + loaded.load_bias;
        extent.start = MIN(extent.start, start);
        extent.end = MAX(extent.end, start + info->segments[i].memory_bytes);
    }
    size_t count;
    const struct object_variable *variables = object_variables(loaded.file->object, &count);
    uint32_t first = MIN(memory->variable_count, RECORDING_VARIABLE_LIMIT);
    count = MIN(count, RECORDING_VARIABLE_LIMIT - first);
    /* The system's libraries are not worth a walk through all their types. */
    bool may_have_types = info->has_debug_info && !object_is_packaged(loaded.file->path);
    for (size_t i = 0; i < count; i++) {
        uint64_t start = variables[i].start;
        start += start < OBJECT_THREAD_LOCAL ? loaded.load_bias
                                             : RECORDING_THREAD_LOCAL - OBJECT_THREAD_LOCAL;
        memory->variables[first + i] =
            (struct recording_variable){start, start + variables[i].size, may_have_types, false};
    }
    memory->variable_count = first + (uint32_t)count;
    *image = (struct recording_image){extent, first, (uint32_t)count};
}

void allocators_describe(struct code_map *map, struct session *session, uint32_t object)
{
    if (!recording_follows_heap(&session->settings))
        return;
    struct loaded_object loaded = map->objects.items[object];
    const struct recording_object *shared = &session->shared->objects[object];
    struct description description = {map,
                                      recording_memory_of(session->shared),
                                      &session->shared->symbols[shared->first_symbol],
                                      shared->symbol_count,
                                      loaded.load_bias,
                                      basename(loaded.file->path)};
    /* The loader's own few blocks are never freed, and are no part of the heap. */
    if (strncmp(description.file_name, "ld-linux", strlen("ld-linux")) != 0)
        object_visit_aliases(loaded.file->object, describe_function, &description);
    if (session->settings.data)
        describe_variables(description.memory, loaded, &description.memory->images[object]);
}

void allocators_warn(const struct code_map *map, struct profile *profile)
{
    const record_texts *lists[] = {&map->options->allocating, &map->options->freeing};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (map_get(&map->matched_allocators, (uintptr_t)lists[list]->items[i], 0) ==
                MAP_ABSENT)
                lack_describe_heap(
                    profile, "no function matches --%s-fn=%s; was it inlined? * and ? are wild",
                    list ? "free" : "alloc", lists[list]->items[i]);
}
