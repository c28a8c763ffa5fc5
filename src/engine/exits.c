#include "engine/exits.h"

#include "collector/keeping.h"
#include "collector/pages.h"
#include "collector/tally.h"

/* By arc: the offset of its call's code after the count, or 0. A node has one landing, and the
 * processor predicts a return only to the call that it has seen, so overlapping blocks share it. */
static uint32_t *calls;

void exits_forget(void)
{
    if (calls)
        pages_zero(calls, settings.room.arcs * sizeof *calls);
    else
        calls = pages_allocate(settings.room.arcs * sizeof *calls);
}

void exits_keep(void)
{
    KEEP_ITEMS(calls, session->count.arcs);
}

static uint32_t function_of(const struct link *link)
{
    return session->blocks[link->block].function;
}

struct link exits_link(uint32_t block, unsigned instructions, unsigned guest_bytes)
{
    const struct translation *translation = &code_cache.translations[block];
    return (struct link){
        .block = block,
        .sites = instructions ? session->blocks[block].site_count : 0,
        .guest_bytes = (uint16_t)guest_bytes,
        .instructions = (uint8_t)instructions,
        .log_words = 1,
        .size_class = translation->size_class,
        .starts_block = true,
        .after_stack_load = translation->after_stack_load || translation->stack_load < instructions,
    };
}

struct transfer exits_transfer(const struct link *link, uint64_t target)
{
    const struct recording_block *block = &session->blocks[link->block];
    uint64_t end = block->address + link->guest_bytes;
    uint8_t last_length =
        link->instructions ? session->lengths[block->first_length + link->instructions - 1] : 0;
    return (struct transfer){
        .kind = link->transfer_kind,
        .site = {end - last_length, target, end, block->object, link->is_indirect},
        .after_stack_load = link->after_stack_load,
        .through_stub = link->stub_instructions};
}

struct recording_exit exits_describe(const struct link *link, uint64_t target)
{
    uint32_t way_in = code_cache.translations[link->block].implied_exit;
    return (struct recording_exit){.target = target,
                                   .follows = link->stands_alone ? 0 : way_in,
                                   .block = link->block,
                                   .function = function_of(link),
                                   .sites = link->sites,
                                   .instructions = link->instructions,
                                   .stub_instructions = link->stub_instructions,
                                   .kind = link->exit_kind,
                                   .log_words = link->log_words};
}

void exits_emit_link(const struct link *link)
{
    struct link *added = code_cache_add_link(link);
    code_cache_attach(added, arch_emit_jump(&code_cache.hot, code_cache_at(added->stub)));
}

void exits_emit_cold_link(const struct link *link)
{
    uint8_t *branch = arch_emit_jump(&code_cache.cold, code_cache.cold.at);
    struct link *added = code_cache_add_link(link);
    arch_retarget(branch, code_cache_at(added->stub));
    code_cache_attach(added, branch);
}

bool exits_can_compile(const struct link *link, uint64_t target, uint32_t *callee)
{
    *callee = 0;
    if (!link->starts_block || link->transfer_kind == TRANSFER_RETURN)
        return true;
    struct transfer transfer = exits_transfer(link, target);
    /* A stub that leads into its own section is about to be bound, and will not do so again. */
    if (transfer.through_stub && places_section(transfer.site.object, target) == SECTION_SKIPPED)
        return false;
    *callee = callstack_callee(function_of(link), &transfer);
    /* Only a look at the stack pointer tells a tail call from the start of a coroutine. */
    if (*callee && transfer.kind == TRANSFER_JUMP && link->after_stack_load && link->is_indirect &&
        transfer.site.object && functions_have_paths(*callee))
        return false;
    return !callstack_is_special(function_of(link), &transfer, *callee);
}

static unsigned larger(unsigned one, unsigned other)
{
    return one > other ? one : other;
}

static struct exit_plan plan_exit(const struct link *link, uint64_t target, uint32_t exit,
                                  uint32_t arc)
{
    unsigned needed =
        larger(node_class_of(session->exits[exit].slot), node_class_of(session->arcs[arc].link));
    struct exit_plan plan = {
        .repair = *link, .target = target, .checks_size = needed > link->size_class};
    plan.repair.exit = exit;
    plan.repair.arc = arc;
    plan.repair.size_class = (uint8_t)larger(needed, link->size_class);
    plan.repair.is_repair = true;
    plan.repair.retry = code_cache_offset(code_cache.hot.at);
    return plan;
}

static uint32_t add_exit(const struct link *link, uint64_t target, uint32_t arc, uint32_t joins)
{
    struct recording_exit exit = exits_describe(link, target);
    exit.arc = arc;
    exit.joins = joins;
    return function_notes[exit.function].is_bare ? 0 : tally_add_exit(&exit);
}

/* Generated code changes too often. The model of a core and the uses of data take each exit in the
 * part in which it was logged. */
static bool may_be_implied(const struct link *link, struct origin onward)
{
    return session->blocks[link->block].object && !settings.cycles && !settings.data &&
           link->sites <= RECORDING_IMPLIED_SITES && !function_notes[onward.function].is_bare &&
           code_cache.translations[link->block].implied_depth < RECORDING_IMPLIED_LIMIT &&
           code_cache_may_look_ahead() && !code_cache_has_met(onward) &&
           arch_can_translate(onward.pc);
}

/* An interpreter's dispatch has hundreds of targets at each of hundreds of jumps. */
static bool shares_exit(const struct link *link)
{
    return link->kind == LINK_INDIRECT && !settings.jumps && !settings.branch_sim &&
           !settings.cycles;
}

static uint32_t shared_exit(struct link *link)
{
    return link->exit ? link->exit : (link->exit = add_exit(link, 0, 0, 0));
}

/* For a jump within the function. Sets how it goes on. */
static uint32_t choose_exit(struct link *link, struct successor *next)
{
    if (shares_exit(link)) {
        next->block = code_cache_find(next->origin);
        return shared_exit(link);
    }
    next->block = code_cache_find_to_join(next->origin);
    if (next->block || !may_be_implied(link, next->origin))
        return add_exit(link, next->origin.pc, 0,
                        code_cache.translations[next->block].implied_exit);
    struct recording_exit exit = exits_describe(link, next->origin.pc);
    return next->origin.implied_exit = tally_add_implied_exit(&exit);
}

static struct successor emit_call(struct exit_plan *plan, uint32_t function, uint32_t callee)
{
    uint32_t index = plan->repair.arc;
    struct recording_arc *arc = &session->arcs[index];
    bool is_usual = arc->target == plan->target;
    if (is_usual && calls[index]) {
        plan->shared_call = code_cache_at(calls[index]);
        arch_emit_call(plan);
        return (struct successor){0};
    }
    struct origin entry = {.pc = plan->target, .function = callee};
    uint32_t code = code_cache.translations[code_cache_find(entry)].call_entry;
    struct link *unlinked =
        code ? NULL
             : code_cache_add_link(
                   &(struct link){.kind = LINK_CALLEE, .target = entry.pc, .function = callee});
    plan->callee = code_cache_at(code ? code : unlinked->stub);
    struct successor next = {
        .origin = {.pc = arc->return_address, .function = function}, .exists = true, .arc = index};
    next.block = code_cache_find(next.origin);
    /* The landing's check serves the next block too. */
    next.size_class = (uint8_t)larger(plan->repair.size_class, exits_class_of(&next));
    plan->landing = (struct link){.kind = LINK_LANDING,
                                  .target = arc->return_address,
                                  .function = function,
                                  .size_class = next.size_class,
                                  .is_repair = true};
    struct emitted_call call = arch_emit_call(plan);
    if (unlinked)
        code_cache_attach(unlinked, call.branch);
    if (is_usual)
        calls[index] = code_cache_offset(call.after_count);
    next.landing = is_usual || !arc->landing ? call.landing : NULL;
    return next;
}

static struct exit_plan plan_transfer(const struct link *link, uint64_t target, uint32_t exit,
                                      uint32_t arc)
{
    struct exit_plan plan = plan_exit(link, target, exit, arc);
    plan.repair.kind = LINK_TRANSFER;
    plan.repair.target = target;
    plan.checks_meters = exit && (arc || link->kind == LINK_INDIRECT ||
                                  target <= exits_transfer(link, target).site.address);
    return plan;
}

static struct origin origin_after(const struct link *link, uint64_t target)
{
    return (struct origin){.pc = target,
                           .function = function_of(link),
                           .after_stack_load = link->after_stack_load && !link->is_indirect};
}

/* One check serves the next block too, so nothing can fail between the count and that. */
static struct successor emit_jump(struct link *link, uint64_t target)
{
    struct successor next = {.origin = origin_after(link, target), .exists = true};
    struct exit_plan plan = plan_transfer(link, target, choose_exit(link, &next), 0);
    next.size_class = (uint8_t)larger(plan.repair.size_class, exits_class_of(&next));
    plan.repair.size_class = next.size_class;
    plan.checks_size = next.size_class > link->size_class;
    next.held = arch_emit_jump_exit(&plan);
    return next;
}

unsigned exits_class_of(const struct successor *next)
{
    return next->block ? code_cache.translations[next->block].size_class
                       : functions_next_class(next->origin.function);
}

static void depend_on(const struct link *link, uint32_t function)
{
    uint32_t object = session->functions[function].object;
    if (!object || object != session->blocks[link->block].object)
        code_cache_depend(link->block, function);
}

struct successor exits_emit_unwinding(struct link *link, uint64_t target, uint32_t function)
{
    uint32_t exit = shares_exit(link) ? shared_exit(link) : add_exit(link, target, 0, 0);
    struct exit_plan plan = plan_transfer(link, target, exit, 0);
    plan.repair.unwinds = true;
    plan.unwinds_to = function;
    depend_on(link, function);
    arch_emit_jump_exit(&plan);
    return (struct successor){.origin = {.pc = target, .function = function}, .exists = true};
}

struct successor exits_emit_transfer(struct link *link, uint64_t target, uint32_t callee)
{
    if (!callee)
        return emit_jump(link, target);
    uint32_t function = function_of(link);
    struct transfer transfer = exits_transfer(link, target);
    uint32_t arc = callstack_arc(function, &transfer, callee);
    struct exit_plan plan = plan_transfer(link, target, add_exit(link, target, arc, 0), arc);
    depend_on(link, callee);
    if (transfer.kind == TRANSFER_CALL)
        return emit_call(&plan, function, callee);
    arch_emit_jump_exit(&plan);
    return (struct successor){.origin = {.pc = target, .function = callee}, .exists = true};
}

struct successor exits_emit_direct(struct link *link)
{
    uint32_t callee = 0;
    /* A jump that is left for later can still be implied then. */
    if (exits_can_compile(link, link->target, &callee) &&
        (callee || code_cache_may_look_ahead() ||
         code_cache_has_met(origin_after(link, link->target))))
        return exits_emit_transfer(link, link->target, callee);
    exits_emit_link(link);
    return (struct successor){0};
}

struct exit_plan exits_plan_return(const struct link *link)
{
    return plan_exit(link, 0, add_exit(link, 0, 0, 0), 0);
}

uint32_t exits_add_rounds(struct link rounds)
{
    rounds.stands_alone = true;
    return add_exit(&rounds, 0, 0, 0);
}
