#include "engine/heap_hooks.h"

#include "base/kernel.h"
#include "collector/format.h"
#include "collector/log_queue.h"
#include "collector/memory/data_map.h"
#include "collector/memory/pool_blocks.h"
#include "collector/simulation.h"
#include "engine/exits.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    MALLOCLIKE_BLOCK = 0x1301,
    FREELIKE_BLOCK = 0x1302,
    RESIZEINPLACE_BLOCK = 0x130b,
};

enum {
    MOST_HOOK_WORDS = 256 /* a few changes of three words for each call that can be open */
};

enum return_kind {
    RETURN_LOGGED = 1,
    RETURN_AT_ONCE /* the result lies in the program's memory */
};

static struct table return_addresses;

static bool may_log(void)
{
    return !settings.data;
}

void heap_hooks_emit(uint32_t block)
{
    if (!recording_follows_heap(&settings))
        return;
    const struct recording_block *code = &session->blocks[block];
    const struct recording_allocator *allocator = origins_allocator(code->function);
    struct place place = allocator->action ? places_locate(code->address) : (struct place){0};
    struct link hook = exits_link(block, 0, 0);
    hook.hooks_entry = allocator->action != ALLOCATOR_HIDES &&
                       allocator->action != ALLOCATOR_REVEALS &&
                       places_is_entry(&place, code->address);
    uint32_t kind = table_get(&return_addresses, code->address, 0);
    if (!hook.hooks_entry && !kind)
        return;
    bool logs = may_log() && (hook.hooks_entry ? heap_suits_log(allocator) : kind == RETURN_LOGGED);
    if (logs && hook.hooks_entry) {
        /* A block's nodes are known to have the first slot that it takes. */
        uint32_t slot = functions_take_slot(code->function);
        logs = (hook.hook_slot = slot <= UINT16_MAX ? (uint16_t)slot : 0);
    }
    hook.kind = LINK_STALE;
    hook.target = code->address;
    hook.is_repair = hook.is_hook = true;
    struct link *added = code_cache_add_link(&hook);
    uint8_t index = hook.hooks_entry ? session->functions[code->function].rule.allocator : 0;
    if (!logs || !arch_emit_heap_record(added, index))
        arch_emit_jump(&code_cache.hot, code_cache_at(added->stub));
    added->retry = code_cache_offset(code_cache.hot.at);
}

void heap_hooks_expect_repeat(struct thread *thread)
{
    uint64_t ignored[ALLOCATOR_ARGUMENTS];
    if (recording_follows_heap(&settings))
        heap_expect_repeat(&thread->track, cpu_call_arguments(&thread->cpu, ignored));
}

static __attribute__((noinline)) void prepare_call(struct thread *thread,
                                                   const struct heap_call *call)
{
    uint64_t address = arch_return_address(&thread->cpu);
    heap_prepare_call(&thread->track, call, address);
    uint8_t action = origins_allocator(node_function(thread->track.node))->action;
    enum return_kind kind = action == ALLOCATOR_STORES || action == ALLOCATOR_RETURNS_TEXT
                                ? RETURN_AT_ONCE
                                : RETURN_LOGGED;
    if (table_get(&return_addresses, address, 0) >= kind)
        return;
    *table_slot(&return_addresses, address, 0) = kind;
    code_cache_retire_range(address, address + 1);
}

static bool run_hook(struct thread *thread, const struct link *hook, bool has_lock)
{
    struct cpu *cpu = &thread->cpu;
    struct track *track = &thread->track;
    heap_catch_up(track);
    if (may_log() && !heap_log.writer && life_thread_count(true) + life_thread_count(false) == 1)
        heap_log_open(track);
    if (!hook->hooks_entry) {
        heap_return(track, hook->target, cpu_stack_pointer(cpu), cpu_call_result(cpu));
        return true;
    }
    struct heap_call call;
    call.stack_pointer = cpu_call_arguments(cpu, call.arguments);
    if (has_lock && cpu->attention)
        heap_expect_repeat(track, call.stack_pointer);
    if (heap_enter(track, &call, hook->hook_slot))
        return true;
    if (has_lock)
        prepare_call(thread, &call);
    return has_lock && heap_enter(track, &call, hook->hook_slot);
}

/* Before the map is changed at once. Only a program's first thread can have a queue open. */
static void await_follower(void)
{
    if (settings.data && session->count.areas == 1)
        log_queue_finish(all_tracks);
}

/* With several threads the order of their logs would be lost, and one call may end more blocks of
 * a pool than the log has room for. So the map is then changed at once. */
bool heap_hooks_run(struct thread *thread, const struct link *hook, bool has_lock)
{
    if (!settings.data)
        return run_hook(thread, hook, has_lock);
    /* The log's guard page would notice that, but is not reached while hooks drain it. */
    if (!has_lock && nodes_are_full(&thread->track))
        return false;
    if (session->count.areas > 1 || settings.cycles || pool_blocks_live) {
        await_follower();
        /* No block is unfinished, so nothing lies past the cursor. */
        simulation_follow(&thread->track, thread->log, thread->log_cursor);
        thread->log_cursor = thread->log;
        return run_hook(thread, hook, has_lock);
    }
    if (thread->log_end - thread->log_cursor < MOST_HOOK_WORDS)
        thread_drain_log(thread);
    data_map_log_changes(&thread->log_cursor);
    bool is_done = run_hook(thread, hook, has_lock);
    data_map_log_changes(NULL);
    if (has_lock)
        thread_drain_log(thread);
    return is_done;
}

bool heap_hooks_take_request(struct thread *thread, const struct link *link,
                             const uint64_t request[])
{
    bool resizes = request[0] == RESIZEINPLACE_BLOCK;
    if (!recording_follows_heap(&settings) ||
        (request[0] != MALLOCLIKE_BLOCK && request[0] != FREELIKE_BLOCK && !resizes))
        return false;
    await_follower();
    if (request[0] == FREELIKE_BLOCK) {
        heap_withdraw(&thread->track, request[1]);
        return true;
    }
    /* An arc without a caller has no link, and here only names the place. */
    struct call_site site = exits_transfer(link, 0).site;
    uint32_t function = node_function(thread->track.node);
    heap_announce(&thread->track, functions_arc(ARC_THREAD, function, &site, function), request[1],
                  request[resizes ? 3 : 2], resizes);
    return true;
}

static uint32_t place_of_file(int file)
{
    static char name[RECORDING_PATH_BYTES];
    char link[sizeof "/proc/thread-self/fd/4294967295"];
    format_text(link, sizeof link, "/proc/thread-self/fd/%u", (uint64_t)file);
    long length = KERNEL(SYS_readlinkat, AT_FDCWD, link, name, sizeof name - 1);
    if (kernel_failed(length))
        return data_places_name("a file");
    name[length] = '\0';
    return data_places_name(name);
}

void heap_hooks_note_place(uint64_t start, uint64_t end, uint32_t place)
{
    await_follower();
    data_places_add_mapping(start, end, place);
}

void heap_hooks_note_mapping(uint64_t start, uint64_t end, int protection, int flags, int file)
{
    if (!settings.data)
        return;
    heap_hooks_note_place(start, end,
                          !(flags & MAP_ANONYMOUS)              ? place_of_file(file)
                          : flags & (MAP_STACK | MAP_GROWSDOWN) ? PLACE_STACK
                                                                : PLACE_ANONYMOUS);
    /* The loader touches a library's variables before any of its code runs. */
    bool may_have_code = protection & PROT_EXEC && !(flags & MAP_ANONYMOUS);
    int64_t object = may_have_code ? session_request(REQUEST_OBJECT, start, 0, end - start) : 0;
    if (object > 0)
        data_places_add_object((uint32_t)object, start);
}

void heap_hooks_note_move(uint64_t from, uint64_t from_end, uint64_t start, uint64_t end)
{
    await_follower();
    if (recording_follows_heap(&settings))
        heap_note_unmapping(&cpu_current_thread()->track, start == from ? end : from, from_end);
    if (!settings.data)
        return;
    uint32_t place = data_places_at(from);
    data_places_remove_mapping(from, from_end);
    if (end)
        data_places_add_mapping(start, end, place);
}
