/* The code that books an exit's accesses to their data, under --data. */
#include "collector/aarch64/replay_code.h"
#include "collector/memory/data_uses.h"

_Static_assert(offsetof(struct recording_cursor, span) ==
                   offsetof(struct recording_cursor, first) + 8,
               "one load takes both");

static void emit_load_cursors(struct emitter *e)
{
    emit(e, a64_as_load(IN_SIMULATOR(CURSORS, backlog.cursors)));
}

/*     ldp first, span, [cursor]; sub first, address, first
 *     cmp first, span; b.hs slow
 *     ldp factor, limit, [next cursor]; mul first, first, factor         if it is periodic
 *     cmp first, limit; b.hs slow
 *     ldr count, [cursor, count]; add count, count, 1; str count, [cursor, count] */
static void emit_group(const struct replay_job *job, uint8_t word, uint32_t group, bool is_periodic)
{
    replay_emit_address(HOT, job, word, 0);
    emit_add(HOT, CONSTANT, CURSORS, (int32_t)(group * sizeof(struct recording_cursor)));
    emit(HOT, a64_as_load(a64_store_pair(FIRST, SECOND, CONSTANT,
                                         offsetof(struct recording_cursor, first))));
    emit(HOT, a64_subtract(FIRST, ADDRESS, FIRST));
    emit(HOT, a64_compare(FIRST, SECOND));
    emit_branch(HOT, a64_if(A64_NOT_BELOW), replay_code.cold.at);
    if (is_periodic) {
        emit(HOT, a64_as_load(a64_store_pair(LOGGED_NODE, SECOND, CONSTANT,
                                             sizeof(struct recording_cursor) +
                                                 offsetof(struct recording_cursor, factor))));
        emit(HOT, a64_multiply(FIRST, FIRST, LOGGED_NODE));
        emit(HOT, a64_compare(FIRST, SECOND));
        emit_branch(HOT, a64_if(A64_NOT_BELOW), replay_code.cold.at);
    }
    uint32_t store =
        a64_store(A64_SIZE_64, SECOND, CONSTANT, offsetof(struct recording_cursor, count));
    emit(HOT, a64_as_load(store));
    emit_add(HOT, SECOND, SECOND, 1);
    emit(HOT, store);

    emit_constant(COLD, CONSTANT, group);
    emit_branch(COLD, A64_CALL, replay_code.data_thunk);
    emit_load_cursors(COLD);
    emit_branch(COLD, A64_JUMP, replay_code.hot.at);
}

void replay_emit_data(const struct replay_job *job)
{
    emit_load_cursors(HOT);
    data_uses_add_groups(job->record, emit_group, job);
}
