#include "qemu/flow.h"

#include "qemu/dispatch.h"
#include "qemu/steps.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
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

ALWAYS_INLINE struct recording_frame *open_frame(struct recording_frame *top, uint8_t *active,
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
    const struct step *step = steps_find(thread, returns ? NULL : code, thread->run->shape);
    if (!step || (step->arc && !has_room(&thread->track)))
        return false;
    thread_log(thread, step->exit, thread->run->word_count);
    run_reset(thread->run);
    if (step->arc)
        thread->track.area->top_frame =
            (uint64_t)open_frame(frames_top(&thread->track), thread->track.active, step);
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

/* Takes shortcuts, plain calls and plain returns, with all their state in registers. Returns the
 * first entry that needs more. The log must have room for all. */
static const struct code **take_usual_steps(struct thread *thread, const struct code **entry,
                                            const struct code **end)
{
    struct block *block = thread->block;
    uint32_t *log = (uint32_t *)thread->cursor;
    struct recording_frame *top = frames_top(&thread->track);
    const struct recording_frame *limit = thread->track.frame_limit;
    uint8_t *active = thread->track.active;
    for (; entry < end; entry++) {
        const struct code *code = *entry;
        /* Branches, and not an index: the next round must not wait for this comparison. */
        if (block->shortcuts[0].to == code) {
            *log++ = block->shortcut_records[0];
            block = block->shortcuts[0].next;
        } else if (block->shortcuts[1].to == code) {
            *log++ = block->shortcut_records[1];
            block = block->shortcuts[1].next;
        } else if (block->returns) {
            uint32_t record = block->return_record;
            if (!LIKELY(record && top->return_address == code->address))
                break;
            const struct step *opener = (const struct step *)top->host_return;
            struct block *next = opener->after_return;
            if (!LIKELY(next && next->code == code))
                break;
            *log++ = record;
            active[opener->function] = opener->active_before;
            top++;
            block = next;
        } else {
            const struct step *step = block->first_step;
            if (!LIKELY(step && step->to == code && step->arc && top > limit &&
                        active[step->function] == step->active_before))
                break;
            *log++ = step->record;
            top = open_frame(top, active, step);
            block = step->next;
        }
    }
    thread->block = block;
    thread->cursor = (char *)log;
    thread->track.area->top_frame = (uint64_t)top;
    return entry;
}

void flow_follow(struct thread *thread, const struct code **first, const struct code **end)
{
    if (first == end)
        return;
    thread_step_in(thread);
    for (const struct code **entry = first; entry < end;) {
        if (thread_log_is_full(thread))
            thread_drain(thread);
        const ptrdiff_t room = THREAD_RECORD_BYTES / sizeof(uint32_t);
        const struct code **stop = end - entry < room ? end : entry + room;
        entry = take_usual_steps(thread, entry, stop);
        if (entry == stop)
            continue;
        if (!take_step(thread, *entry))
            enter_slowly(thread, *entry);
        entry++;
    }
    thread_drain(thread);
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
