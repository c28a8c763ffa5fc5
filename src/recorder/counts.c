#include "recorder/counts.h"

#include "base/memory.h"

#include <string.h>
#include <sys/param.h>

enum {
    PAGE_WORDS = SESSION_PAGE_BYTES / sizeof(uint64_t),
    UNMAP_EVERY_PAGES = 512
};

static size_t arc_words(const struct session *session)
{
    return 1 + (size_t)session->settings.event_count;
}

void counts_init(struct counts *counts, const struct session *session)
{
    struct recording_counts limit = session_counts(session);
    *counts = (struct counts){
        .limit = limit,
        .exits = memory_zeroed(limit.exits + 1, sizeof(uint64_t)),
        .arcs = memory_zeroed(limit.arcs * arc_words(session) + 1, sizeof(uint64_t)),
        .sites = memory_zeroed((size_t)limit.sites * session->settings.site_counters + 1,
                               sizeof(uint64_t)),
    };
}

void counts_free(struct counts *counts)
{
    free(counts->exits);
    free(counts->arcs);
    free(counts->sites);
}

uint32_t area_edge_count(const struct session *session, const struct area *area)
{
    const struct recording_settings *settings = &session->settings;
    size_t room = (settings->area.bytes - settings->area.edges) / recording_edge_bytes(settings);
    return settings->stacks ? (uint32_t)MIN(area->head->edge_count, room) : 0;
}

struct executed {
    uint64_t instructions, blocks;
};

static struct executed not_yet_taken(const struct session *session, const struct area *area,
                                     bool only_blocks)
{
    struct recording_counts limit = session_counts(session);
    const uint64_t *counters = area_at(area, session->settings.area.exits);
    uint8_t *written = session_written_pages(counters, limit.exits * sizeof *counters);
    struct executed executed = {0};
    for (size_t i = 0; i < limit.exits; i++) {
        if (!(written[i / PAGE_WORDS] & 1)) {
            i += PAGE_WORDS - 1;
            continue;
        }
        executed.blocks += counters[i];
        if (only_blocks || !counters[i])
            continue;
        struct recording_exit exit = session->shared->exits[i];
        if (counted_block(session->shared, &limit, &exit))
            executed.instructions +=
                counters[i] *
                (exit.kind == EXIT_ROUNDS ? 1 : exit.instructions + exit.stub_instructions);
    }
    free(written);
    return executed;
}

uint64_t area_instructions(const struct session *session, const struct area *area)
{
    return area->taken_ir + not_yet_taken(session, area, false).instructions;
}

uint64_t area_blocks(const struct session *session, const struct area *area)
{
    return area->taken_blocks + not_yet_taken(session, area, true).blocks;
}

static void settle_frames(struct counts *counts, const struct session *session, struct area *area)
{
    struct recording_area *head = area->head;
    uint64_t end = session->settings.area.frames_end;
    uint64_t bytes = end - (head->top_frame - head->address);
    if (bytes > RECORDING_FRAME_LIMIT * sizeof(struct recording_frame))
        return;
    struct recording_frame *oldest_end = area_at(area, end);
    uint64_t now = head->totals[0];
    for (struct recording_frame *frame = oldest_end - bytes / sizeof *frame; frame < oldest_end;
         frame++) {
        uint64_t arc = frame->arc;
        if (arc == ARC_SIGNAL) {
            now = frame->entry_ir;
            continue;
        }
        /* A kill may leave a frame half made. */
        if (arc < counts->limit.arcs && (int64_t)(now - frame->entry_ir) > 0)
            counts->arcs[arc * arc_words(session) + 1] += now - frame->entry_ir;
        frame->entry_ir = now;
    }
}

static void settle_tally_frames(struct counts *counts, const struct session *session,
                                struct area *area)
{
    const struct recording_settings *settings = &session->settings;
    const uint64_t *now = area->head->totals;
    uint32_t edge_count = area_edge_count(session, area);
    for (size_t depth = MIN(area->head->tally_depth, RECORDING_FRAME_LIMIT); depth-- > 0;) {
        struct recording_tally_frame *frame = area_at(
            area, settings->area.tally_frames + depth * recording_tally_frame_bytes(settings));
        uint32_t arc = frame->arc, edge = frame->edge;
        if (arc == ARC_SIGNAL) {
            now = frame->entry;
            continue;
        }
        for (size_t event = 0; event < settings->event_count; event++) {
            uint64_t gained = MAX((int64_t)(now[event] - frame->entry[event]), 0);
            frame->entry[event] = now[event];
            if (arc < counts->limit.arcs)
                counts->arcs[arc * arc_words(session) + 1 + event] += gained;
            if (edge < edge_count)
                area_edge(session, area, edge)->inclusive[event] += gained;
        }
    }
}

/* Returns their sum. */
static uint64_t move_words(uint64_t *sums, uint64_t *words, size_t count)
{
    uint8_t *written = session_written_pages(words, count * sizeof *words);
    size_t mapped = 0;
    uint64_t total = 0;
    for (size_t first = 0; first < count; first += PAGE_WORDS) {
        if (!(written[first / PAGE_WORDS] & 1))
            continue;
        size_t end = MIN(first + PAGE_WORDS, count);
        for (size_t i = first; i < end; i++) {
            sums[i] += words[i];
            total += words[i];
        }
        memset(words + first, 0, (end - first) * sizeof *words);
        if (++mapped % UNMAP_EVERY_PAGES == 0)
            session_unmap_pages(words, end * sizeof *words);
    }
    free(written);
    return total;
}

void counts_take(struct counts *counts, const struct session *session, struct area *area)
{
    const struct recording_settings *settings = &session->settings;
    struct recording_area *head = area->head;
    if (!settings->logs_exits && head->state != AREA_OUTSIDE)
        head->totals[0] = area_instructions(session, area) - head->handlers_ir;
    if (settings->traced)
        settle_tally_frames(counts, session, area);
    else
        settle_frames(counts, session, area);
    area->taken_ir = head->totals[0] + head->handlers_ir;
    area->taken_blocks +=
        move_words(counts->exits, area_at(area, settings->area.exits), counts->limit.exits);
    move_words(counts->arcs, area_at(area, settings->area.arcs),
               counts->limit.arcs * arc_words(session));
    move_words(counts->sites, area_at(area, settings->area.sites),
               (size_t)counts->limit.sites * settings->site_counters);
}
