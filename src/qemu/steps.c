#include "qemu/steps.h"

#include "collector/pages.h"

const struct step *_Atomic *step_buckets;

static struct step *steps;
static uint32_t step_count;

void steps_init(void)
{
    step_buckets = pages_allocate(sizeof(const struct step *) << STEP_BUCKET_BITS);
    steps = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *steps);
}

static void plan_call(struct step *step, const struct track *track, const struct transfer *transfer,
                      uint32_t function)
{
    step->action = transfer->kind == TRANSFER_CALL ? STEP_CALL : STEP_TAIL_CALL;
    step->arc = frames_arc_to(track, track->context, &transfer->site, function);
    step->return_address = transfer->return_address;
    uint32_t context = session->arcs[step->arc].callee;
    const struct recording_context *callee = &session->contexts[context];
    step->next = blocks_find(step->to, context);
    if (callee->host || callee->nested)
        return;
    step->function = function;
    step->active_before = track->active[function];
    step->active_inside = contexts_marks_active(context) ? callee->level : step->active_before;
}

static bool add_shortcut(struct block *from, const struct step *step)
{
    if (step->action == STEP_RETURN) {
        from->return_record = step->record;
        return true;
    }
    for (int i = 0; step->action == STEP_PLAIN && i < BLOCK_SHORTCUTS; i++) {
        if (!from->shortcuts[i].to) {
            from->shortcuts[i].next = step->next;
            from->shortcut_records[i] = step->record;
            from->shortcuts[i].to = step->to;
            return true;
        }
    }
    return false;
}

void steps_add(struct thread *thread, const struct code *to, struct departure departure,
               const struct transfer *transfer, uint32_t function)
{
    struct block *from = thread->block;
    struct step *step = &steps[session_claim(&step_count, RECORDING_EXIT_LIMIT, "block exits")];
    *step = (struct step){.from = from, .to = to, .shape = thread->run->shape};
    if (function)
        plan_call(step, &thread->track, transfer, function);
    else if (to)
        step->next = blocks_find(to, from->context);
    else
        step->action = STEP_RETURN;
    departure.arc = step->arc;
    departure.closes_frame = !to;
    step->exit = blocks_add_exit(from, thread->run, departure);
    step->record = tally_record(step->exit);
    step->call = plans[step->exit].call;

    const struct step *_Atomic *bucket = &step_buckets[steps_hash(from, to, step->shape)];
    step->chain = *bucket;
    *bucket = step;
    if ((thread_logs() || !add_shortcut(from, step)) && !from->first_step)
        from->first_step = step;
}
