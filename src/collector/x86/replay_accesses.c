/* The code that takes an exit's fetches, reads and writes through the first-level caches. */
#include "collector/x86/replay_code.h"

void replay_emit_address(struct emitter *e, const struct replay_job *job, uint8_t word,
                         int64_t offset)
{
    if (!word) {
        x86_move_constant(e, RAX, fixed_address(job, offset));
        return;
    }
    x86_load(e, RAX, logged(word));
    if (offset)
        x86_operate(e, OPERATION_ADD, RAX, (int32_t)offset);
}

/*     bextr edx, eax, hint_bits; movzx edx, word [hints + 2 * rdx]
 *     xor rax, [origin + 8 * rdx]; cmp rax, bytes - 1 - line_bytes; jb slow
 *     mov [origin + 8 * rdx + 8], clock */
void replay_emit_probe(struct memory hints, int64_t bytes, const uint8_t *slow_path)
{
    x86_extract_bits(HOT, RDX, RAX, HINT_BITS);
    x86_load_16(HOT, RDX, memory_indexed(hints.base, RDX, 1, hints.displacement));
    x86_operate_with_memory(HOT, OPERATION_XOR, true, RAX, IN_SLOT(tag));
    x86_operate(HOT, OPERATION_COMPARE, RAX, (int32_t)(bytes - 1 - replay_code.line_bytes));
    x86_jump_for_good(HOT, CONDITION_BELOW, slow_path);
    x86_store(HOT, IN_SLOT(stamp), CLOCK);
}

static void emit_run(const struct replay_job *job, const struct probe *run)
{
    struct emitter *cold = &replay_code.cold;
    /* A wider one does not stay within a line nearly always. */
    bool is_narrow = run->high - run->low < (int64_t)sizeof(uint64_t);
    replay_emit_address(HOT, job, run->word, run->low);
    replay_emit_probe(memory_at(HINTS, 0), is_narrow ? run->high - run->low + 1 : 1, cold->at);
    if (!is_narrow) {
        replay_emit_address(HOT, job, run->word, run->high);
        replay_emit_probe(memory_at(HINTS, 0), 1, cold->at);
    }
    for (uint32_t site = run->first_site; site < run->end_site; site++) {
        if (session->sites[site].kind > SITE_WRITE)
            continue;
        replay_emit_address(cold, job, run->word, session->sites[site].offset);
        x86_move_constant(cold, RDX, backlog_pack(site));
        x86_call(cold, replay_code.hint_handler);
    }
    x86_jump(cold, replay_code.hot.at);
}

static void emit_cell_miss(struct emitter *e, const struct cell_miss *miss, int level)
{
    x86_retarget(miss->branch, e->at);
    x86_move_constant(e, RAX, miss->address);
    x86_move_constant(e, RDX,
                      (miss->is_last_line ? 0 : BACKLOG_CELL_OF_FIRST_LINE) |
                          (uint64_t)miss->cell << 32 | backlog_pack(miss->site));
    x86_call(e, miss->is_last_line ? replay_code.cell_handlers[level] : replay_code.full_thunk);
    x86_jump(e, miss->way_back);
}

void replay_emit_fetch_misses(struct replay_job *job)
{
    for (unsigned i = 0; i < job->fetch_count; i++)
        emit_cell_miss(HOT, &job->fetches[i], LEVEL_I1);
}

/*     movzx edx, word [cell]; test edx, edx; jz slow
 *     mov [origin + 8 * rdx + 8], clock */
static void emit_cell(struct replay_job *job, const struct probe *probe, uint64_t line)
{
    const struct recording_site *site = &session->sites[probe->first_site];
    struct cell_miss miss = {.address = fixed_address(job, site->offset),
                             .site = probe->first_site,
                             .cell = probes_cell(probe->level, line)};
    miss.is_last_line = miss.address + site->bytes - line <= replay_code.line_bytes;
    const uint16_t *cells = job->simulator->caches.level[probe->level].pool.cells;
    x86_load_16(HOT, RDX, part_of(job->simulator, &cells[miss.cell], NO_REGISTER, 0));
    x86_test_32(HOT, RDX);
    miss.branch = x86_jump_if(HOT, CONDITION_EQUAL, replay_code.hot.at);
    x86_store(HOT, IN_SLOT(stamp), CLOCK);
    miss.way_back = replay_code.hot.at;
    if (!job->after_first_line && probe->level == LEVEL_I1 &&
        probe->first_site == job->block->first_site)
        job->after_first_line = miss.way_back;
    if (probe->level == LEVEL_I1 && job->fetch_count < NEAR_FETCHES)
        job->fetches[job->fetch_count++] = miss;
    else
        emit_cell_miss(&replay_code.cold, &miss, probe->level);
}

void replay_emit_accesses(struct replay_job *job)
{
    for (struct probe probe; probes_next(&job->plan, &probe);) {
        if (probe.ticks)
            x86_increment(HOT, CLOCK);
        if (probe.word)
            emit_run(job, &probe);
        for (int64_t line = probe.low & -replay_code.line_bytes; !probe.word && line <= probe.high;
             line += replay_code.line_bytes)
            emit_cell(job, &probe, (uint64_t)line);
    }
}
