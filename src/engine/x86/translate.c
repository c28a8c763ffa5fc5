#include "engine/x86/translate.h"

#include "engine/x86/block.h"

enum {
    BLOCKS_AHEAD = 6
};

static void emit_successors(struct track *track, struct successor next)
{
    struct scan scan;
    for (unsigned ahead = 0; next.exists; ahead++) {
        uint32_t block = code_cache_find(next.pc, next.context);
        if (block) {
            x86_jump(&code_cache.hot, code_cache.translations[block].entry);
            return;
        }
        if (ahead < BLOCKS_AHEAD)
            scan_block(&scan, next.pc, next.context);
        if (ahead == BLOCKS_AHEAD || !scan.count) {
            exits_emit_link(
                &(struct link){.kind = LINK_GOTO, .target = next.pc, .context = next.context});
            return;
        }
        block_translate(track, &scan, next.context, &next);
    }
}

uint32_t translate_at(struct track *track, uint64_t pc, bool is_call, struct fetch_failure *failure)
{
    uint32_t block = code_cache_find(pc, track->context);
    if (block && (!is_call || code_cache.translations[block].call_entry))
        return block;
    struct scan scan;
    if (!block) {
        scan_block(&scan, pc, track->context);
        *failure = (struct fetch_failure){scan.failure, scan.readable_end};
        if (!scan.count)
            return 0;
    }
    uint8_t *call_entry = is_call ? code_cache.hot.at : NULL;
    if (is_call)
        exits_emit_prologue(track->context);
    struct successor next = {pc, track->context, true};
    if (!block)
        block = block_translate(track, &scan, track->context, &next);
    code_cache.translations[block].call_entry = call_entry;
    emit_successors(track, next);
    return block;
}

void translate_link(struct track *track, struct link *link, uint64_t target)
{
    uint8_t *branch = code_cache_at(link->branch);
    uint32_t function = 0;
    /* Another thread may have come first, or have retired the block. */
    bool is_unlinked = x86_branch_target(branch) == code_cache_at(link->stub);
    if ((link->kind == LINK_TRANSFER && !is_unlinked) ||
        code_cache.translations[link->block].retired || !exits_can_compile(link, target, &function))
        return;
    const uint8_t *code = code_cache.hot.at;
    uint8_t *miss = link->kind == LINK_INDIRECT ? exits_emit_target_check(link, target) : NULL;
    emit_successors(track, exits_emit_transfer(track, link, target, function));
    if (miss)
        exits_add_target(link, target, code, miss);
    else
        x86_retarget(branch, code);
}
