#include "recorder/conversion.h"

#include "base/memory.h"
#include "base/search.h"

#include <string.h>
#include <sys/param.h>

void conversion_begin(struct conversion *conversion, const struct session *session,
                      const struct code_map *code, struct naming *naming)
{
    struct recording_counts limit = session_counts(session);
    *conversion = (struct conversion){
        .session = session,
        .code = code,
        .limit = limit,
        .profile = naming_profile(naming),
        .naming = naming,
        .objects = memory_zeroed(code->objects.count + 1, sizeof(uint32_t)),
        .functions = memory_zeroed(limit.functions + 1, sizeof(uint32_t)),
        .contexts = memory_zeroed(limit.contexts + 1, sizeof(uint32_t)),
    };
    code_map_read_generated(code, session);
}

void conversion_end(struct conversion *conversion)
{
    VECTOR_FREE(&conversion->exit_counts);
    free(conversion->objects);
    free(conversion->functions);
    free(conversion->contexts);
}

struct recording_context conversion_context(const struct conversion *conversion, uint32_t context)
{
    return context < conversion->limit.contexts ? conversion->session->shared->contexts[context]
                                                : (struct recording_context){0};
}

/* Blocks hold their sites in order. */
uint32_t conversion_block_of_site(const struct conversion *conversion, uint32_t site)
{
    const struct recording_block *blocks = conversion->session->shared->blocks;
    uint32_t begun =
        SEARCH_COUNT_LEADING(conversion->limit.blocks, i, blocks[i].first_site <= site);
    return begun ? begun - 1 : 0;
}

struct code_address conversion_locate(struct conversion *conversion, uint32_t object,
                                      uint64_t address)
{
    const struct code_map *code = conversion->code;
    struct code_address nowhere = {address, PROFILE_UNKNOWN};
    if (object == 0 || object >= code->objects.count)
        return nowhere;
    struct loaded_object loaded = code->objects.items[object];
    struct object *opened = loaded.file->object;
    uint64_t elf_address = address - loaded.load_bias;
    /* For Valgrind only .text belongs to an object. */
    if (code->options->compat_mode != COMPAT_NONE &&
        !address_range_holds(object_info(opened)->text, elf_address) &&
        !object_function_at(opened, elf_address))
        return nowhere;
    if (!conversion->objects[object])
        conversion->objects[object] =
            1 + naming_add_object(conversion->naming, opened, loaded.file->path, loaded.load_bias);
    return (struct code_address){elf_address, conversion->objects[object] - 1};
}

struct payer conversion_payer(struct conversion *conversion, uint32_t context, uint32_t object,
                              uint64_t address)
{
    struct recording_context own = conversion_context(conversion, context);
    if (own.host)
        return (struct payer){conversion_locate(conversion, own.host_object, own.host_address),
                              own.host, true};
    return (struct payer){conversion_locate(conversion, object, address), context, false};
}

static const struct jit_code *generated_at(const struct conversion *conversion,
                                           struct code_address at, uint64_t time)
{
    const struct jit_map *map = conversion->code->jit;
    return at.object == PROFILE_UNKNOWN && map ? jit_map_code(map, at.address, time) : NULL;
}

struct profile_place conversion_place(struct conversion *conversion, struct code_address at,
                                      uint64_t time)
{
    const struct jit_code *generated = generated_at(conversion, at, time);
    return generated ? naming_generated_place(conversion->naming, generated, at.address)
                     : naming_place(conversion->naming, at.object, at.address);
}

uint32_t conversion_special_function(struct profile *profile, const char *name)
{
    return profile_add_function(profile,
                                (struct profile_function){.name = profile_intern(profile, name)});
}

uint32_t conversion_function_at(struct conversion *conversion, struct code_address at)
{
    struct profile *profile = conversion->profile;
    uint32_t index = naming_function(conversion->naming, at.object, at.address);
    struct profile_function function = profile->functions.items[index];
    if (!conversion->code->options->show_below_main ||
        strcmp(profile_name(profile, function.name), "(below main)") != 0)
        return index;
    const struct object *object = naming_object(conversion->naming, at.object);
    function.name = profile_intern(profile, object_function_at(object, at.address)->raw_name);
    return profile_add_function(profile, function);
}

static uint32_t name_function(struct conversion *conversion, struct recording_function function)
{
    struct code_address at = conversion_locate(conversion, function.object, function.address);
    const struct jit_code *generated = generated_at(conversion, at, function.time);
    return generated ? naming_generated_function(conversion->naming, generated)
                     : conversion_function_at(conversion, at);
}

uint32_t conversion_function(struct conversion *conversion, uint32_t function)
{
    if (function == 0 || function >= conversion->limit.functions)
        return conversion_special_function(conversion->profile, "???");
    if (!conversion->functions[function])
        conversion->functions[function] =
            1 + name_function(conversion, conversion->session->shared->functions[function]);
    return conversion->functions[function] - 1;
}

void conversion_prepare_function(struct conversion *conversion, uint32_t function)
{
    struct recording_function entry = conversion->session->shared->functions[function];
    struct code_address at = conversion_locate(conversion, entry.object, entry.address);
    naming_prepare_function(conversion->naming, at.object, at.address);
}

uint32_t conversion_other_generated(struct conversion *conversion, uint32_t function,
                                    uint64_t address, uint64_t time)
{
    const struct jit_code *code =
        generated_at(conversion, (struct code_address){address, PROFILE_UNKNOWN}, time);
    uint32_t other = code ? naming_generated_function(conversion->naming, code) : PROFILE_NONE;
    return code && other != conversion_function(conversion, function) ? other : PROFILE_NONE;
}

uint32_t conversion_passage(struct conversion *conversion, uint32_t caller, uint32_t callee)
{
    return profile_call_row(
        conversion->profile,
        &(struct profile_call){.caller = caller, .callee = callee, .inlined = PROFILE_NONE});
}

static const char *function_name(struct conversion *conversion, uint32_t function)
{
    uint32_t named = conversion_function(conversion, function);
    return profile_name(conversion->profile, conversion->profile->functions.items[named].name);
}

static uint32_t name_context(struct conversion *conversion, struct recording_context context)
{
    uint32_t plain = conversion_function(conversion, context.function);
    unsigned level = 1;
    if (context.function < conversion->limit.functions)
        level = MIN(context.level,
                    conversion->session->shared->functions[context.function].rule.recursion_levels);
    if (level <= 1 && !context.callers)
        return plain;

    const char *own = function_name(conversion, context.function);
    char *name = level > 1 ? memory_format("%s'%u", own, level) : memory_copy_text(own);
    for (unsigned links = 0; context.callers && links < UINT8_MAX; links++) {
        context = conversion_context(conversion, context.callers);
        char *longer = memory_format("%s'%s", name, function_name(conversion, context.function));
        free(name);
        name = longer;
    }
    struct profile_function function = conversion->profile->functions.items[plain];
    function.name = profile_intern_and_free(conversion->profile, name);
    return profile_add_function(conversion->profile, function);
}

uint32_t conversion_context_function(struct conversion *conversion, uint32_t context)
{
    context = MIN(context, conversion->limit.contexts);
    if (!conversion->contexts[context])
        conversion->contexts[context] =
            1 + name_context(conversion, conversion_context(conversion, context));
    return conversion->contexts[context] - 1;
}
