#include "engine/kept_code.h"

#include "base/hash.h"
#include "base/kernel.h"
#include "collector/functions.h"
#include "collector/keeping.h"
#include "collector/renewal.h"
#include "collector/tally.h"
#include "engine/exits.h"
#include "engine/linux/address_space.h"
#include "engine/linux/regions.h"
#include "engine/slow_exit.h"

enum {
    /* Saving a block takes a tenth of the time that translating it does. */
    BLOCKS_KEPT_FOR_NEW_ONE = 16
};

static long saver; /* the process that may save, or 0 */
static uint32_t restored_blocks;

static void list_state(void)
{
    functions_keep();
    tally_keep();
    code_cache_keep();
    exits_keep();
    slow_exit_keep();
    regions_keep();
}

static bool is_possible(void)
{
    return recording_keeps_code(&settings) && (uint64_t)code_cache.start == ADDRESS_OF_CODE_CACHE;
}

bool kept_code_restore(void)
{
    enum keeping_start start = is_possible() ? keeping_restore(list_state) : KEEPING_OFF;
    if (start != KEEPING_ON)
        return start == KEEPING_OFF;
    saver = KERNEL(SYS_getpid);
    restored_blocks = session->count.blocks - 1;
    return true;
}

void kept_code_note_turns(void)
{
    static bool is_noted;
    if (!is_noted && !settings.isolate && turns_are_metered())
        is_noted = code_cache.is_unwanted = true;
}

/* Whether the first so many blocks hold generated code, or are of little use to a run like this. */
static bool are_unfit(uint32_t blocks)
{
    uint32_t idle = 0;
    for (uint32_t i = 1; i <= blocks; i++) {
        if (!session->blocks[i].object)
            return true;
        idle += code_cache.translations[i].retired || regions_await(session->blocks[i].object);
    }
    return idle > blocks / 2;
}

void kept_code_offer(void)
{
    if (saver != KERNEL(SYS_getpid) || code_cache.generation || code_cache_is_full())
        return;
    uint32_t blocks = session->count.blocks - 1;
    if (renewal_was_early || are_unfit(restored_blocks))
        keeping_offer(NULL);
    else if (blocks - restored_blocks > restored_blocks / BLOCKS_KEPT_FOR_NEW_ONE &&
             !are_unfit(blocks) && regions_await_all())
        keeping_offer(list_state);
}

uint64_t kept_code_origin(int file, uint64_t base)
{
    struct stat status;
    /* Only the recorder can tell by which of several names a file was opened. */
    if (!is_possible() || KERNEL(SYS_fstat, file, &status) || status.st_nlink != 1)
        return 0;
    return hash_file_status(hash_mix(0, base), &status);
}
