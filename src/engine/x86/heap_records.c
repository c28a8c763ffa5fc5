/* The code by which a hook writes to the heap's log. It leaves the flags alone.
 *
 *     mov gs:[spill], rcx
 *     unless the node's slot is ready:  jmp slow       at an entry
 *     mov r11, gs:[cursor]
 *     unless [r11 + has_room]:  jmp slow
 *     mov [r11 + ...], ...
 *     lea r11, [r11 + size]; mov gs:[cursor], r11
 *     mov rcx, gs:[spill] */
#include "collector/memory/heap_log.h"
#include "collector/nodes.h"
#include "engine/code_cache.h"
#include "engine/thread.h"
#include "engine/x86/compare.h"

#define IN_RECORD(field) memory_at(R11, offsetof(struct heap_record, field))

static void emit_check_of_rcx(struct emitter *e, int32_t value, const uint8_t *slow)
{
    if (compare_rcx_if_equal() != value)
        x86_lea_32(e, RCX, memory_at(RCX, compare_rcx_if_equal() - value));
    compare_emit_jump_unless_equal(e, slow);
}

bool arch_emit_heap_record(const struct link *hook, uint8_t allocator)
{
    struct emitter *e = &code_cache.hot;
    const uint8_t *slow = code_cache.cold.at;
    x86_load(&code_cache.cold, RCX, MEMORY_CPU(spill));
    x86_jump(&code_cache.cold, code_cache_at(hook->stub));

    struct memory cursor = memory_gs(offsetof(struct thread, track.heap_cursor));
    int32_t slot = (int32_t)(hook->hook_slot * sizeof(union recording_slot)) - NODE_HANDLE_BIAS;
    x86_store(e, MEMORY_CPU(spill), RCX);
    if (allocator) {
        x86_load_32(e, RCX, memory_at(R10, slot + (int32_t)offsetof(union recording_slot, mark)));
        emit_check_of_rcx(e, HEAP_LOG_READY, slow);
    }
    x86_load(e, R11, cursor);
    x86_load_byte(e, RCX, IN_RECORD(has_room));
    emit_check_of_rcx(e, true, slow);
    if (allocator) {
        x86_store(e, IN_RECORD(values[0]), RDI);
        x86_store(e, IN_RECORD(values[1]), RSI);
        x86_lea(e, RCX, memory_at(RSP, sizeof(uint64_t)));
        x86_store(e, IN_RECORD(stack_pointer), RCX);
        x86_load_32(e, RCX, memory_at(R10, slot));
        x86_store_32(e, IN_RECORD(caller), RCX);
    } else {
        x86_store(e, IN_RECORD(values[0]), RAX);
        x86_store(e, IN_RECORD(stack_pointer), RSP);
        x86_store_constant(e, false, IN_RECORD(caller), (uint32_t)hook->target);
    }
    x86_store_constant_8(e, IN_RECORD(allocator), allocator);
    x86_lea(e, R11, memory_at(R11, sizeof(struct heap_record)));
    x86_store(e, cursor, R11);
    x86_load(e, RCX, MEMORY_CPU(spill));
    return true;
}
