#include "engine/code_cache.h"

#include "base/kernel.h"
#include "collector/pages.h"
#include "collector/table.h"
#include "collector/tally.h"

#include <sys/mman.h>

enum {
    HOT_BYTES = CODE_CACHE_BYTES / 4 * 3,
    SMALL_PAGES_BYTES = 1 << 20,
    LINK_LIMIT = 1 << 23,
    WATCH_LIMIT = 1 << 20,
    /* More than one visit to the engine can use, of bytes and of any table's entries. */
    SPARE_BYTES = 4 << 20,
    SPARE_ENTRIES = 1 << 17,
};

struct watch {
    uint8_t *constant;
    uint64_t target;
};

struct code_cache code_cache;

static struct table by_address, by_page;
static struct watch *watches;
static uint32_t watch_count;

static void start_afresh(void)
{
    /* Hot code starts in small pages, just short of where huge ones can begin. */
    code_cache.hot.at = code_cache.start + SMALL_PAGES_BYTES;
    code_cache.cold.at = code_cache.start + HOT_BYTES;
    code_cache.link_count = LINK_NONE + 1;
    code_cache.finished = 0;
    watch_count = 0;
    tally_init();
}

void code_cache_init(uint64_t address)
{
    long start = KERNEL(SYS_mmap, address, CODE_CACHE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (kernel_failed(start))
        session_fail("cannot map executable memory for translated code; raise `ulimit -v`, or "
                     "allow it in the security policy");
    code_cache.start = (uint8_t *)start;
    const size_t small = 2UL * SMALL_PAGES_BYTES;
    KERNEL(SYS_madvise, start + small, HOT_BYTES - small, MADV_HUGEPAGE);
    code_cache.translations =
        pages_allocate_dense(RECORDING_BLOCK_LIMIT * sizeof *code_cache.translations);
    code_cache.marks = pages_allocate_dense(RECORDING_LENGTH_LIMIT * sizeof *code_cache.marks);
    code_cache.links = pages_allocate_dense(LINK_LIMIT * sizeof *code_cache.links);
    watches = pages_allocate(WATCH_LIMIT * sizeof *watches);
    start_afresh();
}

bool code_cache_is_full(void)
{
    const struct recording_counts *count = &session->count;
    return code_cache.hot.at > code_cache.start + HOT_BYTES - SPARE_BYTES ||
           code_cache.cold.at > code_cache.start + CODE_CACHE_BYTES - SPARE_BYTES ||
           code_cache.link_count > LINK_LIMIT - SPARE_ENTRIES ||
           watch_count > WATCH_LIMIT - SPARE_ENTRIES ||
           count->blocks > RECORDING_BLOCK_LIMIT - SPARE_ENTRIES ||
           count->exits > RECORDING_EXIT_LIMIT - SPARE_ENTRIES ||
           count->lengths > RECORDING_LENGTH_LIMIT - SPARE_ENTRIES ||
           count->sites > RECORDING_SITE_LIMIT - SPARE_ENTRIES;
}

void code_cache_empty(void)
{
    session_request(REQUEST_RECYCLE, 0, 0, 0);
    table_clear(&by_address);
    table_clear(&by_page);
    code_cache.generation++;
    start_afresh();
}

uint32_t code_cache_find(uint64_t guest_pc, uint32_t context)
{
    uint32_t block = table_get(&by_address, guest_pc, context);
    return code_cache.translations[block].retired ? 0 : block;
}

uint32_t code_cache_add_block(const struct recording_block *block)
{
    uint32_t index = session->count.blocks;
    session->blocks[index] = *block;
    session->count.blocks++;
    code_cache.translations[index] =
        (struct translation){.entry = code_cache.hot.at, .stack_load = NO_STACK_LOAD};
    code_cache.finished = index + 1;
    return index;
}

void code_cache_publish(uint32_t block)
{
    struct translation *translation = &code_cache.translations[block];
    uint64_t address = session->blocks[block].address;
    uint32_t *slot = table_slot(&by_address, address, session->blocks[block].context);
    translation->forwarder = code_cache.translations[*slot].forwarder;
    *slot = block;
    uint32_t *page = table_slot(&by_page, page_down(address), 0);
    translation->next_in_page = *page;
    *page = block;
}

/*     mov r11d, link            or   mov dword gs:[link], link
 *     jmp gs:[entries + ...]         jmp gs:[entries + ...]     where r11 is in use */
struct link *code_cache_add_link(const struct link *link)
{
    struct emitter *e = &code_cache.cold;
    uint32_t index = code_cache.link_count++;
    struct link *added = &code_cache.links[index];
    *added = *link;
    added->stub = (uint32_t)(e->at - code_cache.start);
    enum engine_entry entry = link->kind == LINK_INDIRECT ? ENTRY_INDIRECT
                              : link->kind == LINK_CALLEE ? ENTRY_CALLEE
                                                          : ENTRY_DIRECT;
    if (entry == ENTRY_DIRECT)
        x86_move_constant(e, R11, index);
    else
        x86_store_constant(e, false, MEMORY_CPU(link), index);
    x86_jump_memory(e, memory_gs(offsetof(struct cpu, entries) + entry * sizeof(void (*)(void))));
    return added;
}

void code_cache_watch_target(uint8_t *constant, uint64_t target)
{
    watches[watch_count++] = (struct watch){constant, target};
}

void code_cache_forget_targets(uint64_t start, uint64_t end)
{
    const uint64_t no_address = 1ULL << 63;
    for (uint32_t i = watch_count; i--;) {
        if (watches[i].target >= start && watches[i].target < end) {
            session_stop_threads();
            memcpy(watches[i].constant, &no_address, sizeof no_address);
            watches[i] = watches[--watch_count];
        }
    }
}

/* However often a block changes, its old versions are two jumps from the newest. */
void code_cache_retire(uint32_t block)
{
    struct translation *translation = &code_cache.translations[block];
    if (translation->retired)
        return;
    session_stop_threads();
    translation->retired = true;
    if (!translation->forwarder) {
        struct link *added =
            code_cache_add_link(&(struct link){.kind = LINK_GOTO,
                                               .target = session->blocks[block].address,
                                               .context = session->blocks[block].context});
        code_cache_attach(added, x86_jump(&code_cache.cold, code_cache_at(added->stub)));
        translation->forwarder = (uint32_t)(added - code_cache.links);
    }
    const struct link *forwarder = &code_cache.links[translation->forwarder];
    uint8_t *branch = code_cache_at(forwarder->branch);
    x86_retarget(branch, code_cache_at(forwarder->stub));
    translation->entry[0] = OPCODE_JUMP;
    x86_retarget(translation->entry + 1, branch - 1);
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
    uint32_t low = 0;
    for (uint32_t high = code_cache.finished; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        if ((uint64_t)code_cache.translations[middle].entry <= host_pc)
            low = middle;
        else
            high = middle;
    }
    const struct translation *translation = &code_cache.translations[low];
    bool inside = host_pc - (uint64_t)translation->entry < translation->body_bytes;
    return inside && !translation->retired ? low : 0;
}
