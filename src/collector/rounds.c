#include "collector/rounds.h"

#include "collector/simulation.h"

#include <sys/param.h>

enum {
    /* One outcome fills the predictor's history, and then its counter. */
    ROUNDS_TO_LEARN = __builtin_ctz(BRANCH_HISTORIES) + BRANCH_SUREST
};

/* The addresses of one read or write. */
struct stream {
    uint64_t first;
    uint32_t site;
};

struct rounds {
    uint64_t count, step; /* which wraps if they go down */
    uint32_t bytes, node;
    struct stream streams[2];
    unsigned stream_count;
};

/* The line that is read and the one that is written may share a set, and so may two of the code. */
bool rounds_can_be_skipped(void)
{
    return !settings.cycles && !settings.dump_every_blocks && !simulation_follows_hits() &&
           (!settings.cache_sim || (settings.d1.ways > 1 && settings.i1.ways > 1));
}

/* How many rounds, from the one at this address on, lie within its line; at least that one. */
static uint64_t rounds_in_line(const struct rounds *rounds, uint64_t address)
{
    uint32_t line_bytes = settings.d1.line_bytes, offset = (uint32_t)address & (line_bytes - 1);
    if (offset + rounds->bytes > line_bytes)
        return 1;
    uint32_t room = rounds->step == rounds->bytes ? line_bytes - offset : offset + rounds->bytes;
    return room >> __builtin_ctz(rounds->bytes);
}

static void run_accesses(struct track *track, const struct rounds *rounds)
{
    for (uint64_t done = 0, alike; done < rounds->count; done += alike) {
        alike = UINT64_MAX;
        for (unsigned i = 0; i < rounds->stream_count; i++) {
            uint64_t address = rounds->streams[i].first + done * rounds->step;
            backlog_access(track->simulator, address, backlog_pack(rounds->streams[i].site),
                           rounds->node);
            alike = MIN(alike, rounds_in_line(rounds, address));
        }
    }
}

static void book_data(struct track *track, const struct rounds *rounds, uint32_t exit)
{
    uint64_t to_lowest = rounds->step == rounds->bytes ? 0 : (rounds->count - 1) * rounds->step;
    for (unsigned i = 0; i < rounds->stream_count; i++)
        data_uses_add_run(track->data_uses, simulation_node(track, rounds->node), exit,
                          rounds->streams[i].site, rounds->streams[i].first + to_lowest,
                          rounds->count);
}

static void run_branch(struct track *track, const struct rounds *rounds,
                       const struct recording_exit *exit, uint32_t site)
{
    const struct recording_block *block = &session->blocks[exit->block];
    for (uint64_t done = 0; done < MIN(rounds->count, ROUNDS_TO_LEARN); done++)
        if (branch_conditional(&track->simulator->branches, block->address,
                               simulation_outcome(exit, site)))
            backlog_add_misprediction(track->simulator, block->first_site + site, rounds->node);
}

void rounds_run(struct track *track, const uint64_t *record)
{
    const struct recording_exit *exit = &session->exits[(uint32_t)record[0]];
    const struct recording_block *block = &session->blocks[exit->block];
    struct rounds rounds = {record[ROUNDS_COUNT_WORD], .node = (uint32_t)(record[0] >> 32)};
    for (uint32_t i = 0; i < exit->sites; i++) {
        uint32_t index = block->first_site + i;
        const struct recording_site *site = &session->sites[index];
        if (site->kind == SITE_FETCH) {
            backlog_access(track->simulator, block->address, backlog_pack(index), rounds.node);
        } else if (site->kind == SITE_CONDITIONAL) {
            run_branch(track, &rounds, exit, i);
        } else {
            /* The write comes last. */
            uint64_t first = record[site->word];
            rounds.streams[rounds.stream_count++] = (struct stream){first, index};
            rounds.bytes = site->bytes;
            rounds.step = record[ROUNDS_END_WORD] > first ? site->bytes : -(uint64_t)site->bytes;
        }
    }
    run_accesses(track, &rounds);
    if (settings.data)
        book_data(track, &rounds, (uint32_t)record[0]);
}
