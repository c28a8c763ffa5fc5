#include "engine/client.h"

#include "collector/callstack.h"
#include "collector/simulation.h"
#include "engine/client_print.h"
#include "engine/departure.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/regions.h"

enum {
    RUNNING_ON_VALGRIND = 0x1001,
    DISCARD_TRANSLATIONS = 0x1002,
    PRINT_FROM_LIST = 0x1403,
    PRINT_WITH_BACKTRACE_FROM_LIST = 0x1404,
    CALLGRIND_DUMP = 0x43540000,
    CALLGRIND_ZERO,
    CALLGRIND_TOGGLE,
    CALLGRIND_DUMP_AT,
    CALLGRIND_START,
    CALLGRIND_STOP,
    CACHEGRIND_START = 0x43470000,
    CACHEGRIND_STOP,
    HINT_BYTES = 4096,
};

static void set_instrumenting(struct thread *thread, bool on)
{
    if (session->instrumenting == on)
        return;
    session_stop_threads();
    session->instrumenting = on;
    callstack_follow_instrumentation(&thread->track, thread->cpu.pc,
                                     cpu_stack_pointer(&thread->cpu));
}

static void dump_or_zero(struct thread *thread, enum recording_request_kind kind, uint64_t hint)
{
    char text[HINT_BYTES];
    session_stop_threads();
    simulation_settle(&thread->track);
    if (hint)
        session_add_text(text, guest_read_text(text, hint, sizeof text));
    session_request(kind, thread->track.area_index, TRIGGER_CLIENT, 0);
}

static void act_for_callgrind(struct thread *thread, const uint64_t request[])
{
    switch (request[0]) {
    case CALLGRIND_DUMP:
    case CALLGRIND_DUMP_AT:
        dump_or_zero(thread, REQUEST_DUMP, request[0] == CALLGRIND_DUMP_AT ? request[1] : 0);
        break;
    case CALLGRIND_ZERO:
        dump_or_zero(thread, REQUEST_ZERO, 0);
        break;
    case CALLGRIND_TOGGLE:
        callstack_toggle_collection(&thread->track);
        break;
    default:
        set_instrumenting(thread, request[0] == CALLGRIND_START);
    }
}

/* Returns the result; `fallback` for a request that is unknown, or another tool's. */
static uint64_t act(struct thread *thread, const uint64_t request[], uint64_t fallback)
{
    if (request[0] >= CALLGRIND_DUMP && request[0] <= CALLGRIND_STOP && !settings.cachegrind) {
        act_for_callgrind(thread, request);
        return 0;
    }
    switch (request[0]) {
    case RUNNING_ON_VALGRIND:
        return 1;
    case DISCARD_TRANSLATIONS:
        regions_discard_code(request[1], request[1] + request[2]);
        return 0;
    case PRINT_FROM_LIST:
    case PRINT_WITH_BACKTRACE_FROM_LIST:
        return client_print(request[1], request[2]);
    case CACHEGRIND_START:
    case CACHEGRIND_STOP:
        if (settings.like_valgrind && !settings.cachegrind)
            return fallback;
        set_instrumenting(thread, request[0] == CACHEGRIND_START);
        return 0;
    default:
        return fallback;
    }
}

void client_request(struct thread *thread, struct link *link)
{
    uint64_t *registers = thread->cpu.registers;
    uint64_t request[6] = {0};
    guest_read(request, registers[RAX], sizeof request);
    /* Callgrind books the block after its own requests have acted, in the state that they leave. */
    bool counts_after = request[0] >> 16 == CALLGRIND_DUMP >> 16 && !settings.cachegrind;
    if (!counts_after)
        departure_count(thread, link, 0);
    registers[RDX] = act(thread, request, registers[RDX]);
    uint32_t before = session->blocks[link->block].context;
    if (!counts_after || before == CONTEXT_BARE || thread->track.context == CONTEXT_BARE)
        return;
    if (thread->track.context != before)
        link->block = departure_block_variant(link->block, thread->track.context);
    departure_count(thread, link, 0);
}
