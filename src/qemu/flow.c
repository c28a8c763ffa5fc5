#include "qemu/flow.h"

#include "collector/shadow.h"
#include "collector/tree.h"
#include "qemu/dispatch.h"
#include "qemu/steps.h"

#define OUT_OF_LINE static __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* Enters the code in the track's function, with all the chores that are due. */
OUT_OF_LINE void enter_locked(struct thread *thread, const struct code *code)
{
    thread_lock(thread);
    thread_do_chores(thread, code->address);
    thread->block = blocks_find(code, node_function(thread->track.node));
    thread_unlock(thread);
}

ALWAYS_INLINE bool may_run(const struct thread *thread)
{
    return atomic_load_explicit(&thread->track.area->state, memory_order_relaxed) == AREA_RUNNING;
}

/* What changes with every step, held in registers while a batch is followed. */
struct position {
    struct block *block;
    struct recording_node *node;
    uint64_t pointer;
};

ALWAYS_INLINE bool has_slot(const struct recording_node *node, uint32_t slot)
{
    return slot < node_class_slots(node->size_class);
}

/* Where a return to the code leads, if the node and the shadow show that. */
ALWAYS_INLINE bool find_return(const struct track *track, const struct position *at,
                               const struct code *code, struct position *next)
{
    if (!LIKELY(at->node->minus_return == -code->address))
        return false;
    next->pointer = at->pointer + THREAD_POINTER_STEP;
    next->block = ((const struct step *)at->node->landing)->after_return;
    uint64_t caller = *shadow_entry(track, next->pointer);
    if (!LIKELY(caller && next->block && next->block->code == code))
        return false;
    next->node = nodes_newest(track, node_of_handle(caller));
    return true;
}

/* Where a step leads, if that takes no new node and no new chunk of the shadow. */
ALWAYS_INLINE bool find_step(const struct track *track, const struct position *at,
                             const struct step *step, struct position *next)
{
    *next = (struct position){step->next, at->node, at->pointer};
    if (!LIKELY(at->node->size_class >= step->size_class))
        return false;
    if (!step->arc)
        return true;
    if (!LIKELY(node_slots(at->node)[step->link].mark))
        return false;
    next->node = node_linked(at->node, step->link);
    if (!LIKELY(next->node->tag & NODE_TAG_MARK))
        return false;
    if (step->action == STEP_TAIL_CALL)
        return true;
    if (!LIKELY(shadow_has(track, at->pointer)))
        return false;
    *shadow_entry(track, at->pointer) = node_handle(at->node);
    next->pointer -= THREAD_POINTER_STEP;
    return true;
}

ALWAYS_INLINE const struct step *step_to(const struct thread *thread, const struct code *code)
{
    bool returns = thread->block->returns && thread->track.node->minus_return == -code->address;
    return steps_find(thread->block, returns ? NULL : code, thread->run->shape);
}

/* Returns false if no step is known, or the tree is not ready for it. */
ALWAYS_INLINE bool take_step(struct thread *thread, const struct code *code)
{
    struct track *track = &thread->track;
    const struct step *step = step_to(thread, code);
    struct position at = {thread->block, track->node, thread->pointer}, next;
    if (!step || !find_step(track, &at, step, &next) ||
        (step->action == STEP_RETURN && !find_return(track, &at, code, &next)))
        return false;
    thread_count_exit(thread, step->exit, step->slot);
    run_reset(thread->run);
    thread->block = next.block;
    track->node = next.node;
    thread->pointer = next.pointer;
    return true;
}

/* Makes the tree ready for the step, if one is known. Returns whether that may help. */
static bool prepare_step(struct thread *thread, const struct code *code)
{
    struct track *track = &thread->track;
    const struct step *step = step_to(thread, code);
    if (!step)
        return false;
    track->node = nodes_fit(track, track->node, step->size_class);
    shadow_map(track, (uint64_t)shadow_entry(track, thread->pointer));
    if (step->action == STEP_PLAIN ||
        (step->arc && tree_follow(track, &track->node, step->arc, false)))
        return true;
    thread_lock(thread);
    if (step->arc) {
        tree_follow(track, &track->node, step->arc, true);
    } else {
        struct step *call = (struct step *)track->node->landing;
        call->after_return = blocks_find(code, call->from->function);
    }
    thread_unlock(thread);
    return true;
}

/* The way for a step that is new, and for chores. */
OUT_OF_LINE void enter_slowly(struct thread *thread, const struct code *code)
{
    while (!(prepare_step(thread, code) && take_step(thread, code)) && !dispatch(thread, code))
        continue;
    if (thread_log_is_full(thread))
        thread_drain(thread);
    if (life_has_chores(&thread->track))
        enter_locked(thread, code);
}

/* Takes the steps that are known, and returns the first entry that needs more. */
static const uint32_t *take_known_steps(struct thread *thread, const uint32_t *entry,
                                        const uint32_t *end)
{
    struct track *track = &thread->track;
    struct position at = {thread->block, track->node, thread->pointer};
    const char *memory = code_memory;
    for (; entry < end; entry++) {
        const struct code *code = code_named(memory, *entry);
        const struct block *block = at.block;
        struct position next = at;
        uint32_t slot;
        /* Branches, and not an index: the next round must not wait for this comparison. */
        if (block->shortcuts[0].to == code) {
            slot = block->shortcut_slots[0];
            next.block = block->shortcuts[0].next;
        } else if (block->shortcuts[1].to == code) {
            slot = block->shortcut_slots[1];
            next.block = block->shortcuts[1].next;
        } else if (block->returns) {
            if (!LIKELY((slot = block->return_slot) && find_return(track, &at, code, &next)))
                break;
        } else {
            const struct step *step = steps_find(block, code, 0);
            if (!LIKELY(step && find_step(track, &at, step, &next)))
                break;
            slot = step->slot;
        }
        if (!LIKELY(has_slot(at.node, slot)))
            break;
        node_slots(at.node)[slot].count++;
        at = next;
    }
    thread->block = at.block;
    track->node = at.node;
    thread->pointer = at.pointer;
    return entry;
}

void flow_follow(struct thread *thread, const uint32_t *first, const uint32_t *end)
{
    if (first == end)
        return;
    thread_step_in(thread);
    for (const uint32_t *entry = first; entry < end;) {
        entry = take_known_steps(thread, entry, end);
        if (entry < end)
            enter_slowly(thread, code_named(code_memory, *entry++));
    }
    if (life_has_chores(&thread->track))
        enter_locked(thread, thread->block->code);
    thread_step_out(thread);
}

void flow_enter_logging(unsigned cpu, void *data)
{
    (void)cpu;
    const struct code *code = data;
    struct thread *thread = thread_self;
    if (!LIKELY(thread->block->code && may_run(thread))) {
        if (thread == &no_thread) {
            session_lock();
            thread = thread_begin(code->address);
        } else {
            thread_lock(thread);
        }
        thread_unlock(thread);
        enter_slowly(thread, code);
    } else if (thread_log_is_full(thread) || life_owes_dump(&thread->track) ||
               !take_step(thread, code)) {
        enter_slowly(thread, code);
    }
}

void flow_access(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
    (void)cpu;
    struct run *run = thread_self->run;
    uintptr_t instruction = (uintptr_t)data;
    /* QEMU 7.2 can report a helper's accesses for an instruction that ran earlier. */
    if (instruction < run->last_instruction || run->access_count == RUN_ACCESS_LIMIT)
        return;
    if (instruction != run->last_instruction)
        run->words[++run->word_count] = address;
    run->last_instruction = instruction;
    run->accesses[run->access_count++] =
        (struct run_access){access, (uint8_t)(instruction - 1), (uint8_t)run->word_count};
    uint64_t mixed = (run->shape + ((uint64_t)access << 8 | instruction)) * 0x9e3779b97f4a7c15U;
    run->shape = mixed ^ mixed >> 32;
}
