#include "qemu/flow.h"

#include "collector/splits.h"
#include "collector/tally_plan.h"
#include "qemu/dispatch.h"
#include "qemu/steps.h"

#define OUT_OF_LINE static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* Enters the code in a context that is known, with all the chores that are due. */
OUT_OF_LINE void settle_in(struct thread *thread, const struct code *code, uint32_t context)
{
    thread_lock(thread);
    thread->track.context = context;
    thread_do_chores(thread, code->address);
    thread->block = blocks_find(code, thread->track.context);
    thread_unlock(thread);
}

OUT_OF_LINE void land_first_time(struct thread *thread, const struct code *code, struct step *call)
{
    settle_in(thread, code, call->from->context);
    if (thread->block->context == call->from->context)
        call->after_return = thread->block;
}

ALWAYS_INLINE struct recording_frame *push_frame(struct recording_frame *top, uint8_t *active,
                                                 const struct step *step)
{
    struct recording_frame *frame = top - 1;
    bool is_call = step->action == STEP_CALL;
    frame->host_return = (uint64_t)step;
    frame->arc = step->arc;
    frame->return_address = is_call ? step->return_address : top->return_address;
    frame->stack_pointer = top->stack_pointer - (is_call ? THREAD_POINTER_STEP : 0);
    active[step->function] = step->active_inside;
    return frame;
}

/* Ends the newest call with the tail calls on top of it, and enters the caller's next block. */
ALWAYS_INLINE void close_frames(struct thread *thread, const struct code *code)
{
    struct track *track = &thread->track;
    const struct recording_frame *frame = frames_top(track);
    struct step *opener;
    for (;;) {
        opener = (struct step *)frame++->host_return;
        track->active[opener->function] = opener->active_before;
        if (opener->action == STEP_CALL)
            break;
        thread_log(thread, EXIT_END_OF_TAIL_CALL, 0);
    }
    track->area->top_frame = (uint64_t)frame;
    struct block *next = opener->after_return;
    if (LIKELY(next && next->code == code))
        thread->block = next;
    else
        land_first_time(thread, code, opener);
}

ALWAYS_INLINE bool returns_to(const struct thread *thread, const struct code *code)
{
    return thread->block->returns && frames_top(&thread->track)->return_address == code->address;
}

ALWAYS_INLINE bool has_room(const struct track *track)
{
    return frames_top(track) > track->frame_limit;
}

ALWAYS_INLINE bool may_run(const struct thread *thread)
{
    return atomic_load_explicit(&thread->track.area->state, memory_order_relaxed) == AREA_RUNNING;
}

/* Returns false if no step is known. */
ALWAYS_INLINE bool take_step(struct thread *thread, const struct code *code)
{
    bool returns = returns_to(thread, code);
    const struct step *step =
        steps_find(&thread->track, thread->block, returns ? NULL : code, thread->run->shape);
    if (!step || (step->arc && !has_room(&thread->track)))
        return false;
    thread_log(thread, step->exit, thread->run->word_count);
    run_reset(thread->run);
    if (step->arc)
        thread->track.area->top_frame =
            (uint64_t)push_frame(frames_top(&thread->track), thread->track.active, step);
    if (returns)
        close_frames(thread, code);
    else
        thread->block = step->next;
    return true;
}

/* The way for a step that is new, and for chores. */
OUT_OF_LINE void enter_slowly(struct thread *thread, const struct code *code)
{
    while (!take_step(thread, code) && !dispatch(thread, code))
        continue;
    thread_drain(thread);
    if (thread_has_chores(thread))
        settle_in(thread, code, thread->block->context);
}

/* What changes with every step, held in registers while a batch is followed. */
struct position {
    struct block *block;
    struct recording_frame *top;
    uint64_t total;
    struct cursor cursor;
    uint64_t *exit_counts;
};

/* Each gets a loop of its own. */
enum detail {
    DETAIL_CALLS,
    DETAIL_STACKS,
    DETAIL_SPLITS
};

ALWAYS_INLINE void count_record(struct track *track, struct position *at, uint32_t record,
                                enum detail detail)
{
    uint32_t exit = record % (1U << RECORD_EXIT_BITS);
    at->total += thread_count_record(at->exit_counts, record);
    if (detail == DETAIL_SPLITS && plans[exit].call.is_split)
        splits_add(track, call_tree_node(track, at->cursor.link, 1), exit, 1);
}

ALWAYS_INLINE bool take_return(struct track *track, struct position *at, const struct code *code,
                               enum detail detail)
{
    uint32_t record = at->block->return_record;
    if (!LIKELY(record && at->top->return_address == code->address))
        return false;
    const struct recording_frame *call = at->top;
    while (((const struct step *)call->host_return)->action == STEP_TAIL_CALL)
        call++;
    struct block *next = ((const struct step *)call->host_return)->after_return;
    if (!LIKELY(next && next->code == code))
        return false;
    count_record(track, at, record, detail);
    track->exit_counts[EXIT_END_OF_TAIL_CALL] += (uint64_t)(call - at->top);
    for (; at->top <= call; at->top++) {
        const struct step *opener = (const struct step *)at->top->host_return;
        track->active[opener->function] = opener->active_before;
        close_call(track, &at->cursor, &at->total, 1, detail != DETAIL_CALLS);
    }
    at->block = next;
    return true;
}

ALWAYS_INLINE bool take_other_step(struct track *track, struct position *at,
                                   const struct code *code, enum detail detail)
{
    const struct step *step = steps_find(track, at->block, code, 0);
    if (!LIKELY(step && at->top > track->frame_limit))
        return false;
    count_record(track, at, step->record, detail);
    at->block = step->next;
    if (step->arc) {
        at->top = push_frame(at->top, track->active, step);
        open_call(track, &at->cursor, step->call, &at->total, 1, detail != DETAIL_CALLS);
    }
    return true;
}

/* Takes the steps that are known, and returns the first entry that needs more. The log is empty. */
ALWAYS_INLINE const uint32_t *take_known_steps(struct thread *thread, const uint32_t *entry,
                                               const uint32_t *end, enum detail detail)
{
    struct track *track = &thread->track;
    struct position at = {thread->block, frames_top(track), track->area->totals[0],
                          load_cursor(track, 1), track->exit_counts};
    const char *memory = code_memory;
    for (; entry < end; entry++) {
        const struct code *code = code_named(memory, *entry);
        const struct block *block = at.block;
        /* Branches, and not an index: the next round must not wait for this comparison. */
        if (block->shortcuts[0].to == code) {
            count_record(track, &at, block->shortcut_records[0], detail);
            at.block = block->shortcuts[0].next;
        } else if (block->shortcuts[1].to == code) {
            count_record(track, &at, block->shortcut_records[1], detail);
            at.block = block->shortcuts[1].next;
        } else if (!(block->returns ? take_return(track, &at, code, detail)
                                    : take_other_step(track, &at, code, detail))) {
            break;
        }
    }
    thread->block = at.block;
    track->area->top_frame = (uint64_t)at.top;
    track->area->totals[0] = at.total;
    store_cursor(track, at.cursor, 1);
    return entry;
}

void flow_follow(struct thread *thread, const uint32_t *first, const uint32_t *end)
{
    if (first == end)
        return;
    thread_step_in(thread);
    for (const uint32_t *entry = first; entry < end;) {
        thread_drain(thread);
        entry = tally_has_splits  ? take_known_steps(thread, entry, end, DETAIL_SPLITS)
                : settings.stacks ? take_known_steps(thread, entry, end, DETAIL_STACKS)
                                  : take_known_steps(thread, entry, end, DETAIL_CALLS);
        if (entry < end)
            enter_slowly(thread, code_named(code_memory, *entry++));
    }
    if (thread_has_chores(thread))
        settle_in(thread, thread->block->code, thread->block->context);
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
    } else if (thread_log_is_full(thread) || !take_step(thread, code)) {
        /* Chores fall due as the log is counted. */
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
