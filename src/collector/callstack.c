#include "collector/callstack.h"

#include "collector/contexts.h"
#include "collector/coroutines.h"
#include "collector/returns.h"
#include "collector/shadow.h"
#include "collector/simulation.h"
#include "collector/tally.h"
#include "collector/tree.h"

#include <sys/param.h>

enum {
    CALLS_SOUGHT = 32,
    /* That are sought beneath a landing pad's stack pointer, and on what may be another stack. */
    MOST_PUSHED_BYTES = 1 << 14,
    MOST_PUSHED_AFAR_BYTES = 256
};

static bool is_bare(uint32_t function)
{
    return function_notes[function].is_bare;
}

uint32_t callstack_callee(uint32_t function, const struct transfer *transfer)
{
    const struct call_site *site = &transfer->site;
    struct place place = places_locate(site->target);
    if (transfer->kind != TRANSFER_JUMP || transfer->through_stub)
        return functions_find(site->target, &place, is_bare(function));

    bool elsewhere = place.object != site->object ||
                     place.section != places_section(site->object, site->address);
    if (!places_is_entry(&place, site->target) && !elsewhere)
        return 0;
    uint32_t callee = functions_find(site->target, &place, is_bare(function));
    /* Through a table, it is an interpreter's next step that happens to be the same. */
    bool loops = !elsewhere && !site->is_indirect && callee == function &&
                 site->address - place.symbol->start < place.symbol->bytes;
    return loops ? 0 : callee;
}

bool callstack_may_unwind(uint32_t function, const struct transfer *transfer)
{
    const struct call_site *site = &transfer->site;
    if (transfer->kind != TRANSFER_JUMP || transfer->through_stub ||
        !(site->is_indirect || transfer->after_stack_load) || !functions_have_paths(function))
        return false;
    if (transfer->switched)
        return true;
    struct place place = places_locate(site->target);
    bool stays = place.symbol && site->address - place.symbol->start < place.symbol->bytes;
    if (stays || places_is_entry(&place, site->target))
        return false;
    if (transfer->after_stack_load && site->object && (place.symbol || site->is_indirect))
        return true;
    return returns_function_at(site->target) && !returns_lead_into(site->target, function);
}

bool callstack_is_special(uint32_t function, const struct transfer *transfer, uint32_t callee)
{
    bool pops = transfer->kind == TRANSFER_JUMP && functions_rules(function) & RULE_POP_ON_JUMP;
    return (callee && (pops || functions_rules(callee) & ACTING_RULES)) ||
           callstack_may_unwind(function, transfer);
}

uint32_t callstack_arc(uint32_t function, const struct transfer *transfer, uint32_t callee)
{
    return functions_arc(transfer->kind == TRANSFER_CALL ? ARC_CALL : ARC_JUMP, function,
                         &transfer->site, callee);
}

static void act(struct track *track, enum recording_request_kind kind,
                enum recording_trigger trigger, const struct recording_node *node)
{
    session_stop_threads();
    simulation_settle(track);
    session_request(kind, track->area_index, trigger, node_function(node));
}

static void act_on_entry(struct track *track)
{
    unsigned rules = contexts_outermost_rules(track->node->context);
    track->has_special_calls |= (rules & RULE_DUMP_AFTER) != 0;
    if (rules & (RULE_DUMP_BEFORE | RULE_ZERO_BEFORE))
        act(track, rules & RULE_DUMP_BEFORE ? REQUEST_DUMP : REQUEST_ZERO, TRIGGER_BEFORE,
            track->node);
}

void callstack_enter(struct track *track, uint32_t arc, uint64_t stack_pointer)
{
    struct recording_node *caller = track->node;
    track->node = tree_follow(track, &caller, arc, true);
    if (session->arcs[arc].kind == ARC_CALL)
        shadow_set(track, stack_pointer, caller);
    act_on_entry(track);
}

static void call(struct track *track, const struct transfer *transfer, uint32_t callee)
{
    uint32_t arc = callstack_arc(node_function(track->node), transfer, callee);
    if (functions_have_paths(callee))
        tally_call(track, &track->node, arc);
    callstack_enter(track, arc, transfer->stack_pointer);
}

/* The nearest node of a function on this one's path, or NULL. */
static struct recording_node *find_above(const struct track *track, struct recording_node *node,
                                         uint32_t function)
{
    while (node && node_function(node) != function)
        node = nodes_parent(track, node);
    return node;
}

/* Dumps after each function that asks for it, and is not on the caller's path. */
static void end_calls(struct track *track, struct recording_node *caller)
{
    for (struct recording_node *node = track->node;
         node && (!caller || node->depth > caller->depth); node = nodes_parent(track, node))
        if (contexts_outermost_rules(node->context) & RULE_DUMP_AFTER &&
            !find_above(track, caller, node_function(node)))
            act(track, REQUEST_DUMP, TRIGGER_AFTER, node);
}

/* A client request's toggle outlasts the function that made it. */
static void go_on_in(struct track *track, struct recording_node *node)
{
    bool lags = node->is_inverted != track->node->is_inverted;
    track->node = lags ? tree_turn_over(track, node) : nodes_newest(track, node);
}

void callstack_land(struct track *track, struct recording_node *caller)
{
    end_calls(track, caller);
    go_on_in(track, caller);
}

bool callstack_is_collecting(const struct track *track)
{
    return track->node && track->node->context ? session->contexts[track->node->context].collecting
                                               : track->collecting_when_bare;
}

static void enter_root(struct track *track, enum recording_arc_kind kind,
                       const struct call_site *site, bool collecting)
{
    uint32_t function = functions_at(site->target, !session->instrumenting);
    track->node = tree_root(track, functions_arc(kind, 0, site, function), collecting);
}

/* Whether the root would collect, but for its own toggle and with a client's toggles since. */
static bool collects_outside(const struct track *track, const struct recording_node *root)
{
    if (!root->context)
        return track->collecting_when_bare;
    bool toggles = functions_rules(node_function(root)) & RULE_TOGGLE;
    return (session->contexts[root->context].collecting != toggles) !=
           (root->is_inverted != track->node->is_inverted);
}

void callstack_leave_root(struct track *track, const struct transfer *transfer)
{
    struct recording_node *root = nodes_root(track, track->node);
    uint64_t target = transfer->site.target;
    bool collecting = collects_outside(track, root);
    end_calls(track, NULL);
    if (node_arc(root)->kind == ARC_HANDLER || !functions_have_paths(node_function(root))) {
        enter_root(track, ARC_HANDLER, &(struct call_site){.target = target}, collecting);
        return;
    }
    track->root_pointer = transfer->stack_pointer;
    enter_root(track, ARC_THREAD, &(struct call_site){.target = target}, collecting);
    struct call_site site = {target - 1, session->functions[node_function(root)].address,
                             .object = collector_object_at(target)};
    uint32_t arc = functions_arc(ARC_OUTER, node_function(track->node), &site, node_function(root));
    tally_call(track, &track->node, arc);
    track->node = nodes_fit(track, track->node, node_class_of(session->arcs[arc].link));
    node_set_link(track->node, session->arcs[arc].link, root);
}

/* The function that is to go on at a target within it, or 0. */
static uint32_t function_around(uint64_t target, const struct place *place)
{
    uint32_t function = returns_function_at(target);
    return function || !place->symbol ? function : functions_find(target, place, false);
}

static bool can_go_on_at(const struct recording_node *node, uint64_t target, uint32_t function)
{
    return node_function(node) == function || returns_lead_into(target, node_function(node));
}

static bool has_popped_target(const struct transfer *transfer)
{
    uint64_t popped = 0;
    if (transfer->kind != TRANSFER_JUMP)
        return false;
    collector_read_stack(&popped, transfer->stack_pointer - sizeof popped, 1);
    return popped == transfer->site.target;
}

/* A longjmp goes where a call has left the shadow's node. An exception goes to a *landing pad*,
 * with the arguments of the open call popped, and there the shadow may hold any older node. A pad
 * can follow a call that never returns, but the unwinder has just popped its address. */
static bool may_reach_landing_pad(const struct transfer *transfer)
{
    return !returns_function_at(transfer->site.target) || has_popped_target(transfer);
}

uint32_t callstack_unwinds_to(const struct track *track, struct transfer transfer)
{
    uint64_t target = transfer.site.target;
    const struct recording_node *node = shadow_get(track, transfer.stack_pointer);
    /* How far the stack pointer moves must not matter, since it may differ next time. */
    transfer.switched = false;
    if (!node || track->has_special_calls || may_reach_landing_pad(&transfer) ||
        !callstack_may_unwind(node_function(track->node), &transfer))
        return 0;
    struct place place = places_locate(target);
    bool is_plain = place.object && can_go_on_at(node, target, function_around(target, &place));
    return is_plain ? node_function(node) : 0;
}

/* The node whose open call has pushed arguments below the stack pointer, or NULL. It is of this
 * function, unless that is 0. */
static struct recording_node *find_pusher(const struct track *track,
                                          const struct transfer *transfer, uint32_t function)
{
    uint64_t at = transfer->stack_pointer, word = 0;
    uint64_t unwound = transfer->switched ? at - transfer->old_stack_pointer : CALLSTACK_NEAR_BYTES;
    /* Each switch between goroutines looks like a landing pad at a return address. */
    bool is_afar = unwound > MOST_PUSHED_BYTES && returns_function_at(transfer->site.target);
    uint64_t lowest = at - MIN(unwound, is_afar ? MOST_PUSHED_AFAR_BYTES : MOST_PUSHED_BYTES);
    while ((at = shadow_next_below(track, at, lowest))) {
        struct recording_node *node = shadow_get(track, at);
        if (node && (!function || node_function(node) == function) &&
            tree_may_be_open(track, node) && collector_read_stack(&word, at - sizeof word, 1) &&
            returns_lead_into(word, node_function(node)))
            return node;
    }
    return NULL;
}

/* Whether a node that is not open should be, since the thread has stayed on its own stack. */
static bool has_ended(const struct track *track, struct recording_node *node)
{
    return !node->in_coroutine && !track->node->in_coroutine &&
           nodes_newest(track, nodes_root(track, node)) ==
               nodes_newest(track, nodes_root(track, track->node));
}

/* The frame of a landing pad that lies outside its function's symbol: in a `.cold` part, or in code
 * without symbols. `nearest` is the open node of the symbol's own function, or NULL. */
static struct recording_node *find_pad_owner(const struct track *track,
                                             const struct transfer *transfer,
                                             struct recording_node *nearest)
{
    uint64_t target = transfer->site.target;
    if (!transfer->after_stack_load ||
        (transfer->switched && (returns_function_at(target) || !has_popped_target(transfer))))
        return NULL;
    struct recording_node *node = shadow_get(track, transfer->stack_pointer);
    if (!node || !tree_may_be_open(track, node))
        node = find_pusher(track, transfer, 0);
    bool is_owner = node &&
                    session->functions[node_function(node)].object == collector_object_at(target) &&
                    (!nearest || node->depth > nearest->depth);
    return is_owner ? node : NULL;
}

/* The shadow's node, if it is one that could go on at the target. */
static struct recording_node *find_shadowed(const struct track *track,
                                            const struct transfer *transfer, uint32_t function)
{
    struct recording_node *node = shadow_get(track, transfer->stack_pointer);
    bool is_in_object = collector_object_at(transfer->site.target);
    /* Nothing says whose a landing pad is in code without symbols. */
    if (node && !can_go_on_at(node, transfer->site.target, function) &&
        (function || !transfer->after_stack_load || !is_in_object ||
         !find_above(track, nodes_parent(track, track->node), node_function(node))))
        node = NULL;
    if (!is_in_object || (node && tree_may_be_open(track, node)))
        return node;
    function = node ? node_function(node) : function;
    bool is_stale = node && has_ended(track, node);
    bool may_be_pad = may_reach_landing_pad(transfer);
    struct recording_node *nearest =
        is_stale || may_be_pad ? find_above(track, track->node, function) : NULL;
    struct recording_node *owner = nearest ? find_pusher(track, transfer, function) : NULL;
    if (!owner && may_be_pad)
        owner = find_pad_owner(track, transfer, nearest);
    return owner ? owner : is_stale && nearest ? nearest : node;
}

/* Goes on in a function that is already active, if one is to be found for the target. */
static bool resume(struct track *track, const struct transfer *transfer, const struct place *place)
{
    uint32_t function = function_around(transfer->site.target, place);
    struct recording_node *node = find_shadowed(track, transfer, function);
    function = node ? node_function(node) : function;
    if (!function)
        return false;

    const struct recording_node *own_root = coroutines_root(track, track->node);
    if (!node && !(own_root && transfer->switched))
        node = find_above(track, track->node, function);
    if (node && !transfer->switched) {
        callstack_land(track, node);
    } else if (node || own_root || transfer->switched) {
        node = coroutines_resume(track, &transfer->site, function, transfer->stack_pointer, node);
        if (own_root || coroutines_root(track, node))
            go_on_in(track, node);
        else
            callstack_land(track, node);
    } else if (transfer->stack_pointer > track->root_pointer) {
        callstack_leave_root(track, transfer);
    } else {
        return false;
    }
    return true;
}

/* Whether the running function's return address is still where a callee would find it. */
static bool is_tail_call(const struct track *track, const struct transfer *transfer)
{
    uint64_t expected = node_arc(tree_chain_start(track, track->node))->return_address;
    return expected && expected == transfer->site.return_address;
}

static bool is_generated(const struct recording_node *node)
{
    return !session->functions[node_function(node)].object;
}

/* A virtual machine ends calls in ways of its own, and goes on at addresses that no call has left.
 * The frame then belongs to the innermost call whose return address is still on the stack. Returns
 * its last node, or NULL if that is unknown or no generated code is involved. */
static struct recording_node *find_frame_owner(const struct track *track,
                                               const struct transfer *transfer)
{
    const struct call_site *site = &transfer->site;
    bool is_jump = transfer->kind == TRANSFER_JUMP;
    if (is_jump && !transfer->after_stack_load && (site->object || !site->is_indirect))
        return NULL;
    if (is_jump && is_tail_call(track, transfer))
        return track->node;
    if (transfer->switched && coroutines_root(track, track->node))
        return NULL;
    struct recording_node *owners[CALLS_SOUGHT];
    uint64_t addresses[CALLS_SOUGHT];
    bool involves_generated = !collector_object_at(site->target);
    size_t count = 0;
    for (struct recording_node *node = track->node; node && count < CALLS_SOUGHT; count++) {
        const struct recording_node *first = tree_chain_start(track, node);
        if (node_arc(first)->kind != ARC_CALL)
            break;
        involves_generated |= is_generated(node) || is_generated(first);
        owners[count] = node;
        addresses[count] = node_arc(first)->return_address;
        node = nodes_parent(track, first);
    }
    size_t open = involves_generated
                      ? returns_first_on_stack(addresses, count, transfer->stack_pointer)
                      : count;
    return open < count ? owners[open] : NULL;
}

bool callstack_has_left_frame(const struct track *track, const struct transfer *transfer)
{
    const struct recording_node *owner =
        functions_have_paths(node_function(track->node)) ? find_frame_owner(track, transfer) : NULL;
    return owner && owner != track->node;
}

void callstack_enter_target(struct track *track, struct transfer transfer)
{
    struct recording_node *owner = find_frame_owner(track, &transfer);
    if (owner) {
        callstack_land(track, owner);
        transfer.switched = false;
        if (is_generated(owner) && !collector_object_at(transfer.site.target))
            return;
    }
    uint32_t function = node_function(track->node);
    if (transfer.switched && !is_tail_call(track, &transfer) &&
        !(functions_rules(function) & RULE_POP_ON_JUMP) &&
        (transfer.kind == TRANSFER_RETURN || callstack_callee(function, &transfer))) {
        if (!collector_object_at(transfer.site.return_address))
            transfer.site.return_address = 0;
        go_on_in(track, coroutines_open(track, transfer.site,
                                        functions_at(transfer.site.target, false), true));
        act_on_entry(track);
        return;
    }
    uint32_t callee = callstack_callee(function, &transfer);
    if (!callee)
        return;
    if (transfer.kind == TRANSFER_JUMP && functions_rules(function) & RULE_POP_ON_JUMP &&
        track->node->parent && node_arc(track->node)->kind == ARC_JUMP) {
        transfer.site.address = node_arc(track->node)->address;
        transfer.site.object = node_arc(track->node)->object;
        callstack_land(track, nodes_parent(track, track->node));
    }
    call(track, &transfer, callee);
}

static void apply_jump(struct track *track, const struct transfer *transfer)
{
    struct place place = places_locate(transfer->site.target);
    if (!callstack_may_unwind(node_function(track->node), transfer) ||
        places_is_entry(&place, transfer->site.target) || !resume(track, transfer, &place))
        callstack_enter_target(track, *transfer);
}

/* A return to the address of the call that entered `first`. */
static void return_as_called(struct track *track, const struct transfer *transfer,
                             struct recording_node *first)
{
    uint32_t function = node_arc(first)->caller;
    struct recording_node *parent = nodes_parent(track, first);
    struct recording_node *caller = shadow_get(track, transfer->stack_pointer);
    caller = caller && node_function(caller) == function ? caller : NULL;
    tree_prepare_return(track, track->node);
    bool is_plain = caller && (!transfer->switched || caller == nodes_newest(track, parent));
    if (is_plain)
        callstack_land(track, caller);
    else if (transfer->switched || coroutines_root(track, parent))
        go_on_in(track, coroutines_resume(track, &transfer->site, function, transfer->stack_pointer,
                                          caller));
    else
        callstack_land(track, parent);
}

/* Any node of the right function will do. The shadow's can also return to its own caller, whereas
 * after a root each return up the stack would come here. */
static void return_without_paths(struct track *track, const struct transfer *transfer)
{
    const struct recording_arc *arc = node_arc(tree_chain_start(track, track->node));
    struct recording_node *caller = shadow_get(track, transfer->stack_pointer);
    tree_prepare_return(track, track->node);
    uint64_t target = transfer->site.target;
    if (caller && ((arc->return_address == target && node_function(caller) == arc->caller) ||
                   (track->node->context && returns_lead_into(target, node_function(caller))))) {
        track->node = caller;
        return;
    }
    uint32_t function = functions_at(target, !track->node->context);
    track->node =
        tree_root(track, functions_arc(ARC_THREAD, 0, &(struct call_site){0}, function), true);
}

static void apply_return(struct track *track, const struct transfer *transfer)
{
    uint64_t target = transfer->site.target;
    struct recording_node *first = tree_chain_start(track, track->node);
    const struct recording_arc *arc = node_arc(first);
    bool is_expected = arc->return_address == target;
    if (is_expected && arc->kind == ARC_CALL) {
        return_as_called(track, transfer, first);
        return;
    }
    if (is_expected && arc->kind == ARC_COROUTINE) {
        end_calls(track, nodes_parent(track, first));
        struct call_site site = {.target = target};
        go_on_in(track, coroutines_open(track, site, functions_at(target, false), false));
        return;
    }
    bool is_above_root = !transfer->switched && arc->kind != ARC_HANDLER &&
                         transfer->stack_pointer >= track->root_pointer;
    if (!first->parent && (is_expected || is_above_root)) {
        callstack_leave_root(track, transfer);
        return;
    }

    struct place place = places_locate(target);
    bool is_entry = places_is_entry(&place, target);
    if (!is_entry && resume(track, transfer, &place))
        return;
    /* The function has replaced its own return address, as a retpoline does. */
    struct recording_node *caller = shadow_get(track, transfer->stack_pointer);
    bool may_recurse = arc->caller == node_function(track->node) &&
                       arc->target == session->functions[arc->caller].address;
    if (caller && !transfer->switched && arc->kind == ARC_CALL &&
        node_function(caller) == arc->caller && !may_recurse) {
        callstack_land(track, caller);
        if (!is_entry && place.object == arc->object)
            return;
    }
    callstack_enter_target(track, *transfer);
}

void callstack_transfer(struct track *track, const struct transfer *transfer)
{
    uint32_t function = node_function(track->node);
    if (transfer->kind == TRANSFER_RETURN && functions_have_paths(function))
        apply_return(track, transfer);
    else if (transfer->kind == TRANSFER_RETURN)
        return_without_paths(track, transfer);
    else if (transfer->kind == TRANSFER_JUMP && functions_have_paths(function))
        apply_jump(track, transfer);
    else if ((function = callstack_callee(function, transfer)))
        call(track, transfer, function);
}

void callstack_start(struct track *track, uint64_t pc, uint64_t stack_pointer)
{
    track->root_pointer = stack_pointer;
    enter_root(track, ARC_THREAD, &(struct call_site){.target = pc},
               track->collecting_when_bare || settings.cachegrind);
    act_on_entry(track);
}

void callstack_follow_instrumentation(struct track *track, uint64_t pc, uint64_t stack_pointer)
{
    if (!callstack_lags_instrumentation(track))
        return;
    track->collecting_when_bare = collects_outside(track, nodes_root(track, track->node));
    shadow_clear(track);
    if (!settings.cachegrind)
        simulation_empty_caches(track);
    callstack_start(track, pc, stack_pointer);
}

void callstack_toggle_collection(struct track *track)
{
    track->has_special_calls = true;
    if (track->node->context)
        track->node = tree_turn_over(track, track->node);
    else
        track->collecting_when_bare = !track->collecting_when_bare;
}

void callstack_enter_handler(struct track *track, uint64_t handler, uint64_t restorer,
                             uint64_t frame)
{
    shadow_set(track, frame, track->node);
    enter_root(track, ARC_HANDLER,
               &(struct call_site){.target = handler, .return_address = restorer},
               settings.collect_at_start || settings.cachegrind);
    act_on_entry(track);
}

void callstack_leave_handler(struct track *track, uint64_t frame, const struct transfer *onward)
{
    struct recording_node *interrupted = shadow_get(track, frame);
    if (!interrupted) {
        enter_root(track, ARC_THREAD, &(struct call_site){.target = onward->site.target},
                   callstack_is_collecting(track) || settings.cachegrind);
        return;
    }
    track->node = interrupted;
    if (onward->site.target != onward->site.address)
        callstack_transfer(track, onward);
}
