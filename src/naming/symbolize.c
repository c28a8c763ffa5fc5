#include "naming/symbolize.h"

#include "base/memory.h"
#include "naming/naming.h"
#include "profile/lacks.h"
#include "profile/select.h"
#include "profile/stack_limits.h"
#include "symbols/names.h"

#include <ctype.h>
#include <string.h>

#define NO_FRAME (MAP_ABSENT - 1)
#define SEVERAL_FRAMES (MAP_ABSENT - 2)

struct symbolizer {
    struct profile *profile;
    struct naming *naming;
    bool *object_gained;
    VECTOR(struct profile_function) old_functions;
    struct anchor *anchors;  /* for each old function */
    uint32_t *new_functions; /* for each old function */
    struct map call_frames;  /* by caller and callee: the inlined frame that makes all such calls */
    struct map new_names;    /* of unnamed functions, for 'caller suffixes */
};

/* The symbol in the twin that a function of the profile stands for. An exported function has a name
 * already, but the twin may know a better alias, and knows its file. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_COST, /* the function has cost within the symbol, which a jump could explain too */
    EVIDENCE_CALL,
    EVIDENCE_NAME
};

struct anchor {
    const struct object_function *symbol, *last_seen;
    enum evidence evidence;
};

static size_t length_before_context(const char *name)
{
    return strcspn(name, "'");
}

static bool has_offset_name(const struct profile *profile, struct profile_function function,
                            uint64_t *address)
{
    const char *name = profile_name(profile, function.name);
    return name_parse_offset(name, length_before_context(name), address);
}

static bool *find_incomplete_objects(const struct profile *profile)
{
    bool *incomplete = memory_zeroed(profile->objects.count, sizeof *incomplete);
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct profile_function function = profile->functions.items[i];
        uint64_t address;
        if (function.file == PROFILE_UNKNOWN || has_offset_name(profile, function, &address))
            incomplete[function.object] = true;
    }
    incomplete[PROFILE_UNKNOWN] = false;
    return incomplete;
}

static struct object *open_object(struct profile *profile, uint32_t index,
                                  struct object_search *search, struct symbolize_result *result)
{
    const char *path = profile_name(profile, profile->objects.items[index].path);
    uint32_t build_id = profile->objects.items[index].build_id;
    if (path[0] == '[')
        return NULL;
    struct error error;
    struct object *object = object_open_recorded(
        path, build_id == PROFILE_UNKNOWN ? NULL : profile_name(profile, build_id), search, &error);
    const struct object_info *info = object ? object_info(object) : NULL;
    if (info && info->refused_path)
        error_set(&error,
                  "%s " OBJECT_REFUSAL " than %s%s%s; give --debug-dir with the files of "
                  "the build that was profiled",
                  info->refused_path, path, *info->build_id ? ", whose build id is " : "",
                  info->build_id);
    if (info ? info->refused_path != NULL : strstr(error.message, OBJECT_REFUSAL) != NULL) {
        if (result->objects_refused++ == 0)
            result->refusal = error;
        profile_warn(profile, "%s", error.message);
    }
    return object;
}

static struct object *object_of(const struct symbolizer *symbolizer, uint32_t old_function)
{
    return naming_object(symbolizer->naming, symbolizer->old_functions.items[old_function].object);
}

static bool names_symbol(const char *name, const struct object_function *symbol)
{
    bool same = false;
    for (int demangle = 0; demangle < 2 && !same; demangle++) {
        char *shown = name_of_symbol(symbol->raw_name, demangle);
        size_t length = strcspn(shown, "@");
        same = strncmp(name, shown, length) == 0 && strchr("@'", name[length]);
        free(shown);
    }
    return same;
}

static void note_address(struct symbolizer *symbolizer, uint32_t function, uint64_t address,
                         enum evidence evidence)
{
    struct anchor *anchor = &symbolizer->anchors[function];
    struct object *object = object_of(symbolizer, function);
    if (!object || anchor->evidence == EVIDENCE_NAME)
        return;
    const struct object_function *symbol = object_function_at(object, address);
    uint32_t name = symbolizer->old_functions.items[function].name;
    if (symbol && symbol != anchor->last_seen &&
        names_symbol(profile_name(symbolizer->profile, name), symbol))
        evidence = EVIDENCE_NAME;
    anchor->last_seen = symbol;
    if (symbol && evidence > anchor->evidence)
        *anchor = (struct anchor){symbol, symbol, evidence};
}

static void find_anchors(struct symbolizer *symbolizer)
{
    const struct profile *profile = symbolizer->profile;
    for (size_t i = 0; i < profile->calls.count; i++) {
        const struct profile_call *call = &profile->calls.items[i];
        note_address(symbolizer, call->callee, call->target.address, EVIDENCE_CALL);
        note_address(symbolizer, call->caller, call->place.address, EVIDENCE_COST);
    }
    for (size_t i = 0; i < profile->costs.count; i++)
        note_address(symbolizer, profile->costs.items[i].function,
                     profile->costs.items[i].place.address, EVIDENCE_COST);
}

/* Finds the address by which to name a function anew. */
static bool find_address(const struct symbolizer *symbolizer, uint32_t index, uint64_t *address)
{
    struct profile_function old = symbolizer->old_functions.items[index];
    struct object *object = object_of(symbolizer, index);
    if (!object)
        return false;
    if (has_offset_name(symbolizer->profile, old, address))
        return object_function_at(object, *address) ||
               naming_place(symbolizer->naming, old.object, *address).file != PROFILE_UNKNOWN;
    const struct object_function *symbol = symbolizer->anchors[index].symbol;
    *address = symbol ? symbol->start : 0;
    return symbol && old.file == PROFILE_UNKNOWN;
}

/* The context suffix of the old name, with its callers renamed, after the new name. */
static uint32_t with_context(struct symbolizer *symbolizer, uint32_t name, const char *suffix)
{
    struct profile *profile = symbolizer->profile;
    char *text = memory_copy_text(profile_name(profile, name));
    while (*suffix++ == '\'') {
        size_t length = length_before_context(suffix);
        uint32_t piece = profile_intern_bytes(profile, suffix, length);
        uint32_t renamed = map_get(&symbolizer->new_names, piece, 0);
        char *longer = memory_format(
            "%s'%s", text, profile_name(profile, renamed == MAP_ABSENT ? piece : renamed));
        free(text);
        text = longer;
        suffix += length;
    }
    return profile_intern_and_free(profile, text);
}

/* Works out every new function, and only then makes them the profile's, so none is left unused. */
static void rename_functions(struct symbolizer *symbolizer)
{
    struct profile *profile = symbolizer->profile;
    size_t count = symbolizer->old_functions.count;
    struct profile_function *renamed = memory_zeroed(count + 1, sizeof *renamed);
    for (uint32_t i = 0; i < count; i++) {
        struct profile_function old = symbolizer->old_functions.items[i];
        const char *old_name = profile_name(profile, old.name);
        uint32_t base = profile_intern_bytes(profile, old_name, length_before_context(old_name));
        renamed[i] = (struct profile_function){base, old.file, old.object};
        uint64_t address;
        if (!find_address(symbolizer, i, &address))
            continue;
        uint32_t found = naming_function(symbolizer->naming, old.object, address);
        renamed[i] = profile->functions.items[found];
        /* A quote may be part of a real name, which then has to stay as it is. */
        const char *new_name = profile_name(profile, renamed[i].name);
        if (strchr(new_name, '\'') && symbolizer->anchors[i].evidence == EVIDENCE_NAME)
            renamed[i].name = base;
        *map_slot(&symbolizer->new_names, base, 0) = renamed[i].name;
        symbolizer->object_gained[old.object] |=
            renamed[i].name != base || renamed[i].file != old.file;
    }
    profile->functions.count = 0;
    hash_index_free(&profile->function_index);
    for (uint32_t i = 0; i < count; i++) {
        const char *old_name = profile_name(profile, symbolizer->old_functions.items[i].name);
        renamed[i].name =
            with_context(symbolizer, renamed[i].name, old_name + length_before_context(old_name));
        symbolizer->new_functions[i] = profile_add_function(profile, renamed[i]);
    }
    free(renamed);
}

/* Moves a row's function and place over. `inlined` may be NULL. */
static void update(struct symbolizer *symbolizer, uint32_t *function, struct profile_place *place,
                   uint32_t *inlined)
{
    struct profile *profile = symbolizer->profile;
    *function = symbolizer->new_functions[*function];
    struct profile_function owner = profile->functions.items[*function];
    if (place->file != PROFILE_UNKNOWN || !naming_object(symbolizer->naming, owner.object))
        return;
    if (place->address == 0) {
        place->file = owner.file;
        return;
    }
    *place = naming_place(symbolizer->naming, owner.object, place->address);
    if (inlined)
        *inlined = naming_inlined(symbolizer->naming, owner.object, place->address);
    if (place->file != PROFILE_UNKNOWN)
        symbolizer->object_gained[owner.object] = profile->has_lines = true;
}

/* Stacks know functions without their contexts. */
static uint64_t plain_function(struct profile *profile, uint32_t index)
{
    struct profile_function function = profile->functions.items[index];
    const char *name = profile_name(profile, function.name);
    return hash_pair(profile_intern_bytes(profile, name, length_before_context(name)),
                     function.object);
}

static uint32_t *call_frame(struct symbolizer *symbolizer, uint32_t caller, uint32_t callee)
{
    return map_slot(&symbolizer->call_frames, plain_function(symbolizer->profile, caller),
                    plain_function(symbolizer->profile, callee));
}

/* For a call that had no inlined frame. */
static void note_call(struct symbolizer *symbolizer, const struct profile_call *call)
{
    struct profile *profile = symbolizer->profile;
    if (!profile->stacks.count ||
        !naming_object(symbolizer->naming, profile->functions.items[call->caller].object))
        return;
    uint32_t frame = call->inlined == PROFILE_NONE ? NO_FRAME : call->inlined;
    uint32_t *known = call_frame(symbolizer, call->caller, call->callee);
    *known = *known == MAP_ABSENT || *known == frame ? frame : SEVERAL_FRAMES;
    /* Recursion was folded without regard to this frame. */
    const char *callee = profile_name(profile, profile->functions.items[call->callee].name);
    const char *context = callee + length_before_context(callee);
    profile->inlines_folded |= frame != NO_FRAME && *context && isdigit((unsigned char)context[1]);
}

/* Its parent has been updated. */
static void update_node(struct symbolizer *symbolizer, struct profile_stack *node)
{
    struct profile *profile = symbolizer->profile;
    node->function = symbolizer->new_functions[node->function];
    if (node->parent == PROFILE_NONE || node->call_inlined != PROFILE_NONE)
        return;
    uint32_t caller = profile->stacks.items[node->parent].function;
    uint32_t object = profile->functions.items[caller].object;
    if (node->call_address) {
        node->call_inlined = naming_inlined(symbolizer->naming, object, node->call_address);
    } else if (symbolizer->object_gained[object]) {
        uint32_t frame = *call_frame(symbolizer, caller, node->function);
        profile->inlines_folded |= frame == SEVERAL_FRAMES;
        node->call_inlined = frame < SEVERAL_FRAMES ? frame : PROFILE_NONE;
    }
}

static void update_rows(struct symbolizer *symbolizer)
{
    struct profile *profile = symbolizer->profile;
    for (size_t i = 0; i < profile->costs.count; i++) {
        struct profile_cost *cost = &profile->costs.items[i];
        update(symbolizer, &cost->function, &cost->place, &cost->inlined);
    }
    for (size_t i = 0; i < profile->accesses.count; i++) {
        struct profile_cost *at = &profile->accesses.items[i].at;
        update(symbolizer, &at->function, &at->place, &at->inlined);
    }
    for (size_t i = 0; i < profile->calls.count; i++) {
        struct profile_call *call = &profile->calls.items[i];
        uint32_t old_frame = call->inlined;
        update(symbolizer, &call->caller, &call->place, &call->inlined);
        update(symbolizer, &call->callee, &call->target, NULL);
        if (old_frame == PROFILE_NONE)
            note_call(symbolizer, call);
    }
    for (size_t i = 0; i < profile->jumps.count; i++) {
        struct profile_jump *jump = &profile->jumps.items[i];
        update(symbolizer, &jump->function, &jump->place, NULL);
        update(symbolizer, &jump->target_function, &jump->target, NULL);
    }
    for (size_t i = 0; i < profile->stacks.count; i++)
        update_node(symbolizer, &profile->stacks.items[i]);
}

static void renew_advice(struct symbolizer *symbolizer)
{
    struct profile *profile = symbolizer->profile;
    size_t kept = 0;
    for (size_t i = 0; i < profile->warnings.count; i++)
        if (!lack_is_subject_of(profile_name(profile, profile->warnings.items[i])))
            profile->warnings.items[kept++] = profile->warnings.items[i];
    profile->warnings.count = kept;
    naming_advise(symbolizer->naming);
}

struct symbolize_result symbolize_profile(struct profile *profile, struct object_search *search)
{
    struct symbolize_result result = {0};
    struct symbolizer symbolizer = {
        .profile = profile,
        .naming = naming_create(profile, (struct naming_options){0}),
        .object_gained = memory_zeroed(profile->objects.count, sizeof(bool)),
        .anchors = memory_zeroed(profile->functions.count + 1, sizeof(struct anchor)),
        .new_functions = memory_zeroed(profile->functions.count + 1, sizeof(uint32_t)),
    };
    bool *incomplete = find_incomplete_objects(profile);
    for (uint32_t i = 0; i < profile->objects.count; i++) {
        struct profile_object recorded = profile->objects.items[i];
        struct object *object = incomplete[i] ? open_object(profile, i, search, &result) : NULL;
        if (object)
            naming_add_object(symbolizer.naming, object, profile_name(profile, recorded.path),
                              recorded.load_bias);
    }
    for (size_t i = 0; i < profile->functions.count; i++)
        VECTOR_PUSH(&symbolizer.old_functions, profile->functions.items[i]);

    profile_forget_rows(profile);
    find_anchors(&symbolizer);
    rename_functions(&symbolizer);
    update_rows(&symbolizer);
    profile_lift_cold_calls(profile);
    renew_advice(&symbolizer);
    stack_limits_warn(profile);

    for (uint32_t i = 0; i < profile->objects.count; i++) {
        result.objects_named += symbolizer.object_gained[i];
        object_close(naming_object(symbolizer.naming, i));
    }
    naming_free(symbolizer.naming);
    map_free(&symbolizer.new_names);
    map_free(&symbolizer.call_frames);
    VECTOR_FREE(&symbolizer.old_functions);
    free(symbolizer.new_functions);
    free(symbolizer.anchors);
    free(symbolizer.object_gained);
    free(incomplete);
    return result;
}
