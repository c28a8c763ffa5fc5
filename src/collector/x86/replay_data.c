/* The code that books an exit's accesses to their data, under --data. */
#include "collector/memory/data_uses.h"
#include "collector/x86/replay_code.h"

#define IN_STRAY(field) memory_at(RSI, offsetof(struct data_stray, field))

static const uint8_t *stray_handler;

/* As backlog_add_stray, with the word in rax and the group in edx. */
void replay_emit_stray_handler(const uint8_t *make_room)
{
    stray_handler = replay_code.hot.at;
    x86_load(HOT, RSI, IN_SIMULATOR(backlog.strays_end));
    x86_store(HOT, IN_STRAY(word), RAX);
    x86_store_32(HOT, IN_STRAY(group), RDX);
    x86_load_32(HOT, RAX, logged_node());
    x86_store_32(HOT, IN_STRAY(node), RAX);
    x86_operate(HOT, OPERATION_ADD, RSI, sizeof(struct data_stray));
    x86_store(HOT, IN_SIMULATOR(backlog.strays_end), RSI);
    x86_lea(HOT, RAX, IN_SIMULATOR(backlog.strays[DATA_STRAYS]));
    x86_compare(HOT, RSI, RAX);
    x86_jump_if(HOT, CONDITION_EQUAL, make_room);
    x86_return(HOT);
}

#define IN_CURSOR(group, field)                                                                    \
    memory_at(CURSORS, (int32_t)((group) * sizeof(struct recording_cursor) +                       \
                                 offsetof(struct recording_cursor, field)))

/*     mov rax, [log + word]; sub rax, [first]
 *     cmp rax, [span]; jae slow
 *     imul rax, [factor]; cmp rax, [limit]; jae slow         if it is periodic
 *     inc qword [count]
 * A fixed address lies within any span that its cursor has. */
static void emit_group(const struct replay_job *job, uint8_t word, uint32_t group, bool is_periodic)
{
    struct emitter *cold = &replay_code.cold;
    if (word) {
        replay_emit_address(HOT, job, word, 0);
        x86_subtract_memory(HOT, RAX, IN_CURSOR(group, first));
        x86_compare_memory(HOT, RAX, IN_CURSOR(group, span));
    } else {
        x86_compare_constant(HOT, IN_CURSOR(group, span), sizeof(uint32_t), 0);
    }
    x86_jump_for_good(HOT, word ? CONDITION_NOT_BELOW : CONDITION_EQUAL, cold->at);
    if (is_periodic) {
        x86_multiply_by_memory(HOT, RAX, IN_CURSOR(group + 1, factor));
        x86_compare_memory(HOT, RAX, IN_CURSOR(group + 1, limit));
        x86_jump_for_good(HOT, CONDITION_NOT_BELOW, cold->at);
    }
    x86_increment_memory(HOT, IN_CURSOR(group, count));

    replay_emit_address(cold, job, word, 0);
    x86_move_constant(cold, RDX, group);
    x86_call(cold, stray_handler);
    x86_jump(cold, replay_code.hot.at);
}

void replay_emit_data(const struct replay_job *job)
{
    data_uses_add_groups(job->record, emit_group, job);
}
