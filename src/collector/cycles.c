#include "collector/cycles.h"

#include "collector/bookings.h"
#include "collector/cycles_code.h"
#include "collector/pages.h"
#include "collector/simulation.h"

#include <string.h>

enum {
    OPERATION_LIMIT = 1 << 21,
    PATH_BYTES = 1 << 30,
    MOST_ITEMS = UINT8_MAX,
    MOST_ACCESSES = 1 << 12,
    RUNS_BEFORE_CODE = 50,

    ACCOUNT_WORDS = 7 << 16,
    BUCKET_BITS = 16,
    RECENT_BITS = 14,
    /* So that a killed program loses little, and a running one shows its progress. */
    WORDS_BETWEEN_BOOKINGS = 1 << 24,
    HUGE_ALLOCATIONS = 8,
};

_Static_assert(2 * ACCOUNT_WORDS < RECORDING_SPARE_BOOKINGS, "all accounts can be booked at once");

struct plan {
    core_runner *run;
    const struct core_path *path; /* followed by its sites; see trace_route */
    uint16_t target;
    uint8_t log_words;
    uint32_t runs;
};

/* Accounts are known by their place among the ledger's words; 0 is none. */
struct account {
    uint64_t head;                /* of its records */
    uint32_t next, next_unbooked; /* in its bucket; and among those that have runs */
    uint64_t runs;
    uint64_t waits[];
};

struct cycles_ledger {
    struct track *track;
    struct core *core;
    const uint64_t *record; /* the one under way */
    uint32_t generation;
    uint32_t used, unbooked;
    uint64_t words_since_booking;
    uint64_t remainders[CAUSE_COUNT]; /* ticks that have not yet made a cycle */
    struct recent_booking {
        uint32_t index, check;
    } recent[1 << RECENT_BITS];
    uint32_t buckets[1 << BUCKET_BITS];
    uint64_t words[ACCOUNT_WORDS];
};

static struct core_operation *operations;
static uint32_t operation_count;
static struct plan *plans;
static char *paths;
static size_t path_bytes;
static uint32_t generation; /* of the exits' numbers */
static _Atomic bool is_making_code;
static struct core *shared_core;

int32_t cycles_add_operation(const struct core_operation *operation)
{
    static struct table numbers; /* each plus one */
    uint64_t halves[2];
    _Static_assert(sizeof halves == sizeof *operation, "the key is made of all of it");
    __builtin_memcpy(halves, operation, sizeof halves);
    uint32_t *number = table_slot(&numbers, halves[0], (uint32_t)(core_hash(halves[1]) >> 32));
    if (!*number && operation_count < OPERATION_LIMIT) {
        operations[operation_count++] = *operation;
        *number = operation_count;
    }
    return *number ? (int32_t)*number - 1 : OPERATION_NOTHING;
}

void cycles_init(void)
{
    static void *code;
    if (!plans) {
        code = pages_allocate_code(CYCLES_CODE_BYTES);
        plans = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *plans);
        paths = pages_allocate_dense(session_room(PATH_BYTES));
        operations = pages_allocate(OPERATION_LIMIT * sizeof *operations);
        cycles_add_operation(&(struct core_operation){.class = CLASS_move});
        cycles_add_operation(&(struct core_operation){.class = CLASS_string_start});
    }
    path_bytes = 0;
    generation++;
    cycles_code_init(code);
}

static uint32_t *sites_of(const struct core_path *path)
{
    return (uint32_t *)core_path_bases(path) + path->instruction_count;
}

/* `sites` gets a SITE_OPERATION of each instruction: one that an access follows, if it has any. */
static void trace_route(struct core_route *route, const struct recording_exit *exit,
                        uint32_t *sites)
{
    static struct core_item items[MOST_ITEMS];
    static struct core_access accesses[MOST_ACCESSES];
    const struct recording_block *block = &session->blocks[exit->block];
    const uint8_t *lengths = &session->lengths[block->first_length];
    *route = (struct core_route){block->address, 0, items, 0, exit->kind == EXIT_BRANCH};
    unsigned instruction = 0;
    struct core_access *access = accesses;
    for (uint32_t index = block->first_site; index < block->first_site + exit->sites; index++) {
        struct recording_site site = session->sites[index];
        if (site.kind == SITE_OPERATION && route->item_count < MOST_ITEMS) {
            if (!route->item_count || instruction < site.instruction)
                sites[site.instruction] = index;
            for (; instruction < site.instruction; instruction++)
                route->bytes += lengths[instruction];
            items[route->item_count++] =
                (struct core_item){&operations[site.offset], access, 0, site.instruction,
                                   block->address + route->bytes};
        } else if ((site.kind == SITE_LOAD || site.kind == SITE_STORE) && route->item_count &&
                   access < accesses + MOST_ACCESSES) {
            *access++ =
                (struct core_access){site.word, site.bytes, site.kind == SITE_STORE, site.offset};
            if (!items[route->item_count - 1].access_count++)
                sites[instruction] = index - 1;
        }
    }
    route->bytes += lengths[instruction];
}

/* Threads may miscount the runs, which only decides when the code is made. */
static void run_without_code(struct core *core, const uint64_t *record, uint64_t *waits,
                             const struct core_path *path)
{
    struct plan *plan = &plans[(uint32_t)*record];
    if (++plan->runs >= RUNS_BEFORE_CODE && !atomic_exchange(&is_making_code, true)) {
        __atomic_store_n(&plan->run, cycles_code_make(core, path), __ATOMIC_RELEASE);
        is_making_code = false;
    }
    core_run(core, record, waits, path);
}

void cycles_add_exit(uint32_t exit)
{
    const struct recording_exit *added = &session->exits[exit];
    struct core_route route;
    uint32_t sites[UINT8_MAX + 1];
    trace_route(&route, added, sites);
    if (path_bytes + core_path_room(&route) + sizeof sites > session_room(PATH_BYTES))
        session_fail("the program has more code than --cycles can follow");
    struct core_path *path = (struct core_path *)(paths + path_bytes);
    core_path_plan(path, &route, &settings.core);
    for (unsigned i = 0; i < path->instruction_count; i++)
        sites_of(path)[i] = sites[i];
    path_bytes = (size_t)((char *)(sites_of(path) + path->instruction_count) - paths + 7) / 8 * 8;
    plans[exit] = (struct plan){run_without_code, path, core_target(added->target),
                                added->log_words ? added->log_words : 1, 0};
}

/* What one instruction lacks of a whole cycle goes to the next, so that the totals stay true. */
static uint64_t whole_cycles(struct cycles_ledger *ledger, enum core_cause cause, uint64_t ticks)
{
    ticks += ledger->remainders[cause];
    ledger->remainders[cause] = ticks % CORE_TICKS;
    return ticks / CORE_TICKS;
}

/* A large program has millions of bookings that are used once. So that these cost no search, only
 * the recent ones are found again. */
static void book(struct cycles_ledger *ledger, uint64_t head, unsigned instruction,
                 enum core_cause cause, uint64_t cycles)
{
    if (!cycles)
        return;
    struct track *track = ledger->track;
    uint32_t node = simulation_node(track, (uint32_t)(head >> 32));
    uint32_t site = sites_of(plans[(uint32_t)head].path)[instruction] + cause / SITE_CYCLE_COUNTERS;
    uint64_t hash = core_hash((uint64_t)node << 32 | site);
    struct recent_booking *recent = &ledger->recent[hash >> (64 - RECENT_BITS)];
    struct recording_booking *booking = bookings_at(track, recent->index);
    if (recent->check != (uint32_t)(hash >> 16) || recent->index >= track->arena->booking_count ||
        booking->node != node || booking->site != site) {
        *recent = (struct recent_booking){track->arena->booking_count, (uint32_t)(hash >> 16)};
        booking = bookings_add(track, node, site);
    }
    booking->counters[cause % SITE_CYCLE_COUNTERS] += cycles;
}

static void charge(void *context, unsigned instruction, enum core_cause cause, uint64_t ticks)
{
    struct cycles_ledger *ledger = context;
    book(ledger, *ledger->record, instruction, cause, whole_cycles(ledger, cause, ticks));
}

static void start_core(struct core *core)
{
    pages_zero(core, core_bytes(&settings.core));
    core_init(core, &settings.core, charge, NULL);
}

/* Huge pages are faster, but cost memory in full: the first few threads get them. */
static void *allocate(size_t bytes)
{
    static unsigned count;
    return count++ < HUGE_ALLOCATIONS ? pages_allocate_huge(bytes) : pages_allocate(bytes);
}

void cycles_assign(struct track *track)
{
    if (!track->cycles) {
        track->cycles = allocate(sizeof *track->cycles);
        track->cycles->track = track;
        track->cycles->core = shared_core ? shared_core : allocate(core_bytes(&settings.core));
    }
    if (!shared_core)
        start_core(track->cycles->core);
    shared_core = settings.serial ? track->cycles->core : NULL;
}

void cycles_reset(struct track *track)
{
    if (track->cycles && track->cycles->core->retirement)
        start_core(track->cycles->core);
}

static struct account *account_at(struct cycles_ledger *ledger, uint32_t place)
{
    return (struct account *)&ledger->words[place];
}

static void book_account(struct cycles_ledger *ledger, struct account *account)
{
    const struct core_path *path = plans[(uint32_t)account->head].path;
    const uint32_t *bases = core_path_bases(path);
    for (unsigned i = 0, step = 0; i < path->instruction_count; i++) {
        uint64_t waited = 0;
        for (; step < path->step_count && path->steps[step].instruction == i; step++) {
            waited += account->waits[step];
            account->waits[step] = 0;
        }
        uint64_t base = account->runs * (bases[i] - (i ? bases[i - 1] : 0));
        book(ledger, account->head, i, CAUSE_BASE, whole_cycles(ledger, CAUSE_BASE, base));
        book(ledger, account->head, i, CAUSE_DEPENDENCE,
             whole_cycles(ledger, CAUSE_DEPENDENCE, waited));
    }
    account->runs = 0;
}

void cycles_book(struct track *track)
{
    struct cycles_ledger *ledger = track->cycles;
    if (!ledger)
        return;
    while (ledger->unbooked) {
        struct account *account = account_at(ledger, ledger->unbooked);
        book_account(ledger, account);
        ledger->unbooked = account->next_unbooked;
    }
    ledger->words_since_booking = 0;
}

static void close_accounts(struct cycles_ledger *ledger)
{
    cycles_book(ledger->track);
    if (ledger->used)
        memset(ledger->buckets, 0, sizeof ledger->buckets);
    ledger->used = 1;
    ledger->generation = generation;
}

static uint32_t *bucket_of(struct cycles_ledger *ledger, uint64_t head)
{
    /* A node's exits stay neighbours, for the sake of the host's cache. */
    return &ledger->buckets[(core_quick_hash(head >> 32, BUCKET_BITS) + head) % (1 << BUCKET_BITS)];
}

/* Finds or opens the account, and makes it the first of its bucket. */
static __attribute__((noinline)) struct account *find_account(struct cycles_ledger *ledger,
                                                              uint64_t head)
{
    uint32_t *bucket = bucket_of(ledger, head);
    uint32_t *link = bucket;
    while (*link && account_at(ledger, *link)->head != head)
        link = &account_at(ledger, *link)->next;
    uint32_t place = *link;
    if (place) {
        *link = account_at(ledger, place)->next;
    } else {
        unsigned steps = plans[(uint32_t)head].path->step_count;
        uint32_t words = sizeof(struct account) / sizeof(uint64_t) + steps;
        if (ledger->used + words > ACCOUNT_WORDS)
            close_accounts(ledger);
        place = ledger->used;
        ledger->used += words;
        for (uint32_t i = 0; i < words; i++)
            ((volatile uint64_t *)ledger->words)[place + i] = i ? 0 : head;
    }
    account_at(ledger, place)->next = *bucket;
    *bucket = place;
    return account_at(ledger, place);
}

void cycles_follow(struct track *track, const uint64_t *log, const uint64_t *end)
{
    struct cycles_ledger *ledger = track->cycles;
    struct core *core = ledger->core;
    const struct plan *all_plans = plans;
    if (ledger->generation != generation)
        close_accounts(ledger);
    core->context = ledger;
    ledger->words_since_booking += (uint64_t)(end - log);
    while (log < end) {
        uint64_t head = *log;
        const struct plan *plan = &all_plans[(uint32_t)head];
        struct account *account = account_at(ledger, *bucket_of(ledger, head));
        if (__builtin_expect(account->head != head, 0))
            account = find_account(ledger, head);
        if (__builtin_expect(!account->runs++, 0)) {
            account->next_unbooked = ledger->unbooked;
            ledger->unbooked = (uint32_t)((uint64_t *)account - ledger->words);
        }
        const uint64_t *record = ledger->record = log;
        log += plan->log_words;
        core->target = plan->target;
        __atomic_load_n(&plan->run, __ATOMIC_ACQUIRE)(core, record, account->waits, plan->path);
    }
    if (ledger->words_since_booking > WORDS_BETWEEN_BOOKINGS)
        cycles_book(track);
}
