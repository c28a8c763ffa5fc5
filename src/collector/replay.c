#include "collector/replay.h"

#include "collector/memory/data_uses.h"
#include "collector/pages.h"
#include "collector/probes.h"
#include "collector/replay_arch.h"

enum {
    RECORDS_BEFORE_CODE = 12
};

static const uint8_t **entries, *way_out;
static uint8_t *records_seen;
static _Atomic bool is_compiling;

void replay_init(void)
{
    if (!entries) {
        entries = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *entries);
        records_seen = pages_allocate(RECORDING_EXIT_LIMIT * sizeof *records_seen);
    }
    way_out = replay_arch_start(entries);
}

void replay_add_exit(uint32_t exit)
{
    entries[exit] = way_out;
    records_seen[exit] = 0;
}

bool replay_has_code(const struct track *track, const uint64_t *record)
{
    uint32_t index = (uint32_t)record[0];
    if (__atomic_load_n(&entries[index], __ATOMIC_ACQUIRE) != way_out)
        return true;
    const struct recording_exit *exit = &session->exits[index];
    if (++records_seen[index] != RECORDS_BEFORE_CODE || exit->kind == EXIT_ROUNDS ||
        !simulation_has_usual_caches(&track->simulator->caches) ||
        exit->sites >= BACKLOG_RECORD_BRANCHES || atomic_exchange(&is_compiling, true))
        return false;
    const uint8_t *entry = data_uses_have_room(exit->sites) && probes_have_cells(exit)
                               ? replay_arch_compile(track->simulator, record)
                               : NULL;
    if (entry)
        __atomic_store_n(&entries[index], entry, __ATOMIC_RELEASE);
    is_compiling = false;
    return entry;
}
