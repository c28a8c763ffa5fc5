#include "qemu/flow.h"

#include "collector/tally.h"
#include "qemu/dispatch.h"
#include "qemu/steps.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))

OUT_OF_LINE void serve_full_log(struct thread *thread)
{
    thread_drain(thread);
    if (!thread_has_chores(thread))
        return;
    const struct code *code = thread->block->code;
    thread_lock(thread);
    thread_do_chores(thread, code->address);
    thread->block = blocks_find(code, thread->track.context);
    session_unlock();
}

OUT_OF_LINE struct block *find_block_after(struct step *call, const struct code *code)
{
    session_lock();
    struct block *block = blocks_find(code, call->from->context);
    session_unlock();
    call->after_return = block;
    return block;
}

ALWAYS_INLINE void open_frame(struct thread *thread, const struct step *step)
{
    struct track *track = &thread->track;
    struct recording_frame *top = frames_top(track), *frame = top - 1;
    bool is_call = step->action == STEP_CALL;
    frame->host_return = (uint64_t)step;
    frame->arc = step->arc;
    frame->return_address = is_call ? step->return_address : top->return_address;
    frame->stack_pointer = top->stack_pointer - (is_call ? THREAD_POINTER_STEP : 0);
    track->area->top_frame = (uint64_t)frame;
    track->active[step->function] = step->active_inside;
}

/* Ends the newest call with the tail calls on top of it, and returns the caller's next block. */
ALWAYS_INLINE struct block *close_frames(struct thread *thread, const struct code *code,
                                         bool simulates)
{
    struct track *track = &thread->track;
    for (const struct recording_frame *frame = frames_top(track);; frame++) {
        struct step *opener = (struct step *)frame->host_return;
        track->active[opener->function] = opener->active_before;
        if (opener->action == STEP_CALL) {
            track->area->top_frame = (uint64_t)(frame + 1);
            struct block *next = opener->after_return;
            return next && next->code == code ? next : find_block_after(opener, code);
        }
        if (thread_log_is_full(thread))
            thread_drain(thread);
        thread_log(thread, EXIT_END_OF_TAIL_CALL, NULL, 0, simulates);
    }
}

/* Returns false if no step is known. */
ALWAYS_INLINE bool take_step(struct thread *thread, const struct code *code, bool simulates)
{
    const struct track *track = &thread->track;
    struct run *run = thread->run;
    bool returns = thread->block->returns && frames_top(track)->return_address == code->address;
    const struct step *step = steps_find(thread, returns ? NULL : code, simulates ? run->shape : 0);
    if (!step || (step->arc && frames_top(track) - 1 < track->frame_limit))
        return false;
    thread_log(thread, step->exit, run->words, run->word_count, simulates);
    if (simulates)
        run_reset(run);
    if (step->arc)
        open_frame(thread, step);
    thread->block = returns ? close_frames(thread, code, simulates) : step->next;
    if (thread_log_is_full(thread))
        serve_full_log(thread);
    return true;
}

OUT_OF_LINE void enter_by_step(struct thread *thread, const struct code *code)
{
    while (!take_step(thread, code, false) && !dispatch(code))
        continue;
}

void flow_enter(unsigned cpu, void *data)
{
    (void)cpu;
    struct thread *thread = thread_self;
    const struct shortcut *shortcut = thread->block->shortcuts;
    shortcut += shortcut->to != data;
    if (shortcut->to != data) {
        enter_by_step(thread, data);
        return;
    }
    thread->block = shortcut->next;
    thread_log(thread, shortcut->exit, NULL, 0, false);
    if (thread_log_is_full(thread))
        serve_full_log(thread);
}

void flow_enter_simulating(unsigned cpu, void *data)
{
    (void)cpu;
    while (!take_step(thread_self, data, true) && !dispatch(data))
        continue;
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
