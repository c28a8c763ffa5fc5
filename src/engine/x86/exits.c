#include "engine/x86/exits.h"

#include "collector/tally.h"
#include "engine/x86/cpuid.h"

enum {
    FRAME_BYTES = sizeof(struct recording_frame),
    CHAINED_TARGETS = 2,
    SMALL_TABLE_TARGETS = 1024,
};

static struct memory area_word(uint64_t offset)
{
    return memory_gs(CPU_AREA + offset);
}

static struct memory top_frame(void)
{
    return area_word(offsetof(struct recording_area, top_frame));
}

static struct memory active_byte(uint32_t function)
{
    return area_word(settings.area.active + function);
}

static struct memory exit_counter(uint32_t exit)
{
    return area_word(settings.area.exits + exit * sizeof(uint64_t));
}

static struct memory inclusive_counter(uint32_t arc)
{
    return area_word(settings.area.arcs + (2UL * arc + 1) * sizeof(uint64_t));
}

/* Values are compared without the flags, by way of rcx. `jrcxz` would be taken when they are equal,
 * as they mostly are. `loop` runs straight on then, but only AMD's processors do it quickly. */
static int32_t rcx_if_equal(void)
{
    return cpuid_has_quick_loop;
}

/* Runs on if rcx is rcx_if_equal, and returns the displacement of the jump that is taken if not. */
static uint8_t *emit_jump_unless_equal(struct emitter *e, const uint8_t *target)
{
    if (cpuid_has_quick_loop)
        return x86_jump_unless_rcx_is_one(e, target);
    uint8_t *equal = x86_skip(e, SHORT_IF_RCX_ZERO);
    uint8_t *jump = x86_jump(e, target);
    x86_land(e, equal);
    return jump;
}

static uint32_t context_of(const struct link *link)
{
    return session->blocks[link->block].context;
}

struct transfer exits_transfer(const struct link *link, uint64_t target)
{
    const struct recording_block *block = &session->blocks[link->block];
    uint64_t end = block->address + link->guest_bytes;
    uint8_t last_length =
        link->instructions ? session->lengths[block->first_length + link->instructions - 1] : 0;
    return (struct transfer){.kind = link->transfer_kind,
                             .site = {end - last_length, target, block->object},
                             .return_address = end,
                             .through_stub = link->stub_instructions};
}

struct recording_exit exits_describe(const struct link *link, uint64_t target)
{
    return (struct recording_exit){.target = target,
                                   .block = link->block,
                                   .sites = link->sites,
                                   .instructions = link->instructions,
                                   .stub_instructions = link->stub_instructions,
                                   .kind = link->exit_kind,
                                   .log_words = link->log_words};
}

void exits_emit_link(const struct link *link)
{
    struct link *added = code_cache_add_link(link);
    code_cache_attach(added, x86_jump(&code_cache.hot, code_cache_at(added->stub)));
}

bool exits_can_compile(const struct link *link, uint64_t target, uint32_t *function)
{
    *function = 0;
    if (link->transfer_kind == TRANSFER_RETURN ||
        code_cache.translations[link->block].stack_load < link->instructions)
        return false;
    if (!link->starts_block)
        return true;
    struct transfer transfer = exits_transfer(link, target);
    /* A stub that leads into its own section is about to be bound, and will not do so again. */
    if (transfer.through_stub && contexts_section(transfer.site.object, target) == SECTION_SKIPPED)
        return false;
    *function = callstack_callee(context_of(link), &transfer);
    return !*function || !callstack_is_special(context_of(link), &transfer, *function);
}

static void emit_record(struct emitter *e, uint32_t exit, unsigned log_words)
{
    x86_store_constant(e, false, memory_at(R10, 0), tally_record(exit));
    x86_lea(e, R10, memory_at(R10, settings.site_counters ? 8 * (int32_t)log_words : 4));
}

/* Logs a struct tally_call for the tree of stacks. The cursor is r11, or rcx where r11 is in use.
 *     mov cursor, gs:[call_log]
 *     mov dword [cursor], word
 *     mov dword [cursor + 4], exit      if it is split
 *     mov [cursor + 8], total           unless that is NO_REGISTER
 *     lea cursor, [cursor + 16]
 *     mov gs:[call_log], cursor */
static void emit_call_event(struct emitter *e, uint32_t exit, int cursor, int total)
{
    x86_load(e, cursor, MEMORY_CPU(call_log));
    x86_store_constant(e, false, memory_at(cursor, 0), tally_call_word(exit));
    if (tally_is_split(exit))
        x86_store_constant(e, false, memory_at(cursor, offsetof(struct tally_call, exit)), exit);
    if (total != NO_REGISTER)
        x86_store(e, memory_at(cursor, offsetof(struct tally_call, total)), total);
    x86_lea(e, cursor, memory_at(cursor, 16));
    x86_store(e, MEMORY_CPU(call_log), cursor);
}

/* Counts an exit. Clobbers r11.
 *     logged:  mov dword [r10], record      else:  mov r11, gs:[counter]
 *              lea r10, [r10 + size]               lea r11, [r11 + 1]
 *                                                  mov gs:[counter], r11
 *                                                  lea r10, [r10 + instructions] */
static void emit_count(struct emitter *e, const struct recording_exit *exit, bool closes_frame)
{
    uint32_t context = session->blocks[exit->block].context;
    if (context == CONTEXT_BARE)
        return;
    uint32_t index = tally_add_exit(exit, closes_frame);
    if (settings.logs_exits) {
        emit_record(e, index, exit->log_words);
        return;
    }
    bool collecting = session->contexts[context].collecting;
    if (collecting || exit->arc) {
        x86_load(e, R11, exit_counter(index));
        x86_lea(e, R11, memory_at(R11, 1));
        x86_store(e, exit_counter(index), R11);
    }
    if (collecting)
        x86_lea(e, R10, memory_at(R10, exit->instructions + exit->stub_instructions));
    if (settings.traced && (exit->arc || closes_frame))
        emit_call_event(e, index, R11, R10);
    else if (tally_is_split(index))
        emit_call_event(e, index, R11, NO_REGISTER);
}

/* Runs on if the function is as active as it is now, and so is entered at the same level.
 *     mov r11, rcx
 *     movzx ecx, byte gs:[active]; lea ecx, [rcx - now]
 *     unless equal:  mov rcx, r11; jmp link
 *     mov rcx, r11 */
static void emit_level_check(struct emitter *e, const struct link *link, uint64_t target,
                             const struct recording_context *callee)
{
    const struct recording_context *caller = &session->contexts[context_of(link)];
    bool is_self_call = !caller->host && caller->function == callee->function;
    if (callee->host || callee->nested || is_self_call ||
        contexts_level_limit(callee->function) == 1)
        return;
    x86_move(e, R11, RCX);
    x86_load_byte(e, RCX, active_byte(callee->function));
    int32_t change = rcx_if_equal() - (callee->level - 1);
    if (change)
        x86_lea_32(e, RCX, memory_at(RCX, change));
    emit_jump_unless_equal(e, code_cache.cold.at);
    x86_move(e, RCX, R11);

    struct link other_level = *link;
    other_level.kind = LINK_TRANSFER;
    other_level.target = target;
    x86_move(&code_cache.cold, RCX, R11);
    uint8_t *branch = x86_jump(&code_cache.cold, code_cache.cold.at);
    struct link *added = code_cache_add_link(&other_level);
    code_cache_attach(added, branch);
    x86_retarget(branch, code_cache_at(added->stub));
}

/* Pushes all of a frame but its last word, and calls. The callee finds the guest's rsp in r11.
 *     mov r11, rsp
 *     mov rsp, gs:[top_frame]
 *     push r11; push [r11]        a jump copies these two from the frame beneath
 *     push arc
 *     call callee */
static void emit_call(struct emitter *e, uint32_t arc, bool is_jump, uint64_t target,
                      uint32_t context)
{
    x86_move(e, R11, RSP);
    x86_load(e, RSP, top_frame());
    if (is_jump) {
        x86_push_memory(e, memory_at(RSP, offsetof(struct recording_frame, stack_pointer)));
        x86_push_memory(e, memory_at(RSP, offsetof(struct recording_frame, return_address) + 8));
    } else {
        x86_push(e, R11);
        x86_push_memory(e, memory_at(R11, 0));
    }
    x86_push_constant(e, (int32_t)arc);
    const uint8_t *entry = code_cache.translations[code_cache_find(target, context)].call_entry;
    if (entry) {
        x86_call(e, entry);
        return;
    }
    struct link *link = code_cache_add_link(
        &(struct link){.kind = LINK_CALLEE, .target = target, .context = context});
    code_cache_attach(link, x86_call(e, code_cache_at(link->stub)));
}

void exits_emit_prologue(uint32_t context)
{
    struct emitter *e = &code_cache.hot;
    x86_push(e, R10);
    x86_store(e, top_frame(), RSP);
    x86_move(e, RSP, R11);
    if (contexts_marks_active(context))
        x86_store_constant_8(e, active_byte(session->contexts[context].function),
                             session->contexts[context].level);
}

/* Whether a return hands its call's cost, in rcx, to the code after the call. */
static bool returns_cost(uint32_t context)
{
    return !settings.traced && contexts_has_calls(context);
}

/* Pops the newest frame, which is this context's, and returns to the code after its call. The
 * guest's rsp is in r11.
 *     mov byte gs:[active], level - 1
 *     mov rsp, gs:[top_frame]
 *     lea rcx, [rsp + frame]
 *     mov gs:[top_frame], rcx
 *     pop rcx; not rcx; lea rcx, [rcx + r10 + 1]      or, where no cost is handed on:
 *     ret                                             pop rcx; mov rcx, gs:[spill]; ret */
static void emit_pop_frame(struct emitter *e, uint32_t context)
{
    if (contexts_marks_active(context))
        x86_store_constant_8(e, active_byte(session->contexts[context].function),
                             session->contexts[context].level - 1);
    x86_load(e, RSP, top_frame());
    x86_lea(e, RCX, memory_at(RSP, FRAME_BYTES));
    x86_store(e, top_frame(), RCX);
    x86_pop(e, RCX);
    if (returns_cost(context)) {
        x86_not(e, RCX);
        x86_lea(e, RCX, memory_indexed(RCX, R10, 0, 1));
    } else {
        x86_load(e, RCX, MEMORY_CPU(spill));
    }
    x86_return(e);
}

static void emit_add_rcx(struct emitter *e, struct memory counter, int scratch)
{
    x86_load(e, scratch, counter);
    x86_lea(e, scratch, memory_indexed(scratch, RCX, 0, 0));
    x86_store(e, counter, scratch);
}

/* After a call: back to the guest's stack. After a jump: the jumper's frame ends too. */
static void emit_landing(struct emitter *e, uint32_t arc, bool is_jump, uint32_t context)
{
    if (is_jump) {
        /* rsp is free, since signals arrive on a stack of their own. */
        if (settings.logs_exits)
            emit_record(e, EXIT_END_OF_TAIL_CALL, 1);
        else if (settings.traced)
            emit_call_event(e, EXIT_END_OF_TAIL_CALL, RCX, R10);
        else
            emit_add_rcx(e, inclusive_counter(arc), RSP);
        emit_pop_frame(e, context);
        return;
    }
    x86_move(e, RSP, R11);
    if (returns_cost(context)) {
        emit_add_rcx(e, inclusive_counter(arc), R11);
        x86_load(e, RCX, MEMORY_CPU(spill));
    }
}

struct successor exits_emit_transfer(struct track *track, const struct link *link, uint64_t target,
                                     uint32_t function)
{
    struct emitter *e = &code_cache.hot;
    uint32_t context = context_of(link);
    struct recording_exit exit = exits_describe(link, target);
    bool is_jump = link->transfer_kind == TRANSFER_JUMP;
    if (is_jump && !function) {
        emit_count(e, &exit, false);
        return (struct successor){target, context, true};
    }
    struct transfer transfer = exits_transfer(link, target);
    uint32_t callee = context;
    if (function) {
        exit.arc = frames_arc_to(track, context, &transfer.site, function);
        callee = session->arcs[exit.arc].callee;
        emit_level_check(e, link, target, &session->contexts[callee]);
    }
    emit_count(e, &exit, false);
    emit_call(e, exit.arc, is_jump, target, callee);
    emit_landing(e, exit.arc, is_jump, context);
    return (struct successor){transfer.return_address, context, !is_jump};
}

/*     mov rcx, -target; lea rcx, [rcx + r11]
 *     unless equal:  jmp elsewhere
 *     mov rcx, gs:[spill] */
uint8_t *exits_emit_target_check(const struct link *link, uint64_t target)
{
    struct emitter *e = &code_cache.hot;
    uint32_t object = collector_object_at(target);
    bool may_vanish = object && object != session->blocks[link->block].object;
    if (target <= INT32_MAX && !may_vanish) {
        x86_lea(e, RCX, memory_at(R11, rcx_if_equal() - (int32_t)target));
    } else {
        x86_move_constant_64(e, RCX, -target);
        if (may_vanish)
            code_cache_watch_target(e->at - sizeof target, target);
        x86_lea(e, RCX, memory_indexed(RCX, R11, 0, rcx_if_equal()));
    }
    uint8_t *miss = emit_jump_unless_equal(e, e->at);
    x86_load(e, RCX, MEMORY_CPU(spill));
    return miss;
}

static unsigned table_bits(const struct link *link)
{
    return link->targets > SMALL_TABLE_TARGETS ? 16 : 8;
}

/* Starts an empty table; the targets that were known come back as they are used.
 *     mov gs:[target], r11
 *     mov ecx, 0; crc32 ecx, r11d; movzx ecx, cl
 *     lea r11, [table]
 *     mov rcx, [r11 + 8 * rcx]
 *     mov r11, gs:[target]
 *     jmp rcx */
static void emit_table(struct link *link)
{
    size_t entries = (size_t)1 << table_bits(link);
    code_cache.cold.at += -(uintptr_t)code_cache.cold.at % 64;
    link->table = (const uint8_t **)code_cache.cold.at;
    code_cache.cold.at += entries * sizeof *link->table;
    for (size_t i = 0; i < entries; i++)
        link->table[i] = code_cache_at(link->stub);

    struct emitter *e = &code_cache.hot;
    const uint8_t *code = e->at;
    x86_store(e, MEMORY_CPU(target), R11);
    x86_move_constant(e, RCX, 0);
    x86_hash_r11_into_rcx(e);
    x86_narrow_rcx(e, table_bits(link) == 8 ? PART_CL : PART_CX);
    x86_move_constant(e, R11, (uint64_t)link->table);
    x86_load(e, RCX, memory_indexed(R11, RCX, 3, 0));
    x86_load(e, R11, MEMORY_CPU(target));
    x86_jump_register(e, RCX);
    x86_retarget(code_cache_at(link->branch), code);
}

void exits_add_target(struct link *link, uint64_t target, const uint8_t *code, uint8_t *miss)
{
    link->targets += link->targets < UINT16_MAX;
    if (link->targets <= CHAINED_TARGETS) {
        x86_retarget(miss, x86_branch_target(code_cache_at(link->branch)));
        x86_retarget(code_cache_at(link->branch), code);
        return;
    }
    if (link->targets == CHAINED_TARGETS + 1 || link->targets == SMALL_TABLE_TARGETS + 1)
        emit_table(link);
    uint32_t hash = 0;
    __asm__("crc32l %1, %0" : "+r"(hash) : "r"((uint32_t)target));
    const uint8_t *volatile *entry = &link->table[hash % (1U << table_bits(link))];
    x86_retarget(miss, *entry);
    *entry = code;
}

/*     mov rcx, gs:[top_frame]; mov rcx, [rcx + return_address]
 *     not rcx; lea rcx, [rcx + r11 + 1]
 *     unless equal:  jmp link
 *     count; lea r11, [rsp + 8]; pop the frame */
void exits_emit_return(const struct link *link)
{
    struct emitter *e = &code_cache.hot;
    uint32_t context = context_of(link);
    x86_load(e, RCX, top_frame());
    x86_load(e, RCX, memory_at(RCX, offsetof(struct recording_frame, return_address)));
    x86_not(e, RCX);
    x86_lea(e, RCX, memory_indexed(RCX, R11, 0, 1 + rcx_if_equal()));
    struct link *unexpected = code_cache_add_link(link);
    code_cache_attach(unexpected, emit_jump_unless_equal(e, code_cache_at(unexpected->stub)));
    struct recording_exit exit = exits_describe(link, 0);
    emit_count(e, &exit, contexts_has_calls(context));
    x86_lea(e, R11, memory_at(RSP, (int32_t)link->return_bytes));
    emit_pop_frame(e, context);
}

void exits_emit_rounds(uint32_t block, uint8_t index)
{
    struct emitter *e = &code_cache.hot;
    uint32_t exit = tally_add_exit(
        &(struct recording_exit){.block = block, .instructions = index + 1, .kind = EXIT_ROUNDS},
        false);
    if (settings.logs_exits) {
        x86_store_constant(e, false, memory_at(R10, 0), tally_record(exit));
        x86_store(e, memory_at(R10, 4), R11);
        x86_lea(e, R10, memory_at(R10, 12));
        return;
    }
    x86_lea(e, R10, memory_indexed(R10, R11, 0, 0));
    x86_store(e, MEMORY_CPU(temporary), RCX);
    x86_move(e, RCX, R11);
    emit_add_rcx(e, exit_counter(exit), R11);
    if (tally_is_split(exit))
        emit_call_event(e, exit, R11, RCX);
    x86_load(e, RCX, MEMORY_CPU(temporary));
}
