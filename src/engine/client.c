#include "engine/client.h"

#include "collector/callstack.h"
#include "collector/format.h"
#include "engine/client_print.h"
#include "engine/heap_hooks.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/isolation/paths.h"
#include "engine/linux/regions.h"
#include "engine/slow_exit.h"

#include <string.h>

enum {
    RUNNING_ON_VALGRIND = 0x1001,
    DISCARD_TRANSLATIONS = 0x1002,
    REPLACES_MALLOC = 0x1003,
    GET_TOOL_NAME = 0x1004,
    MONITOR_COMMAND = 0x1202,
    PRINT_FROM_LIST = 0x1403,
    PRINT_WITH_BACKTRACE_FROM_LIST = 0x1404,
    REGISTER_STACK = 0x1501,
    CALLGRIND_DUMP = 0x43540000,
    CALLGRIND_ZERO,
    CALLGRIND_TOGGLE,
    CALLGRIND_DUMP_AT,
    CALLGRIND_START,
    CALLGRIND_STOP,
    CALLGRIND_SKIP_OBJECT, /* CodSpeed's CALLGRIND_ADD_OBJ_SKIP */
    CALLGRIND_DESCRIBE,    /* CodSpeed's CALLGRIND_ADD_DESC */
    CACHEGRIND_START = 0x43470000,
    CACHEGRIND_STOP,
    HINT_BYTES = 4096,
};

/* Switches of stack are noticed without help, so a program's stacks need only an id. */
static uint64_t registered_stacks;

static void set_instrumenting(struct thread *thread, bool on)
{
    if (session->instrumenting == on)
        return;
    session_stop_threads();
    session->instrumenting = on;
    callstack_follow_instrumentation(&thread->track, thread->cpu.pc,
                                     cpu_stack_pointer(&thread->cpu));
}

static void ask_with_text(struct thread *thread, enum recording_request_kind kind,
                          enum recording_trigger trigger, uint64_t hint)
{
    char text[HINT_BYTES];
    life_settle();
    if (hint)
        session_add_text(text, guest_read_text(text, hint, sizeof text));
    session_request(kind, thread->track.area_index, trigger, 0);
}

static void skip_object(uint64_t path)
{
    char given[RECORDING_PATH_BYTES], real[RECORDING_PATH_BYTES];
    guest_read_text(given, path, sizeof given);
    paths_reveal(real, sizeof real, given);
    life_settle();
    session_add_text(real, strlen(real));
    session_request(REQUEST_SKIP_OBJECT, 0, 0, 0);
}

static void act_for_callgrind(struct thread *thread, const uint64_t request[])
{
    switch (request[0]) {
    case CALLGRIND_DUMP:
    case CALLGRIND_DUMP_AT:
        ask_with_text(thread, REQUEST_DUMP, TRIGGER_CLIENT,
                      request[0] == CALLGRIND_DUMP_AT ? request[1] : 0);
        break;
    case CALLGRIND_ZERO:
        ask_with_text(thread, REQUEST_ZERO, TRIGGER_CLIENT, 0);
        break;
    case CALLGRIND_DESCRIBE:
        ask_with_text(thread, REQUEST_DESCRIBE, TRIGGER_CLIENT, request[1]);
        break;
    case CALLGRIND_SKIP_OBJECT:
        skip_object(request[1]);
        break;
    case CALLGRIND_TOGGLE:
        callstack_toggle_collection(&thread->track);
        break;
    default:
        set_instrumenting(thread, request[0] == CALLGRIND_START);
    }
}

/* If the next word is `keyword`, or at least its first `shortest` letters, moves past it. */
static bool takes_word(const char **text, const char *keyword, size_t shortest)
{
    const char *word = *text;
    while (*word == ' ')
        word++;
    size_t length = 0;
    for (; word[length] && word[length] != ' '; length++)
        if (word[length] != keyword[length])
            return false;
    if (length < shortest)
        return false;
    for (*text = word + length; **text == ' ';)
        ++*text;
    return true;
}

/* Callgrind's commands for GDB. Returns whether it is one of them. */
static bool obey_monitor_command(struct thread *thread, uint64_t address)
{
    char command[HINT_BYTES];
    guest_read_text(command, address, sizeof command);
    const char *rest = command;
    if (takes_word(&rest, "dump", 1))
        ask_with_text(thread, REQUEST_DUMP, TRIGGER_MONITOR, address + (uint64_t)(rest - command));
    else if (takes_word(&rest, "zero", 1))
        ask_with_text(thread, REQUEST_ZERO, TRIGGER_MONITOR, 0);
    else if (!takes_word(&rest, "instrumentation", 1))
        return false;
    else if (*rest)
        set_instrumenting(thread, !takes_word(&rest, "off", 3));
    return true;
}

/* Returns the bytes that the whole name needs. */
static uint64_t copy_tool_name(uint64_t buffer, uint64_t capacity)
{
    const char *name = settings.cachegrind ? "cachegrind" : "callgrind";
    char cut[sizeof "cachegrind"];
    if (buffer && capacity)
        guest_write(buffer, cut,
                    format_text(cut, capacity < sizeof cut ? capacity : sizeof cut, name) + 1);
    return strlen(name) + 1;
}

/* Returns the result; `fallback` for a request that is unknown, or another tool's. */
static uint64_t act(struct thread *thread, const uint64_t request[], uint64_t fallback)
{
    if (request[0] >= CALLGRIND_DUMP && request[0] <= CALLGRIND_DESCRIBE && !settings.cachegrind) {
        act_for_callgrind(thread, request);
        return 0;
    }
    switch (request[0]) {
    case RUNNING_ON_VALGRIND:
        return 1;
    case REPLACES_MALLOC:
        return 0;
    case GET_TOOL_NAME:
        return copy_tool_name(request[1], request[2]);
    case MONITOR_COMMAND:
        return settings.cachegrind || !obey_monitor_command(thread, request[1]);
    case REGISTER_STACK:
        return ++registered_stacks;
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

void client_request(struct thread *thread, const struct link *link)
{
    uint64_t *result = arch_client_result(&thread->cpu);
    uint64_t request[6] = {0};
    guest_read(request, arch_client_request(&thread->cpu), sizeof request);
    /* Callgrind books the block after its own requests have acted, in the state that they leave. */
    bool counts_after = request[0] >> 16 == CALLGRIND_DUMP >> 16 && !settings.cachegrind;
    if (!counts_after)
        slow_exit_count(thread, link);
    *result = heap_hooks_take_request(thread, link, request) ? 0 : act(thread, request, *result);
    /* A switch of instrumentation has left the block's function. */
    if (counts_after && node_function(thread->track.node) == session->blocks[link->block].function)
        slow_exit_count(thread, link);
}
