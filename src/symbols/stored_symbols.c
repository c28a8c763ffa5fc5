/* An object's functions in the cache. A name is stored as its place in one of the object's files.
 */
#include "symbols/object_private.h"

#include "base/memory.h"
#include "symbols/table_cache.h"

enum key {
    KEY_NAMED,
    KEY_MARKERS,
    KEY_UNNAMED
};

struct stored_function {
    uint64_t start;
    uint64_t name; /* counted through the file and then the debug file; 0 for none */
    uint64_t size;
};

static uint64_t place_of_name(const struct object *object, const char *name)
{
    uintptr_t offset = (uintptr_t)name - (uintptr_t)object->file->bytes;
    if (!name || offset < object->file->size)
        return name ? offset : 0;
    return object->file->size + (uint64_t)((const uint8_t *)name - object->debug_file->bytes);
}

static const char *name_at(const struct object *object, uint64_t place)
{
    if (place < object->file->size)
        return place ? (const char *)object->file->bytes + place : NULL;
    return (const char *)object->debug_file->bytes + (place - object->file->size);
}

static bool load_functions(struct object *object, enum key key, function_table *table)
{
    struct iovec stored = table_cache_find(object->symbol_cache, key);
    const struct stored_function *functions = stored.iov_base;
    size_t count = stored.iov_len / sizeof *functions;
    VECTOR_RESERVE(table, count);
    for (; table->count < count; functions++)
        table->items[table->count++] = (struct object_function){functions->start, functions->size,
                                                                name_at(object, functions->name)};
    return stored.iov_base != NULL;
}

static void add_functions(struct object *object, enum key key, const function_table *table)
{
    struct stored_function *stored = memory_resize(NULL, table->count, sizeof *stored);
    for (size_t i = 0; i < table->count; i++) {
        const struct object_function *function = &table->items[i];
        stored[i] = (struct stored_function){
            function->start, place_of_name(object, function->raw_name), function->size};
    }
    table_cache_add(object->symbol_cache, key, stored, table->count * sizeof *stored);
    free(stored);
}

bool stored_symbols_load(struct object *object)
{
    const struct elf_file *files[] = {object->file, object->debug_file};
    object->symbol_cache = table_cache_open("symbols", files, COUNT_OF(files));
    struct iovec markers = table_cache_find(object->symbol_cache, KEY_MARKERS);
    if (!markers.iov_base || !load_functions(object, KEY_NAMED, &object->functions))
        return false;
    for (size_t i = 0; i < markers.iov_len / sizeof *object->markers.items; i++)
        VECTOR_PUSH(&object->markers, ((const struct code_marker *)markers.iov_base)[i]);
    object->named_stored = true;
    object->unnamed_read = object->unnamed_stored =
        load_functions(object, KEY_UNNAMED, &object->unnamed);
    return true;
}

void stored_symbols_save(struct object *object)
{
    if (!object->symbol_cache)
        return;
    if (!object->named_stored) {
        add_functions(object, KEY_NAMED, &object->functions);
        table_cache_add(object->symbol_cache, KEY_MARKERS, object->markers.items,
                        object->markers.count * sizeof *object->markers.items);
    }
    if (object->unnamed_read && !object->unnamed_stored)
        add_functions(object, KEY_UNNAMED, &object->unnamed);
    object->named_stored = true;
    object->unnamed_stored = object->unnamed_read;
    table_cache_save(object->symbol_cache);
}
