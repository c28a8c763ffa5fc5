/* An exit's code jumps straight to that of its likely successor. The host predicts that better than
 * the jump through the entries, and a line that both fetch need not be looked up again. */
#include "collector/pages.h"
#include "collector/x86/replay_code.h"

/* By exit. */
static struct link_notes {
    const uint8_t *entry, *after_first_line; /* NULL until it has code */
    uint8_t *branch;                         /* to its successor */
    uint32_t first_waiting, next_waiting;    /* the exits whose successor has no code yet */
    bool skips_first_line;
} *notes;

void replay_forget_links(void)
{
    if (notes)
        pages_zero(notes, settings.room.exits * sizeof *notes);
    else
        notes = pages_allocate(settings.room.exits * sizeof *notes);
}

static void connect(const struct link_notes *from, const struct link_notes *to)
{
    x86_retarget(from->branch, from->skips_first_line ? to->after_first_line : to->entry);
}

/*     inc clock                       if it skips, for the tick of that line
 *     cmp dword [log], successor; je code */
void replay_emit_link(const struct replay_job *job, uint32_t successor)
{
    uint32_t exit = (uint32_t)(job->exit - session->exits);
    struct link_notes *from = &notes[exit], *to = &notes[successor];
    uint64_t address = session->blocks[session->exits[successor].block].address;
    from->skips_first_line = probes_have_fetched(&job->plan, address);
    if (from->skips_first_line)
        x86_increment(HOT, CLOCK);
    x86_compare_constant(HOT, logged(0), sizeof successor, successor);
    from->branch = x86_jump_if(HOT, CONDITION_EQUAL, replay_code.hot.at);
    x86_retarget(from->branch, replay_code.hot.at);
    if (to->entry) {
        connect(from, to);
    } else {
        from->next_waiting = to->first_waiting;
        to->first_waiting = exit;
    }
}

void replay_connect_links(const struct replay_job *job, const uint8_t *entry)
{
    struct link_notes *to = &notes[job->exit - session->exits];
    to->entry = entry;
    to->after_first_line = job->after_first_line ? job->after_first_line : entry;
    for (uint32_t exit = to->first_waiting; exit; exit = notes[exit].next_waiting)
        connect(&notes[exit], to);
}
