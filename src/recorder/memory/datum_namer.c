#include "recorder/memory/datum_namer.h"

#include "base/memory.h"
#include "recorder/memory/heap_rows.h"
#include "symbols/names.h"
#include "symbols/variables.h"

#include <string.h>

enum {
    CALLS_FOR_A_TYPE = 16, /* Rust makes a dozen without optimisation */
    INLINED_LIMIT = 256
};

void datum_namer_free(struct datum_namer *namer)
{
    map_free(&namer->callers);
    VECTOR_FREE(&namer->chain);
}

static const struct recording_memory *memory_of(const struct datum_namer *namer)
{
    return recording_memory_of(namer->conversion->session->shared);
}

static const struct object_variable *find_variable(const struct datum_namer *namer, uint32_t index,
                                                   const struct code_file **file)
{
    const struct code_map *code = namer->conversion->code;
    for (size_t object = 1; object < code->objects.count; object++) {
        struct recording_image image = memory_of(namer)->images[object];
        if (index - image.first_variable >= image.variable_count)
            continue;
        size_t count;
        *file = code->objects.items[object].file;
        const struct object_variable *variables = object_variables((*file)->object, &count);
        return index - image.first_variable < count ? &variables[index - image.first_variable]
                                                    : NULL;
    }
    return NULL;
}

/* An origin stands for a call by its parent. */
struct call {
    struct code_address at;
    uint32_t function;
    uint32_t next; /* the origin of the call that entered that function, or 0 at a root */
};

static const struct recording_origin *parent_of(const struct datum_namer *namer, uint32_t *origin)
{
    uint32_t parent = memory_of(namer)->origins[*origin].parent;
    *origin = parent < *origin ? parent : 0;
    return &memory_of(namer)->origins[*origin];
}

/* Skipped code, such as a PLT stub, is passed by. */
static struct call call_of(struct datum_namer *namer, uint32_t origin)
{
    struct conversion *conversion = namer->conversion;
    uint32_t arc;
    struct recording_context context;
    do {
        arc = memory_of(namer)->origins[origin].arc % RECORDING_ARC_LIMIT;
        context = conversion_context(conversion, parent_of(namer, &origin)->context);
    } while (context.host && origin);
    const struct recording_arc *entry = &conversion->session->shared->arcs[arc];
    return (struct call){conversion_locate(conversion, entry->object, entry->address),
                         conversion_function(conversion, context.function),
                         memory_of(namer)->origins[origin].parent ? origin : 0};
}

/* Adds the callers among a call's frames, and returns the innermost. */
static struct profile_datum add_frames(struct datum_namer *namer, struct call call, uint32_t parent)
{
    struct profile *profile = namer->conversion->profile;
    struct naming *naming = namer->conversion->naming;
    uint32_t frames[INLINED_LIMIT], count = 0;
    for (uint32_t frame = naming_inlined(naming, call.at.object, call.at.address);
         frame != PROFILE_NONE && count < INLINED_LIMIT;
         frame = profile->inlines.items[frame].parent)
        frames[count++] = frame;
    struct profile_datum datum = {.kind = DATUM_CALLER,
                                  .parent = parent,
                                  .name = profile->functions.items[call.function].name};
    while (count) {
        struct profile_inline frame = profile->inlines.items[frames[--count]];
        datum.file = frame.call_file;
        datum.line = frame.call_line;
        datum.parent = profile_add_datum(profile, datum);
        datum.name = frame.name;
        datum.is_inlined = true;
    }
    struct profile_place place = naming_place(naming, call.at.object, call.at.address);
    datum.file = place.file;
    datum.line = place.line;
    return datum;
}

static struct profile_datum describe_blocks(struct datum_namer *namer, uint32_t origin)
{
    struct call own = call_of(namer, origin);
    uint32_t parent = MAP_ABSENT, next = own.next;
    for (; next && (parent = map_get(&namer->callers, next, 0)) == MAP_ABSENT;
         next = call_of(namer, next).next)
        VECTOR_PUSH(&namer->chain, next);
    for (parent = next ? parent : PROFILE_NONE; namer->chain.count;) {
        next = namer->chain.items[--namer->chain.count];
        parent = profile_add_datum(namer->conversion->profile,
                                   add_frames(namer, call_of(namer, next), parent));
        *map_slot(&namer->callers, next, 0) = parent;
    }
    struct profile_datum datum = add_frames(namer, own, parent);
    datum.kind = DATUM_HEAP;
    datum.bytes = memory_of(namer)->origins[origin].largest & INT64_MAX;
    return datum;
}

static bool is_origin(const struct datum_namer *namer, uint32_t datum)
{
    return datum - DATUM_OF_ORIGIN - 1 < heap_rows_origin_count(namer->conversion->session);
}

static const char *name_of_allocator(struct datum_namer *namer, uint32_t origin)
{
    struct conversion *conversion = namer->conversion;
    uint32_t arc = memory_of(namer)->origins[origin].arc % RECORDING_ARC_LIMIT;
    uint32_t function =
        conversion_function(conversion, conversion->session->shared->arcs[arc].callee);
    return profile_name(conversion->profile, conversion->profile->functions.items[function].name);
}

/* The part of it that was built beforehand knows no types, and may have no lines. */
static bool is_of_rusts_containers(const struct datum_namer *namer, struct call call)
{
    const struct profile *profile = namer->conversion->profile;
    const char *name = profile_name(profile, profile->functions.items[call.function].name);
    return strstr(name, "alloc::raw_vec::") &&
           !naming_place(namer->conversion->naming, call.at.object, call.at.address).line;
}

void datum_namer_find_type(struct datum_namer *namer, uint32_t datum,
                           struct block_evidence evidence, struct data_type *type)
{
    uint32_t index = datum & DATUM_INDEX_MASK;
    if (is_origin(namer, datum)) {
        struct code_place calls[CALLS_FOR_A_TYPE];
        const char *allocator = name_of_allocator(namer, index);
        evidence.is_from_array_new =
            strstr(allocator, "operator new[]") || strstr(allocator, "_Zna");
        evidence.calls = calls;
        evidence.size_divisor = memory_of(namer)->origins[index].size_divisor;
        evidence.largest = memory_of(namer)->origins[index].largest;
        while (index && evidence.call_count < CALLS_FOR_A_TYPE) {
            struct call call = call_of(namer, index);
            if (!is_of_rusts_containers(namer, call))
                calls[evidence.call_count++] = (struct code_place){
                    naming_object(namer->conversion->naming, call.at.object), call.at.address};
            index = call.next;
        }
        block_type_infer(&evidence, type);
        return;
    }
    const struct code_file *file = NULL;
    const struct object_variable *variable =
        datum - index == DATUM_OF_VARIABLE ? find_variable(namer, index, &file) : NULL;
    if (variable && shared_flag(&memory_of(namer)->variables[index].may_have_type)) {
        data_type_of_variable(file->object, variable->start, type);
        type->whole_bytes = variable->size;
    }
}

static struct profile_datum describe_place(const struct datum_namer *namer, uint32_t place)
{
    static const char *const names[PLACE_FIRST_NAMED] = {
        [PLACE_ANONYMOUS] = "(anonymous memory)",
        [PLACE_STACK] = "(stack)",
        [PLACE_BETWEEN_BLOCKS] = "(allocator's memory)",
        [PLACE_THREAD_LOCALS] = "(thread-local data)",
        [PLACE_MERGED] = "(other data)",
        [PLACE_UNKNOWN] = "(unknown data)"};
    struct profile *profile = namer->conversion->profile;
    const char *path = memory_of(namer)->places + place % RECORDING_PLACE_BYTES;
    return (struct profile_datum){
        .kind = place == PLACE_STACK ? DATUM_STACK : DATUM_MAPPING,
        .parent = PROFILE_NONE,
        .name = place < PLACE_FIRST_NAMED
                    ? profile_intern(profile, names[place])
                    : profile_intern_bytes(profile, path, strnlen(path, RECORDING_PATH_BYTES))};
}

uint32_t datum_namer_add(struct datum_namer *namer, uint32_t datum, const struct data_type *type)
{
    struct profile *profile = namer->conversion->profile;
    uint32_t index = datum & DATUM_INDEX_MASK;
    const struct code_file *file = NULL;
    const struct object_variable *variable =
        datum - index == DATUM_OF_VARIABLE ? find_variable(namer, index, &file) : NULL;
    struct profile_datum entry;
    if (variable) {
        char *name = name_of_symbol(variable->raw_name, namer->conversion->code->options->demangle);
        name[strcspn(name, "@")] = '\0';
        entry = (struct profile_datum){
            .kind = DATUM_GLOBAL,
            .parent = PROFILE_NONE,
            .name = profile_intern_and_free(profile, name),
            .file = profile_intern(profile, type->declared.file ? type->declared.file : file->path),
            .line = type->declared.line,
            .bytes = variable->size & INT64_MAX};
    } else {
        entry =
            is_origin(namer, datum) ? describe_blocks(namer, index) : describe_place(namer, index);
    }
    entry.type = type->name ? profile_intern(profile, type->name) : PROFILE_UNKNOWN;
    return profile_add_datum(profile, entry);
}
