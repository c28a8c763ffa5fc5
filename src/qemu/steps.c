#include "qemu/steps.h"

#include "collector/pages.h"

#include <sys/param.h>

const struct step *_Atomic *step_buckets;

static struct step *steps;
static uint32_t step_count;

void steps_init(void)
{
    step_buckets = pages_allocate(sizeof(const struct step *) << STEP_BUCKET_BITS);
    steps = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *steps);
}

static void plan_call(struct step *step, const struct transfer *transfer, uint32_t function)
{
    step->action = transfer->kind == TRANSFER_CALL ? STEP_CALL : STEP_TAIL_CALL;
    step->arc = callstack_arc(step->from->function, transfer, function);
    struct recording_arc *arc = &session->arcs[step->arc];
    step->link = arc->link;
    step->next = blocks_find(step->to, function);
    if (step->action == STEP_CALL && !arc->landing)
        arc->landing = step;
}

static bool add_shortcut(struct block *from, const struct step *step)
{
    if (step->action == STEP_RETURN) {
        from->return_slot = step->slot;
        return true;
    }
    for (int i = 0; step->action == STEP_PLAIN && i < BLOCK_SHORTCUTS; i++) {
        if (!from->shortcuts[i].to) {
            from->shortcuts[i].next = step->next;
            from->shortcut_slots[i] = step->slot;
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
        plan_call(step, transfer, function);
    else if (to)
        step->next = blocks_find(to, from->function);
    else
        step->action = STEP_RETURN;
    departure.arc = step->arc;
    step->exit = blocks_add_exit(from, thread->run, departure);
    step->slot = session->exits[step->exit].slot;
    step->size_class = (uint8_t)node_class_of(MAX(step->slot, step->link));

    const struct step *_Atomic *bucket = &step_buckets[steps_hash(from, to, step->shape)];
    step->chain = *bucket;
    *bucket = step;
    if ((thread_logs() || !add_shortcut(from, step)) && !from->first_step)
        from->first_step = step;
}
