#include "engine/code_cache.h"

#include "base/kernel.h"
#include "base/search.h"
#include "collector/keeping.h"
#include "collector/pages.h"
#include "collector/table.h"
#include "engine/exits.h"

#include <sys/mman.h>

enum {
    HOT_BYTES = CODE_CACHE_BYTES / 4 * 3,
    LINK_LIMIT = 1 << 23,
    DEPENDENT_LIMIT = 1 << 20,
    EMPTIED = 1, /* in place of a list's first dependent, since a table cannot lose a key */
    /* More than one visit to the engine can use, of bytes and of any table's entries. */
    SPARE_BYTES = 4 << 20,
    SPARE_ENTRIES = 1 << 17,
};

struct dependent {
    uint32_t block, next;
};

struct code_cache code_cache;

static struct table by_address, by_page;

/* The first for each object, and for each function outside all objects. */
static struct table first_dependents;
static struct dependent *dependents;
static uint32_t dependent_count;

static uint8_t *hot_start(void)
{
    return code_cache.start + HUGE_PAGE_BYTES - SMALL_PAGES_BYTES;
}

static void start_afresh(void)
{
    code_cache.hot.at = hot_start();
    code_cache.is_unwanted = false;
    code_cache.cold.at = code_cache.hot.at + HOT_BYTES;
    code_cache.link_count = LINK_NONE + 1;
    code_cache.finished = 0;
    dependent_count = EMPTIED + 1;
    arch_start_cache();
}

static size_t hot_bytes(void)
{
    return session_room(HOT_BYTES);
}

static size_t cold_bytes(void)
{
    return session_room(CODE_CACHE_BYTES - HOT_BYTES);
}

void code_cache_init(uint64_t address)
{
    const int rights = PROT_READ | PROT_WRITE | PROT_EXEC;
    long start = KERNEL(SYS_mmap, address, CODE_CACHE_BYTES, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (kernel_failed(start) || KERNEL(SYS_mprotect, start, hot_bytes(), rights) ||
        KERNEL(SYS_mprotect, start + HOT_BYTES, cold_bytes(), rights))
        session_fail("cannot map executable memory for translated code; %s, or allow it in the "
                     "security policy",
                     recording_memory_cure(&settings));
    code_cache.start = (uint8_t *)start;
    KERNEL(SYS_madvise, start + HUGE_PAGE_BYTES, HOT_BYTES - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    KERNEL(SYS_madvise, start + HOT_BYTES + HUGE_PAGE_BYTES,
           CODE_CACHE_BYTES - HOT_BYTES - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    code_cache.translations =
        pages_allocate_dense(settings.room.blocks * sizeof *code_cache.translations);
    code_cache.marks = pages_allocate_dense(settings.room.lengths * sizeof *code_cache.marks);
    code_cache.links = pages_allocate_dense(session_room(LINK_LIMIT) * sizeof *code_cache.links);
    dependents = pages_allocate(DEPENDENT_LIMIT * sizeof *dependents);
    exits_forget();
    start_afresh();
}

bool code_cache_is_full(void)
{
    const struct recording_counts *count = &session->count;
    return code_cache.hot.at > code_cache.start + hot_bytes() - SPARE_BYTES ||
           code_cache.cold.at > code_cache.start + HOT_BYTES + cold_bytes() - SPARE_BYTES ||
           code_cache.link_count > session_room(LINK_LIMIT) - SPARE_ENTRIES ||
           dependent_count > DEPENDENT_LIMIT - SPARE_ENTRIES ||
           count->blocks > settings.room.blocks - SPARE_ENTRIES ||
           count->exits > settings.room.exits - SPARE_ENTRIES ||
           count->lengths > settings.room.lengths - SPARE_ENTRIES ||
           (count->sites && count->sites > settings.room.sites - SPARE_ENTRIES) ||
           functions_lack_slots() || code_cache.is_unwanted;
}

void code_cache_empty(void)
{
    exits_forget();
    table_clear(&first_dependents);
    table_clear(&by_address);
    table_clear(&by_page);
    code_cache.generation++;
    start_afresh();
}

void code_cache_keep(void)
{
    KEEP(code_cache.hot.at);
    KEEP(code_cache.cold.at);
    KEEP(code_cache.link_count);
    KEEP(dependent_count);
    keeping_pass(hot_start(), (size_t)(code_cache.hot.at - hot_start()));
    keeping_pass(hot_start() + HOT_BYTES, (size_t)(code_cache.cold.at - hot_start() - HOT_BYTES));
    KEEP_ITEMS(code_cache.translations, session->count.blocks);
    KEEP_ITEMS(code_cache.marks, session->count.lengths);
    KEEP_ITEMS(code_cache.links, code_cache.link_count);
    KEEP_ITEMS(dependents, dependent_count);
    table_keep(&by_address);
    table_keep(&by_page);
    table_keep(&first_dependents);
    code_cache.finished = session->count.blocks;
}

static uint32_t variant_of(struct origin origin, bool is_second)
{
    return origin.function << 2 | (uint32_t)is_second << 1 | origin.after_stack_load;
}

static uint32_t first_at(struct origin origin)
{
    return table_get(&by_address, origin.pc, variant_of(origin, false));
}

static uint32_t unless_retired(uint32_t block)
{
    return code_cache.translations[block].retired ? 0 : block;
}

uint32_t code_cache_find(struct origin origin)
{
    uint32_t block = first_at(origin);
    if (code_cache.translations[block].implied_exit)
        block = table_get(&by_address, origin.pc, variant_of(origin, true));
    return unless_retired(block);
}

uint32_t code_cache_find_to_join(struct origin origin)
{
    uint32_t block = first_at(origin);
    return code_cache.translations[block].retired ? code_cache_find(origin) : block;
}

bool code_cache_has_met(struct origin origin)
{
    return first_at(origin);
}

uint32_t code_cache_add_block(struct origin origin, uint32_t object, unsigned instructions)
{
    uint32_t block = session->count.blocks;
    session->blocks[block] = (struct recording_block){.address = origin.pc,
                                                      .time = places_time(object),
                                                      .function = origin.function,
                                                      .object = object,
                                                      .first_length = session->count.lengths,
                                                      .first_site = session->count.sites,
                                                      .instruction_count = (uint8_t)instructions};
    session->count.blocks++;
    /* A block has one more mark, for its end. */
    session->count.lengths += instructions + 1;
    uint32_t *known = table_slot(&by_address, origin.pc, variant_of(origin, false));
    if (code_cache.translations[*known].implied_exit)
        known = table_slot(&by_address, origin.pc, variant_of(origin, true));
    const struct translation *before =
        &code_cache.translations[session->exits[origin.implied_exit].block];
    uint32_t *page = table_slot(&by_page, page_down(origin.pc), 0);
    code_cache.translations[block] =
        (struct translation){.entry = code_cache.hot.at,
                             .next_in_page = *page,
                             .forwarder = code_cache.translations[*known].forwarder,
                             .implied_exit = origin.implied_exit,
                             .implied_depth = origin.implied_exit ? before->implied_depth + 1U : 0,
                             .stack_load = NO_STACK_LOAD,
                             .size_class = (uint8_t)functions_next_class(origin.function),
                             .after_stack_load = origin.after_stack_load};
    *known = *page = block;
    code_cache.finished = block + 1;
    return block;
}

struct link *code_cache_add_link(const struct link *link)
{
    uint32_t index = code_cache.link_count++;
    struct link *added = &code_cache.links[index];
    *added = *link;
    added->stub = code_cache_offset(code_cache.cold.at);
    arch_emit_stub(added, index);
    return added;
}

void code_cache_depend(uint32_t block, uint32_t function)
{
    uint32_t object = session->functions[function].object;
    uint32_t *first = table_slot(&first_dependents, object, object ? 0 : function);
    dependents[dependent_count] = (struct dependent){block, *first};
    *first = dependent_count++;
}

/* Leads to the block's next version, and is shared with that unless it has to count. */
static struct link forwarder_of(uint32_t block)
{
    const struct translation *translation = &code_cache.translations[block];
    struct link link = {.kind = LINK_GOTO,
                        .function = session->blocks[block].function,
                        .after_stack_load = translation->after_stack_load};
    if (translation->implied_exit) {
        link = exits_link(block, 0, 0);
        link.kind = LINK_TRANSFER;
        link.starts_block = false;
    }
    link.target = session->blocks[block].address;
    return link;
}

/* However often a block changes, its old versions are a few jumps from the newest. */
static void retire_alone(uint32_t block)
{
    struct translation *translation = &code_cache.translations[block];
    if (translation->retired)
        return;
    session_stop_threads();
    translation->retired = true;
    if (!translation->forwarder) {
        struct link link = forwarder_of(block), *added = code_cache_add_link(&link);
        code_cache_attach(added, arch_emit_jump(&code_cache.cold, code_cache_at(added->stub)));
        translation->forwarder = (uint32_t)(added - code_cache.links);
    }
    const struct link *forwarder = &code_cache.links[translation->forwarder];
    uint8_t *branch = code_cache_at(forwarder->branch);
    arch_retarget(branch, code_cache_at(forwarder->stub));
    arch_redirect(translation->entry, branch);
}

static void retire_dependents(uint32_t object, uint32_t function)
{
    uint32_t next = table_get(&first_dependents, object, function);
    if (!next)
        return;
    *table_slot(&first_dependents, object, function) = EMPTIED;
    for (; next > EMPTIED; next = dependents[next].next)
        retire_alone(dependents[next].block);
}

void code_cache_retire_callers(uint32_t object)
{
    retire_dependents(object, 0);
}

void code_cache_retire(uint32_t block)
{
    const struct recording_block *code = &session->blocks[block];
    const struct recording_function *function = &session->functions[code->function];
    bool was_live = !code_cache.translations[block].retired;
    retire_alone(block);
    if (was_live && !function->object && function->address == code->address) {
        functions_forget(code->function);
        retire_dependents(0, code->function);
    }
}

static void retire_in_page(uint64_t page, uint64_t start, uint64_t end)
{
    if (!table_get(&by_page, page, 0))
        return;
    for (uint32_t *next = table_slot(&by_page, page, 0); *next;) {
        struct translation *translation = &code_cache.translations[*next];
        uint64_t address = session->blocks[*next].address;
        if (address < end && address + translation->guest_bytes > start)
            code_cache_retire(*next);
        /* The last of a page stays, since the table cannot lose a key. */
        if (translation->retired && translation->next_in_page)
            *next = translation->next_in_page;
        else
            next = &translation->next_in_page;
    }
}

void code_cache_retire_range(uint64_t start, uint64_t end)
{
    /* A block is shorter than a page, so it starts at most one page before. */
    uint64_t first_page = page_down(start) - (start >= PAGE_BYTES ? PAGE_BYTES : 0);
    for (uint64_t page = first_page; page < end; page += PAGE_BYTES)
        retire_in_page(page, start, end);
}

bool code_cache_holds(uint64_t host_pc)
{
    return host_pc - (uint64_t)code_cache.start < CODE_CACHE_BYTES;
}

uint32_t code_cache_find_host(uint64_t host_pc)
{
    /* Translation 0 stands for none, so the search leaves it out. */
    uint32_t finished = code_cache.finished;
    uint32_t low = SEARCH_COUNT_LEADING(finished ? finished - 1 : 0, i,
                                        (uint64_t)code_cache.translations[i + 1].entry <= host_pc);
    const struct translation *translation = &code_cache.translations[low];
    bool inside = host_pc - (uint64_t)translation->entry < translation->body_bytes;
    return inside && !translation->retired ? low : 0;
}
