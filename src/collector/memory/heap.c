#include "collector/memory/heap.h"

#include "collector/memory/data_map.h"
#include "collector/memory/peak.h"
#include "collector/memory/pool_blocks.h"
#include "collector/pages.h"
#include "collector/places.h"
#include "collector/returns.h"

#include <string.h>
#include <sys/param.h>

enum {
    OPEN_CALLS = 8, /* signal handlers and the user's allocators nest */
    SHORT_LIFE = 8, /* in allocations by the same thread */
    /* A function of the user's that takes a larger block than this, and several times what it was
     * asked for, has only begun a pool there. */
    LARGEST_WRAPPED_BYTES = 1023,
    POOL_FACTOR = 4,
    INNER_BLOCKS = 1024,
    LONGEST_HEADER = 4096,
    LEAST_ADDRESS = 4096,
};

struct open_call {
    uint64_t stack_pointer, bytes;
    uint64_t product;        /* of the first two arguments of a function of the user's */
    uint64_t result_address; /* for ALLOCATOR_STORES */
    struct live_block old;   /* that is being resized, and is out of the table meanwhile */
    uint32_t origin;
    uint16_t first_inner;
    uint8_t action;
    bool is_resize;
    bool is_hidden; /* beneath a function of the user's */
};

struct heap_thread {
    unsigned depth;
    struct open_call calls[OPEN_CALLS];
    uint64_t repeated_pointer; /* see heap_expect_repeat */
    uint64_t unknown_address;  /* of the last bad free */
    unsigned births, inner_count;
    uint64_t youngest[SHORT_LIFE];
    uint64_t inner[INNER_BLOCKS]; /* the keys that hidden calls have handed out */
};

static struct live_blocks blocks;
static uint16_t most_added_bytes; /* of any origin */

/* By origin: which argument gives the size for an --alloc-fn, or 0. */
static uint8_t *size_arguments;

void heap_start_thread(struct track *track)
{
    if (!recording_follows_heap(&settings))
        return;
    if (!track->heap)
        track->heap = pages_allocate(sizeof *track->heap);
    memset(track->heap, 0, offsetof(struct heap_thread, inner));
    origins_forget_nodes(track);
    heap_log_close(track);
}

/* The rest of these, up to heap_enter, need the heap lock. */

static struct heap_counters *counters_of(struct live_block block)
{
    struct recording_memory *memory = shared_memory();
    return block.is_counted && block.origin > memory->inherited_origins
               ? &memory->origins[block.origin].counters
               : NULL;
}

static struct live_block take_block(uint64_t key)
{
    struct live_block block = live_blocks_take(&blocks, key);
    if (block.key & BLOCK_OF_POOL)
        pool_blocks_note(live_block_start(block), false);
    if (settings.data && block.key)
        data_map_remove_block(block);
    return block;
}

static void end_block(struct heap_thread *thread, struct live_block block, bool is_freed)
{
    struct heap_counters *counters = counters_of(block);
    if (!counters)
        return;
    counters->short_lived += is_freed && thread->youngest[block.birth] == block.key;
    peak_subtract(&shared_memory()->totals, counters, block.bytes);
}

static __attribute__((noinline)) void end_pool_blocks(struct heap_thread *thread, uint64_t start,
                                                      uint64_t end)
{
    for (uint64_t key; (key = pool_blocks_next(&blocks, &start, end));)
        end_block(thread, take_block(key), false);
}

static struct live_block take_freed(struct heap_thread *thread, uint64_t address)
{
    if (pool_blocks_live)
        end_pool_blocks(thread, address, address + live_blocks_get(&blocks, address).bytes);
    return take_block(address);
}

static void put_block(struct heap_thread *thread, struct live_block block)
{
    /* The allocator has let go of it by a way that is not followed. */
    struct live_block former = live_blocks_put(&blocks, block);
    if (former.key)
        end_block(thread, former, false);
    else if (block.key & BLOCK_OF_POOL)
        pool_blocks_note(live_block_start(block), true);
    if (!settings.data)
        return;
    if (former.key)
        data_map_remove_block(former);
    data_map_add_block(block);
    struct recording_origin *origin = &shared_memory()->origins[block.origin];
    origin->largest = block.bytes > origin->largest ? block.bytes : origin->largest;
    origin->size_divisor = common_divisor(origin->size_divisor, block.bytes);
}

static void begin_block(struct heap_thread *thread, const struct open_call *call, uint64_t key)
{
    struct recording_memory *memory = shared_memory();
    struct live_block block = {
        .key = key,
        .birth = thread->births++ % SHORT_LIFE,
        .is_counted = memory->origins[call->origin].is_counted && !call->is_hidden,
        .bytes = call->bytes < BLOCK_MOST_BYTES ? call->bytes : BLOCK_MOST_BYTES,
        .origin = call->origin};
    thread->youngest[block.birth] = key;
    if (call->is_hidden && thread->inner_count < INNER_BLOCKS)
        thread->inner[thread->inner_count++] = key;
    if (call->old.key)
        end_block(thread, call->old, false);
    uint64_t start = live_block_start(block);
    if (key & BLOCK_OF_POOL)
        end_pool_blocks(thread, start + call->old.bytes, start + block.bytes);
    else if (pool_blocks_live && call->old.key)
        end_pool_blocks(thread, call->old.key == key ? start + block.bytes : call->old.key,
                        call->old.key + call->old.bytes);
    put_block(thread, block);
    memory->allocator_calls++;
    struct heap_counters *counters = counters_of(block);
    if (!counters)
        return;
    counters->blocks++;
    counters->bytes += block.bytes;
    counters->resized += call->is_resize;
    peak_add(&memory->totals, counters, block.bytes);
}

static __attribute__((noinline)) void fail(struct heap_thread *thread, const struct open_call *call)
{
    shared_memory()->failures += !call->is_hidden && call->bytes;
    if (call->old.key && call->bytes) {
        put_block(thread, call->old);
    } else if (call->old.key) {
        if (pool_blocks_live && !(call->old.key & BLOCK_OF_POOL))
            end_pool_blocks(thread, call->old.key, call->old.key + call->old.bytes);
        end_block(thread, call->old, true);
    }
}

/* A wrapper returns a block that it got, or else a status. */
static bool hands_on(const struct open_call *call, struct live_block inner, uint64_t result)
{
    bool begins_pool = call->bytes && inner.bytes > LARGEST_WRAPPED_BYTES &&
                       inner.bytes / POOL_FACTOR >= call->bytes && inner.bytes != call->product;
    return inner.key && (result < LEAST_ADDRESS ||
                         (!begins_pool && result - live_block_start(inner) <= inner.bytes));
}

/* A function of the user's either wraps the blocks that it got, or has one from its pool. */
static __attribute__((noinline)) void finish_own(struct heap_thread *thread, struct open_call *call,
                                                 uint64_t result)
{
    unsigned end = thread->inner_count;
    bool wraps = false;
    for (unsigned i = thread->inner_count = call->first_inner; i < end; i++)
        wraps |= hands_on(call, live_blocks_get(&blocks, thread->inner[i]), result);
    call->is_resize &= wraps;
    if (!wraps && result) {
        /* An address has been taken for the size. */
        call->bytes = call->bytes < BLOCK_MOST_BYTES ? call->bytes : 0;
        shared_memory()->unsized_blocks += !call->bytes;
        begin_block(thread, call, result | BLOCK_OF_POOL);
    } else if (!wraps) {
        fail(thread, call);
    }
    for (unsigned i = call->first_inner; wraps && i < end; i++) {
        struct live_block inner = live_blocks_get(&blocks, thread->inner[i]);
        if (!inner.key || inner.is_counted)
            continue;
        call->bytes = take_block(inner.key).bytes;
        begin_block(thread, call, inner.key);
        call->is_resize &= call->is_hidden;
    }
}

/* An allocator may put a header before each block that it gets from another. Where its `delete` has
 * been inlined, it is the header that is seen to be freed. */
static struct live_block take_by_header(uint64_t address)
{
    for (unsigned bytes = sizeof address; bytes <= most_added_bytes; bytes += sizeof address) {
        struct live_block block = live_blocks_get(&blocks, address + bytes);
        if (block.key && shared_memory()->origins[block.origin].added_bytes >= bytes)
            return take_block(block.key);
    }
    return (struct live_block){0};
}

static __attribute__((noinline)) struct live_block
take_unknown(struct heap_thread *thread, const struct recording_allocator *allocator,
             uint64_t address, uint32_t arc)
{
    struct live_block block = take_by_header(address);
    const struct recording_arc *call = &session->arcs[arc];
    bool is_own = allocator->is_library && call->object == session->functions[call->callee].object;
    if (!block.key && !is_own && !shared_memory()->has_missed_blocks) {
        shared_memory()->bad_frees++;
        thread->unknown_address = address;
    }
    return block;
}

static uint64_t argument(const uint64_t *arguments, unsigned number)
{
    return number ? arguments[number - 1] : 0;
}

void heap_expect_repeat(struct track *track, uint64_t stack_pointer)
{
    if (origins_allocator(node_function(track->node))->action)
        track->heap->repeated_pointer = stack_pointer;
}

static bool is_repeat(struct heap_thread *thread, uint64_t stack_pointer)
{
    bool is_expected = thread->repeated_pointer == stack_pointer;
    thread->repeated_pointer = is_expected ? 0 : thread->repeated_pointer;
    return is_expected;
}

static void enter_free(struct heap_thread *thread, const struct recording_allocator *allocator,
                       uint64_t address, uint64_t stack_pointer, uint32_t arc)
{
    if (!address)
        return;
    struct live_block block = take_freed(thread, address);
    /* A pool's blocks may go to the usual `free`. */
    if (!block.key)
        block = take_block(address | BLOCK_OF_POOL);
    if (!block.key && !is_repeat(thread, stack_pointer))
        block = take_unknown(thread, allocator, address, arc);
    end_block(thread, block, true);
}

static bool ends_block(const struct recording_allocator *allocator)
{
    return allocator->action == ALLOCATOR_FREES || allocator->action == ALLOCATOR_RESIZES;
}

/* Beneath an allocator a block is mostly gone already. It is not if a handler of failures frees
 * it, or if it holds a header and its `new` was inlined; the free above was then no bad one. */
static void enter_nested_free(struct heap_thread *thread, uint64_t address)
{
    struct live_block block = address ? take_freed(thread, address) : (struct live_block){0};
    if (!block.key)
        return;
    end_block(thread, block, true);
    shared_memory()->bad_frees -= thread->unknown_address - address - 1 < block.bytes;
    thread->unknown_address = 0;
}

static uint64_t bytes_asked(const struct recording_allocator *allocator, const uint64_t *arguments)
{
    uint64_t bytes = argument(arguments, allocator->size);
    if (allocator->count &&
        __builtin_mul_overflow(bytes, argument(arguments, allocator->count), &bytes))
        return UINT64_MAX;
    return bytes;
}

static void enter_nested(struct heap_thread *thread, const struct recording_allocator *allocator,
                         const uint64_t *arguments)
{
    if (ends_block(allocator))
        enter_nested_free(thread, argument(arguments, allocator->block));
    if (!thread->depth || !allocator->size)
        return;
    const struct open_call *outer = &thread->calls[thread->depth - 1];
    uint16_t *known = &shared_memory()->origins[outer->origin].added_bytes;
    uint64_t added = bytes_asked(allocator, arguments) - outer->bytes;
    if (added <= LONGEST_HEADER && added > *known) {
        *known = (uint16_t)added;
        most_added_bytes = MAX(most_added_bytes, *known);
    }
}

/* The pool itself may be the first argument, and lie where its first block does. */
static __attribute__((noinline)) void enter_own_free(struct heap_thread *thread,
                                                     const struct recording_allocator *allocator,
                                                     const uint64_t *arguments)
{
    enum {
        ARGUMENTS_TRIED = 2
    };
    struct live_block block = {0};
    for (unsigned i = 1; i <= (allocator->block ? 1 : ARGUMENTS_TRIED) && !block.key; i++)
        block = take_block(argument(arguments, allocator->block ? allocator->block : i) |
                           BLOCK_OF_POOL);
    end_block(thread, block, true);
}

/* Calls at or below this stack pointer have ended without a return, as by std::bad_alloc. */
static __attribute__((noinline)) void abandon_calls(struct heap_thread *thread,
                                                    uint64_t stack_pointer)
{
    while (thread->depth && (thread->calls[thread->depth - 1].stack_pointer <= stack_pointer ||
                             thread->depth == OPEN_CALLS))
        fail(thread, &thread->calls[--thread->depth]);
}

static void enter_allocation(struct heap_thread *thread,
                             const struct recording_allocator *allocator, const uint64_t *arguments,
                             uint64_t stack_pointer, uint32_t origin, bool is_hidden)
{
    if (thread->depth) {
        const struct open_call *last = &thread->calls[thread->depth - 1];
        if (last->stack_pointer == stack_pointer && last->origin == origin &&
            is_repeat(thread, stack_pointer))
            return;
        /* A tail call from a function of the user's has its stack pointer. */
        abandon_calls(thread, stack_pointer - is_hidden);
    }
    thread->inner_count = thread->depth ? thread->inner_count : 0;
    struct open_call *open = &thread->calls[thread->depth++];
    /* Without vector registers, a whole new structure would be cleared by a slow `rep stos`. */
    open->stack_pointer = stack_pointer;
    open->bytes = bytes_asked(allocator, arguments);
    open->result_address = argument(arguments, allocator->block);
    open->old = (struct live_block){0};
    open->first_inner = (uint16_t)thread->inner_count;
    open->is_resize = false;
    open->origin = origin;
    open->action = allocator->action;
    open->is_hidden = is_hidden;
    if (allocator->action == ALLOCATOR_OWN_RETURNS) {
        open->bytes = argument(arguments, size_arguments[origin]);
        open->product = arguments[0] * arguments[1];
    } else if (allocator->action != ALLOCATOR_STORES && open->result_address) {
        if (!(open->old = take_block(open->result_address)).key)
            open->old = take_unknown(thread, allocator, open->result_address,
                                     shared_memory()->origins[origin].arc);
        open->is_resize = open->old.key != 0;
    }
}

/* Returns the block that a call has handed out, or 0. */
static uint64_t read_result(struct open_call *call, uint64_t result)
{
    if (call->action == ALLOCATOR_STORES &&
        ((uint32_t)result || !collector_read_stack(&result, call->result_address, 1)))
        return 0;
    if (call->action == ALLOCATOR_RESIZES_IN_PLACE)
        return result >= call->bytes ? call->result_address : 0;
    if (call->action == ALLOCATOR_RETURNS_TEXT && result)
        call->bytes = strlen((const char *)(uintptr_t)result) + 1;
    return result;
}

static void finish_call(struct heap_thread *thread, uint64_t result)
{
    struct open_call *call = &thread->calls[--thread->depth];
    result = read_result(call, result) & (BLOCK_OF_POOL - 1);
    if (call->action == ALLOCATOR_OWN_RETURNS)
        finish_own(thread, call, result);
    else if (result)
        begin_block(thread, call, result);
    else
        fail(thread, call);
    if (call->is_hidden && thread->depth && result)
        call[-1].is_resize |= call->is_resize;
}

static void finish_calls(struct heap_thread *thread, uint32_t address, uint64_t stack_pointer,
                         uint64_t result)
{
    if (thread->depth && thread->calls[thread->depth - 1].stack_pointer < stack_pointer)
        abandon_calls(thread, stack_pointer - 1);
    /* Several end together after a tail call. */
    while (thread->depth && thread->calls[thread->depth - 1].stack_pointer == stack_pointer &&
           shared_memory()->origins[thread->calls[thread->depth - 1].origin].return_address ==
               address)
        finish_call(thread, result);
}

__attribute__((flatten)) bool heap_enter(struct track *track, const struct heap_call *call,
                                         uint32_t slot)
{
    struct recording_node *node = track->node;
    const struct recording_allocator *allocator = origins_allocator(node_function(node));
    struct origin_note note = *origins_note(track, node);
    /* While instrumentation is off, blocks can only end. */
    bool is_bare = !node->context;
    bool frees =
        allocator->action == ALLOCATOR_FREES || (allocator->action == ALLOCATOR_RESIZES && is_bare);
    uint32_t caller = note.is_nested ? 0 : frees ? node->arc : note.origin;
    if (!caller && !note.is_nested && !is_bare && node->parent &&
        allocator->action != ALLOCATOR_OWN_FREES)
        return false;
    if (slot && !note.is_in_own && !(is_bare && allocator->action == ALLOCATOR_RESIZES))
        node_slots(node)[slot] =
            (union recording_slot){.distance = (int32_t)caller, .mark = HEAP_LOG_READY};
    heap_lock();
    shared_memory()->has_missed_blocks |= is_bare;
    if (note.is_nested)
        enter_nested(track->heap, allocator, call->arguments);
    else if (allocator->action == ALLOCATOR_OWN_FREES)
        enter_own_free(track->heap, allocator, call->arguments);
    else if (caller && frees)
        enter_free(track->heap, allocator, argument(call->arguments, allocator->block),
                   call->stack_pointer, caller);
    else if (caller)
        enter_allocation(track->heap, allocator, call->arguments, call->stack_pointer, caller,
                         note.is_in_own);
    heap_unlock();
    return true;
}

__attribute__((flatten)) void heap_return(struct track *track, uint64_t address,
                                          uint64_t stack_pointer, uint64_t result)
{
    if (!track->heap->depth)
        return;
    heap_lock();
    finish_calls(track->heap, (uint32_t)address, stack_pointer, result);
    heap_unlock();
}

void heap_end_thread(struct track *track)
{
    if (!track->heap)
        return;
    heap_lock();
    abandon_calls(track->heap, UINT64_MAX);
    heap_unlock();
}

bool heap_suits_log(const struct recording_allocator *allocator)
{
    bool is_plain = allocator->action == ALLOCATOR_RETURNS || ends_block(allocator);
    return is_plain && allocator->size <= HEAP_LOG_ARGUMENTS &&
           allocator->block <= HEAP_LOG_ARGUMENTS;
}

/* Whether a record is of a plain allocation, and the next of its success. */
static bool is_whole_call(const struct heap_thread *thread, const struct heap_record *record,
                          const struct recording_allocator *allocator)
{
    return !thread->depth && allocator->action == ALLOCATOR_RETURNS && !allocator->count &&
           !record[1].allocator && record[1].values[0] &&
           record[1].caller == shared_memory()->origins[record->caller].return_address;
}

/* The only thread needs no lock. */
__attribute__((flatten)) void heap_follow_log(struct track *track)
{
    struct heap_thread *thread = track->heap;
    const struct heap_record *end = track->heap_cursor;
    track->heap_cursor = heap_log.records;
    for (const struct heap_record *record = heap_log.records; record < end; record++)
        live_blocks_prepare(&blocks, record->values[0]);
    for (const struct heap_record *record = heap_log.records; record < end; record++) {
        const struct recording_allocator *allocator =
            &shared_memory()->allocators[record->allocator];
        if (!record->allocator)
            finish_calls(thread, record->caller, record->stack_pointer, record->values[0]);
        else if (!record->caller && ends_block(allocator))
            enter_nested_free(thread, argument(record->values, allocator->block));
        else if (record->caller && allocator->action == ALLOCATOR_FREES)
            enter_free(thread, allocator, argument(record->values, allocator->block),
                       record->stack_pointer, record->caller);
        else if (record->caller && record + 1 < end && is_whole_call(thread, record, allocator)) {
            struct open_call call = {.bytes = argument(record->values, allocator->size),
                                     .origin = record->caller};
            begin_block(thread, &call, (++record)->values[0] & (BLOCK_OF_POOL - 1));
        } else if (record->caller)
            enter_allocation(thread, allocator, record->values, record->stack_pointer,
                             record->caller, false);
    }
}

/* Whether a jump is that of a PLT stub, which stands for its caller. */
static bool leaves_stub(const struct recording_arc *arc)
{
    return arc->kind == ARC_JUMP && places_section(arc->object, arc->address) != SECTION_TEXT;
}

void heap_prepare_call(struct track *track, const struct heap_call *call, uint64_t return_address)
{
    enum {
        ARGUMENTS_TRIED = 3
    };
    const struct recording_node *node = track->node;
    const struct recording_allocator *allocator = origins_allocator(node_function(node));
    const struct recording_node *called = node;
    while (leaves_stub(node_arc(called)) && nodes_parent(track, called)->parent)
        called = nodes_parent(track, called);
    uint32_t origin = origins_of_call(track, nodes_parent(track, called), called->arc);
    origins_note(track, node)->origin = origin;
    shared_memory()->origins[origin].return_address = (uint32_t)return_address;
    if (allocator->action != ALLOCATOR_OWN_RETURNS)
        return;
    if (!size_arguments)
        size_arguments = pages_allocate(RECORDING_ORIGIN_LIMIT);
    size_arguments[origin] = allocator->size;
    for (uint8_t i = 1; i <= ARGUMENTS_TRIED && !size_arguments[origin]; i++)
        if (argument(call->arguments, i) &&
            !collector_read_stack(&(uint64_t){0}, argument(call->arguments, i), 1))
            size_arguments[origin] = i;
}

/* Whether the running function is an allocator or lies beneath one, which then does the counting.
 */
static bool is_within_allocator(struct track *track)
{
    struct origin_note note = *origins_note(track, track->node);
    return note.is_nested || note.is_in_own ||
           origins_allocator(node_function(track->node))->action;
}

void heap_announce(struct track *track, uint32_t arc, uint64_t address, uint64_t bytes,
                   bool resizes)
{
    shared_memory()->has_missed_blocks |= !track->node->context;
    if (!track->node->context || is_within_allocator(track))
        return;
    struct open_call call = {.bytes = bytes, .origin = origins_of_call(track, track->node, arc)};
    heap_lock();
    if (resizes)
        call.old = take_block(address | BLOCK_OF_POOL);
    call.is_resize = call.old.key != 0;
    if (address)
        begin_block(track->heap, &call, address | BLOCK_OF_POOL);
    else
        fail(track->heap, &call);
    heap_unlock();
}

void heap_withdraw(struct track *track, uint64_t address)
{
    if (!address)
        return;
    heap_lock();
    struct live_block block = take_block(address | BLOCK_OF_POOL);
    end_block(track->heap, block, true);
    shared_memory()->bad_frees +=
        !block.key && !shared_memory()->has_missed_blocks && !is_within_allocator(track);
    heap_unlock();
}

void heap_note_unmapping(struct track *track, uint64_t start, uint64_t end)
{
    heap_lock();
    if (pool_blocks_live)
        end_pool_blocks(track->heap, start, end);
    heap_unlock();
}

void heap_prepare_fork(struct recording_session *copy)
{
    if (!recording_follows_heap(&settings))
        return;
    heap_lock();
    const struct recording_memory *own = shared_memory();
    struct recording_memory *child = recording_memory_of(copy);
#define COPY(table, count) memcpy(child->table, own->table, (count) * sizeof own->table[0])
    COPY(allocators, RECORDING_ALLOCATOR_LIMIT);
    child->allocator_count = own->allocator_count;
    child->origin_count = child->inherited_origins = own->origin_count;
    child->allocator_calls = own->allocator_calls;
    child->has_missed_blocks = own->has_missed_blocks;
    if (!settings.data)
        return;
    /* The child's accesses to the blocks that it inherits are booked to these. */
    COPY(origins, own->origin_count + 1);
    COPY(images, session->count.objects);
    COPY(variables, child->variable_count = own->variable_count);
    COPY(places, PLACE_FIRST_NAMED + (child->place_bytes = own->place_bytes));
#undef COPY
}

void heap_finish_fork(bool is_child)
{
    heap_unlock();
    if (is_child)
        origins_start_afresh();
}
