#include "engine/builder.h"

#include "engine/heap_hooks.h"
#include "engine/linux/guest_memory.h"

void builder_start(struct builder *builder, struct origin origin, uint32_t object,
                   unsigned instructions, uint64_t end, uint8_t stack_load)
{
    uint32_t block = builder->block = code_cache_add_block(origin, object, instructions);
    builder->e = &code_cache.hot;
    builder->guest_bytes = builder->held = 0;
    builder->simulates = settings.site_counters && !function_notes[origin.function].is_bare;
    builder->log_words = 1;
    builder->logged_mask = 0;
    code_cache.translations[block].guest_bytes = (uint16_t)(end - origin.pc);
    code_cache.translations[block].stack_load = stack_load;
    heap_hooks_emit(block);
    code_cache.marks[session->blocks[block].first_length + instructions] =
        (struct mark){.offset = UINT16_MAX};
}

void builder_begin_instruction(struct builder *builder, unsigned index, uint8_t length)
{
    builder->index = (uint8_t)index;
    builder->guest_bytes += length;
    session->lengths[session->blocks[builder->block].first_length + index] = length;
    *builder_mark(builder) = (struct mark){
        .offset = (uint16_t)(code_cache.hot.at - code_cache.translations[builder->block].entry)};
}

void builder_add_fetch(const struct builder *builder, uint64_t pc, uint8_t length)
{
    if (builder->simulates && settings.cache_sim)
        simulation_add_fetch(builder->index, (int32_t)builder_offset(builder, pc), length);
}

void builder_add_event(const struct builder *builder, enum recording_site_kind kind, uint64_t pc,
                       enum site_outcome outcome)
{
    bool wanted = kind == SITE_BUS       ? settings.bus
                  : kind == SITE_SYSCALL ? settings.systime != SYSTIME_NO
                                         : settings.branch_sim;
    if (builder->simulates && wanted)
        simulation_add_site((struct recording_site){(uint8_t)kind, builder->index, (uint8_t)outcome,
                                                    0, (int32_t)builder_offset(builder, pc)});
}

void builder_add_operation(const struct builder *builder, int32_t operation)
{
    if (builder->simulates && settings.cycles)
        simulation_add_site(
            (struct recording_site){SITE_OPERATION, builder->index, 0, 0, operation});
}

void builder_add_timed_access(const struct builder *builder, bool writes, struct location at,
                              unsigned bytes)
{
    if (builder->simulates && settings.cycles)
        simulation_add_site((struct recording_site){writes ? SITE_STORE : SITE_LOAD, builder->index,
                                                    (uint8_t)bytes, at.word, at.offset});
}

struct link builder_link_after(const struct builder *builder, enum link_kind kind,
                               enum recording_exit_kind exit_kind)
{
    struct link link = exits_link(builder->block, builder->index + 1U, builder->guest_bytes);
    link.kind = kind;
    link.exit_kind = exit_kind;
    link.log_words = builder->log_words;
    link.held = builder->held;
    return link;
}

struct link builder_link_to(const struct builder *builder, enum recording_exit_kind exit_kind,
                            uint64_t target)
{
    struct link link = builder_link_after(builder, LINK_TRANSFER, exit_kind);
    link.target = target;
    return link;
}

struct link builder_indirect_link(const struct builder *builder, bool is_call,
                                  unsigned stub_instructions)
{
    struct link link = builder_link_after(builder, LINK_INDIRECT, is_call ? EXIT_PLAIN : EXIT_JUMP);
    link.transfer_kind = is_call ? TRANSFER_CALL : TRANSFER_JUMP;
    link.stub_instructions = (uint8_t)stub_instructions;
    link.is_indirect = !stub_instructions;
    link.held = 0;
    return link;
}

struct successor builder_emit_fall_through(const struct builder *builder, bool starts_block)
{
    uint64_t end = session->blocks[builder->block].address + builder->guest_bytes;
    struct link link = builder_link_to(builder, EXIT_PLAIN, end);
    link.starts_block = starts_block;
    return exits_emit_direct(&link);
}

bool builder_may_inline_stub(const struct builder *builder, uint64_t target)
{
    /* Cachegrind would book it to a symbol that covers it. */
    return places_section(session->blocks[builder->block].object, target) == SECTION_SKIPPED &&
           !(settings.cachegrind && places_locate(target).symbol);
}

bool builder_only_reads_pc(uint64_t next, uint64_t target)
{
    if (target != next)
        return false;
    struct place place = places_locate(next);
    return !places_is_entry(&place, next);
}

bool builder_foresee(const struct link *link, uint64_t slot, uint64_t *target, uint32_t *callee)
{
    return guest_read(target, slot, sizeof *target) && collector_object_at(*target) &&
           exits_can_compile(link, *target, callee);
}
