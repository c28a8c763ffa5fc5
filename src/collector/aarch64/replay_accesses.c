/* The code that takes an exit's fetches, reads and writes through the first-level caches. */
#include "collector/aarch64/replay_code.h"

enum {
    LINE_SHIFT = SIMULATION_USUAL_LINE_SHIFT,
    LINE_BYTES = 1 << LINE_SHIFT,
    /* No wider run stays within a line nearly always. */
    NARROW_BYTES = 16,
    HINT = FIRST,
};

void replay_emit_address(struct emitter *e, const struct replay_job *job, uint8_t word,
                         int64_t offset)
{
    if (!word) {
        emit_constant(e, ADDRESS, fixed_address(job, offset));
        return;
    }
    emit(e, a64_load(A64_SIZE_64, ADDRESS, RECORD, word * sizeof(uint64_t)));
    emit_add(e, ADDRESS, ADDRESS, (int32_t)offset);
}

/* `cell` is as the upper half of backlog_access's `packed`. */
static void emit_slow_path(const struct replay_job *job, const struct probe *probe, uint64_t cell)
{
    for (uint32_t i = probe->first_site; i < probe->end_site; i++) {
        const struct recording_site *site = &session->sites[i];
        if (site->kind > SITE_WRITE)
            continue;
        replay_emit_address(COLD, job, site->word, site->offset);
        emit_constant(COLD, CONSTANT, cell | backlog_pack(i));
        emit_branch(COLD, A64_CALL, replay_code.access_thunk);
    }
    emit_branch(COLD, A64_JUMP, replay_code.hot.at);
}

static void emit_stamp_unless(uint32_t failure)
{
    emit_branch(HOT, failure, replay_code.cold.at);
    emit(HOT, a64_store_indexed(A64_SIZE_64, CLOCK, STAMPS, HINT, A64_UXTX, true));
}

/* As cache_touch with a right hint, for the bytes from ADDRESS to `span` more. A straddle fails the
 * comparison, and so does a pointer with a tag.
 *     ubfx hint, address, 6, 13; ldrh hint, [hints, hint, lsl 1]
 *     ldr tag, [tags, hint, lsl 3]; eor tag, tag, address
 *     cmn tag, 64 - span; b.lo slow
 *     str clock, [stamps, hint, lsl 3] */
static void emit_hinted(int64_t span)
{
    emit(HOT, a64_extract_bits(HINT, ADDRESS, LINE_SHIFT, CACHE_HINT_BITS));
    emit(HOT, a64_load_indexed(A64_SIZE_16, HINT, HINTS, HINT));
    emit(HOT, a64_load_indexed(A64_SIZE_64, SECOND, TAGS, HINT));
    emit(HOT, a64_xor(SECOND, SECOND, ADDRESS));
    emit(HOT, a64_setting_flags(a64_add_constant(A64_ZERO, SECOND, (uint32_t)(LINE_BYTES - span))));
    emit_stamp_unless(a64_if(A64_BELOW));
}

static void emit_run(const struct replay_job *job, const struct probe *run)
{
    int64_t span = run->high - run->low;
    replay_emit_address(HOT, job, run->word, run->low);
    emit_hinted(span < NARROW_BYTES ? span : 0);
    if (span >= NARROW_BYTES) {
        emit_add(HOT, ADDRESS, ADDRESS, (int32_t)span);
        emit_hinted(0);
    }
    emit_slow_path(job, run, 0);
}

/*     ldrh hint, [cells, cell]; cbz hint, slow
 *     str clock, [stamps, hint, lsl 3] */
static void emit_cell(const struct replay_job *job, const struct probe *probe, uint64_t line)
{
    const struct recording_site *site = &session->sites[probe->first_site];
    uint64_t cell = probes_cell(probe->level, line);
    bool is_last_line = fixed_address(job, site->offset) + site->bytes - line <= LINE_BYTES;
    emit_load(HOT, A64_SIZE_16, HINT, CELLS, cell * sizeof(uint16_t));
    emit_stamp_unless(a64_if_zero(HINT));
    emit_slow_path(job, probe, cell << 32 | (is_last_line ? 0 : BACKLOG_CELL_OF_FIRST_LINE));
}

void replay_emit_accesses(struct replay_job *job)
{
    for (struct probe probe; probes_next(&job->plan, &probe);) {
        emit_add(HOT, CLOCK, CLOCK, probe.ticks);
        if (probe.word)
            emit_run(job, &probe);
        for (int64_t line = probe.low & -LINE_BYTES; !probe.word && line <= probe.high;
             line += LINE_BYTES)
            emit_cell(job, &probe, (uint64_t)line);
    }
}
