#include "stacks/stacks.h"

#include "base/hash_index.h"
#include "base/memory.h"
#include "stacks/kernel_symbols.h"

#include <string.h>

void stacks_init(struct stacks *stacks, struct stacks_options options)
{
    *stacks = (struct stacks){.separate_threads = options.separate_threads};
    modules_init(&stacks->modules, options.search, options.recorded);
    stacks->spaces.modules = &stacks->modules;
    stacks->unwinder.spaces = &stacks->spaces;
    stacks->unwinder.rules.processor = options.processor;
}

static void discard(struct stacks *stacks)
{
    sample_tree_free(&stacks->tree);
    VECTOR_FREE(&stacks->owners);
    map_free(&stacks->owner_index);
    stacks->tally = (struct sample_tally){0};
    frame_rules_free(&stacks->unwinder.rules);
}

void stacks_free(struct stacks *stacks)
{
    discard(stacks);
    VECTOR_FREE(&stacks->frames);
    address_spaces_free(&stacks->spaces);
    modules_free(&stacks->modules);
}

void stacks_zero(struct stacks *stacks)
{
    discard(stacks);
    bool *used = memory_zeroed(stacks->modules.all.count, sizeof *used);
    address_spaces_mark_modules(&stacks->spaces, used);
    modules_release(&stacks->modules, used);
    free(used);
}

static bool serves_interrupt(struct stacks *stacks)
{
    static const char *const signs[] = {"softirq", "handle_irq", "sysvec_", "_interrupt"};
    struct kernel_symbols *symbols = modules_kernel_symbols(&stacks->modules);
    for (size_t i = 0; i < stacks->frames.count; i++) {
        const char *name = kernel_symbols_find(symbols, stacks->frames.items[i].address);
        for (size_t sign = 0; name && sign < COUNT_OF(signs); sign++)
            if (strstr(name, signs[sign]))
                return true;
    }
    return false;
}

/* Process 0 runs when no other does, and interrupts then run on its stack. A file keeps perf's name
 * and frames for it, so that the two tools agree. */
static struct program_name name_idle_task(struct stacks *stacks)
{
    if (stacks->modules.recorded)
        return (struct program_name){"swapper"};
    if (serves_interrupt(stacks))
        return (struct program_name){"(interrupts)"};
    stacks->frames.count = 0;
    return (struct program_name){"(idle)"};
}

static uint32_t find_owner(struct stacks *stacks, struct task task, bool in_program, uint32_t event)
{
    bool met = false;
    struct stack_owner owner = {.event = event};
    /* Processes outside our pid namespace have the number 0 too. */
    if (task.process > 0)
        owner.program = address_spaces_program(&stacks->spaces, task, &met);
    else if (task.process == 0 && !in_program)
        owner.program = name_idle_task(stacks);
    if (!*owner.program.text)
        owner.program = (struct program_name){"(unknown)"};
    owner.process = task.process > 0 ? task.process : 0;
    owner.thread = owner.process && stacks->separate_threads ? task.thread : 0;
    uint32_t *index = map_slot(
        &stacks->owner_index,
        hash_mix(hash_bytes(owner.program.text, strlen(owner.program.text)), event),
        hash_pair(met || owner.thread ? (uint32_t)owner.process : 0, (uint32_t)owner.thread));
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)stacks->owners.count;
        VECTOR_PUSH(&stacks->owners, owner);
    }
    if (stacks->owners.items[*index].process != owner.process)
        stacks->owners.items[*index].process = 0;
    return *index;
}

uint32_t stacks_add(struct stacks *stacks, const struct thread_state *state, uint32_t event)
{
    frame_list *frames = &stacks->frames;
    /* The kernel's own threads, and one that is starting or ending, have no user half. */
    bool in_program = frames->count == 0 || state->registers.known;
    /* Without the stack itself, nothing tells a short chain from a cut one. */
    bool has_stack = registers_know(&state->registers, stacks->unwinder.rules.processor->stack);
    if (in_program && !unwind(&stacks->unwinder, state, frames) && has_stack)
        VECTOR_PUSH(frames, (struct code_location){MARK_CUT, MODULE_MARK});
    for (size_t i = 0; i < frames->count; i++)
        modules_date(&stacks->modules, &frames->items[i]);
    VECTOR_PUSH(frames, (struct code_location){find_owner(stacks, state->task, in_program, event),
                                               MODULE_OWNER});
    uint32_t node = sample_tree_add(&stacks->tree, frames);
    frames->count = 0;
    return node;
}

void stacks_count(struct stacks *stacks, uint32_t node, struct sample_counts counts)
{
    stacks->tree.nodes.items[node].own.samples += counts.samples;
    stacks->tree.nodes.items[node].own.extra += counts.extra;
    stacks->tally.samples += counts.samples;
}
