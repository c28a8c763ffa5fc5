#include "engine/x86/repeat.h"

#include "collector/rounds.h"
#include "engine/x86/counting.h"
#include "engine/x86/sites.h"

static uint8_t *skip_if_count_is_zero(struct emitter *e, const struct form *form)
{
    if (form->address_32)
        emit_8(e, PREFIX_ADDRESS_32);
    return x86_skip(e, SHORT_IF_RCX_ZERO);
}

/* Returns the exit that counts the rounds, or 0. */
static uint32_t prepare_count(const struct builder *builder, const struct instruction *instruction)
{
    uint32_t exit = exits_add_rounds(builder_link_after(builder, LINK_TRANSFER, EXIT_ROUNDS));
    struct link stop = builder_link_before(builder, instruction);
    if (exit)
        counting_emit_room_check(&stop, exit);
    return exit;
}

/* With the first count in r11, a signal's handler can tell how many rounds are done. */
static void emit_whole(struct builder *builder, const struct instruction *instruction)
{
    struct emitter *e = builder->e;
    if (instruction->form->address_32)
        x86_move_32(e, R11, RCX);
    else
        x86_move(e, R11, RCX);
    struct mark *mark = builder_mark(builder);
    mark->state = MARK_REPEAT;
    mark->repeat_offset =
        (uint16_t)(e->at - code_cache.translations[builder->block].entry - mark->offset);
    emit_copy(e, instruction->bytes, instruction->form->length);
    builder->held = 0;
}

/*     mov r11, rcx
 *     rep ...
 *     not r11; lea r11, [r11 + rcx]; not r11      the rounds
 *     jcc on; lea r11, [r11 - 1]; on:             if it compares */
void repeat_emit_native(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    uint32_t exit = prepare_count(builder, instruction);
    if (!exit) {
        emit_copy(e, instruction->bytes, form->length);
        return;
    }
    uint8_t *no_rounds = skip_if_count_is_zero(e, form);
    emit_whole(builder, instruction);
    x86_not(e, R11);
    x86_lea(e, R11, memory_indexed(R11, RCX, 0, 0));
    x86_not(e, R11);
    if (form->compares) {
        uint8_t *ran_out = x86_skip(e, SHORT_IF | form->condition);
        x86_lea(e, R11, memory_at(R11, -1));
        x86_land(e, ran_out);
    }
    counting_emit_rounds(exit);
    x86_land(e, no_rounds);
}

/* Only a block that begins with it has the sites of one round and no others. Any other leads to
 * such a one after the first round. */
static bool may_log_as_one(const struct builder *builder, const struct form *form)
{
    return !builder->index && !form->compares && !form->address_32 && form->changes & 1 << RDI &&
           rounds_can_be_skipped();
}

static struct memory logged(int word)
{
    return memory_at(R9, word * (int32_t)sizeof(uint64_t));
}

/* Does 256 rounds or more at once, with one record. Returns the jump that fewer take, with their
 * number in r11.
 *     mov r11, rcx; mov cl, 0
 *     if rcx is 0:  jmp few
 *     mov rcx, r11
 *     rep ...
 *     mov [r9 + count], r11; mov [r9 + end], rdi */
static uint8_t *emit_many(struct builder *builder, const struct instruction *instruction)
{
    struct emitter *e = builder->e;
    x86_move(e, R11, RCX);
    x86_clear_cl(e);
    uint8_t *are_few = x86_skip(e, SHORT_IF_RCX_ZERO), *are_many = x86_skip(e, SHORT_ALWAYS);
    x86_land(e, are_few);
    uint8_t *few = x86_jump(e, e->at);
    x86_land(e, are_many);
    x86_move(e, RCX, R11);
    uint32_t exit = prepare_count(builder, instruction);
    /* A signal's handler must find room for these words. */
    x86_store(e, logged(ROUNDS_END_WORD), RDI);
    emit_whole(builder, instruction);
    x86_store(e, logged(ROUNDS_COUNT_WORD), R11);
    x86_store(e, logged(ROUNDS_END_WORD), RDI);
    counting_emit_rounds(exit);
    return few;
}

void repeat_emit_round(struct builder *builder, const struct instruction *instruction)
{
    const struct form *form = instruction->form;
    struct emitter *e = builder->e;
    builder_add_operation(builder, OPERATION_STRING_START);
    bool inverted = form->compares && !settings.cachegrind;
    builder_add_event(builder, SITE_CONDITIONAL, instruction->pc,
                      inverted ? TAKEN_IF_BRANCHED : TAKEN_UNLESS_BRANCHED);
    bool takes_many = may_log_as_one(builder, form);
    builder->held = takes_many ? 0 : builder->held;
    struct link out = builder_link_to(builder, EXIT_BRANCH, instruction_end(instruction));
    builder->log_words = takes_many ? ROUNDS_WORDS : builder->log_words;
    sites_add_accesses(builder, instruction);

    uint8_t *round = takes_many ? emit_many(builder, instruction) : x86_jump(e, e->at);
    struct emitter finished = *e;
    exits_emit_link(&out);
    x86_retarget(round, e->at);
    if (takes_many)
        x86_move(e, RCX, R11);
    x86_land(&finished, skip_if_count_is_zero(e, form));
    for (unsigned i = 0; i < form->length; i++)
        if (i >= form->prefix_bytes || (instruction->bytes[i] | 1) != PREFIX_REP)
            emit_8(e, instruction->bytes[i]);
    if (form->address_32)
        x86_lea_32(e, RCX, memory_at(RCX, -1));
    else
        x86_lea(e, RCX, memory_at(RCX, -1));
}
