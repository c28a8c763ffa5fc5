#include "recording/recorder/ledger.h"

#include "base/memory.h"
#include "profile/select.h"
#include "profile/stack_limits.h"
#include "recording/recorder/conversion.h"
#include "recording/recorder/stack_tree.h"

#include <string.h>

/* One thread's share, or that of all threads. */
struct account {
    uint32_t thread;
    struct profile profile;
    struct naming *naming; /* NULL while there is no profile */
    struct stack_tree stacks;
    waiting_calls waiting;
};

typedef VECTOR(struct area *) area_list;

static uint32_t account_thread(const struct ledger *ledger, uint32_t thread)
{
    return ledger->session->settings.separate_threads ? thread : LEDGER_ALL_THREADS;
}

static bool covers(const struct ledger *ledger, uint32_t chosen, uint32_t thread)
{
    return account_thread(ledger, chosen) == LEDGER_ALL_THREADS || chosen == thread;
}

/* Accounts are kept in the order of their threads. */
static struct account *account_of(struct ledger *ledger, uint32_t thread)
{
    thread = account_thread(ledger, thread);
    size_t place = ledger->accounts.count;
    while (place > 0 && ledger->accounts.items[place - 1]->thread > thread)
        place--;
    if (place > 0 && ledger->accounts.items[place - 1]->thread == thread)
        return ledger->accounts.items[place - 1];
    struct account *account = memory_zeroed(1, sizeof *account);
    account->thread = thread;
    VECTOR_PUSH(&ledger->accounts, account);
    for (size_t i = ledger->accounts.count - 1; i > place; i--)
        ledger->accounts.items[i] = ledger->accounts.items[i - 1];
    return ledger->accounts.items[place] = account;
}

static void open_profile(const struct ledger *ledger, struct account *account)
{
    const struct record_options *options = ledger->code->options;
    recording_output_init_profile(ledger->output, &account->profile);
    account->profile.has_addresses = account->profile.has_lines = true;
    account->profile.has_call_graph = !ledger->session->settings.cachegrind;
    struct naming_options naming = {.keep_mangled = !options->demangle,
                                    .no_inlines = !options->inlines,
                                    .callgrind_names = options->manner != MANNER_FINEGRIND};
    account->naming = naming_create(&account->profile, naming);
}

static void close_profile(struct account *account)
{
    if (!account->naming)
        return;
    naming_free(account->naming);
    account->naming = NULL;
    stack_tree_free(&account->stacks);
    profile_free(&account->profile);
}

void ledger_clear(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        close_profile(ledger->accounts.items[i]);
        VECTOR_FREE(&ledger->accounts.items[i]->waiting);
        free(ledger->accounts.items[i]);
    }
    VECTOR_FREE(&ledger->accounts);
}

static area_list areas_of(const struct ledger *ledger, uint32_t thread)
{
    area_list areas = {0};
    uint32_t count = session_counts(ledger->session).areas;
    for (uint32_t i = 0; i < count; i++) {
        struct area *area = session_area(ledger->session, i);
        if (area && area->head->pid == ledger->pid && covers(ledger, thread, area->head->thread))
            VECTOR_PUSH(&areas, area);
    }
    return areas;
}

static void open_accounts(struct ledger *ledger, uint32_t thread)
{
    area_list areas = areas_of(ledger, thread);
    for (size_t i = 0; i < areas.count; i++)
        account_of(ledger, areas.items[i]->head->thread);
    VECTOR_FREE(&areas);
}

/* `last` promises that the profile gets no more counts, which spares an index of its rows. */
static void take(struct ledger *ledger, struct account *account, const area_list *areas, bool last)
{
    const struct session *session = ledger->session;
    bool merge = !last || account->naming;
    if (!account->naming)
        open_profile(ledger, account);
    if (!areas->count)
        return;
    struct counts counts;
    counts_init(&counts, session);
    for (size_t i = 0; i < areas->count; i++)
        counts_take(&counts, session, areas->items[i]);

    struct conversion conversion;
    conversion_begin(&conversion, session, ledger->code, &counts, account->naming);
    struct stack_walk *walk =
        session->settings.stacks
            ? stack_walk_begin(&account->stacks, &conversion, areas->items, areas->count)
            : NULL;
    if (!session->settings.cachegrind) {
        conversion_add_calls(&conversion, &account->waiting);
        if (ledger->code->options->collect_jumps)
            conversion_add_jumps(&conversion);
    }
    conversion_add_costs(&conversion, merge);
    if (walk)
        stack_walk_end(walk);
    conversion_end(&conversion);
    counts_free(&counts);
}

static void take_account(struct ledger *ledger, struct account *account, bool last)
{
    area_list areas = areas_of(ledger, account->thread);
    take(ledger, account, &areas, last);
    VECTOR_FREE(&areas);
}

void ledger_take_area(struct ledger *ledger, struct area *area)
{
    /* Thousands of ended threads may wait for the next dump, so theirs are kept small. */
    const struct recording_settings *settings = &ledger->session->settings;
    bool last =
        settings->separate_threads && !settings->like_valgrind && !shared_flag(&area->head->live);
    struct account *account = account_of(ledger, area->head->thread);
    take(ledger, account, &(area_list){&area, 1, 1}, last);
    if (last)
        profile_forget_rows(&account->profile);
}

void ledger_take_all(struct ledger *ledger)
{
    open_accounts(ledger, LEDGER_ALL_THREADS);
    for (size_t i = 0; i < ledger->accounts.count; i++)
        take_account(ledger, ledger->accounts.items[i], false);
}

static void note_totals(struct area *area)
{
    memcpy(area->totals_at_dump, area->head->totals, sizeof area->totals_at_dump);
}

void ledger_discard_area(const struct session *session, struct area *area)
{
    struct counts counts;
    counts_init(&counts, session);
    counts_take(&counts, session, area);
    counts_free(&counts);
    stack_tree_discard(session, area);
    note_totals(area);
}

void ledger_zero(struct ledger *ledger, uint32_t thread)
{
    area_list areas = areas_of(ledger, thread);
    for (size_t i = 0; i < areas.count; i++)
        ledger_discard_area(ledger->session, areas.items[i]);
    VECTOR_FREE(&areas);
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        struct account *account = ledger->accounts.items[i];
        if (covers(ledger, thread, account->thread)) {
            close_profile(account);
            account->waiting.count = 0;
        }
    }
}

static uint64_t blocks_run(const struct ledger *ledger)
{
    uint64_t blocks = 0;
    area_list areas = areas_of(ledger, LEDGER_ALL_THREADS);
    for (size_t i = 0; i < areas.count; i++)
        blocks += area_blocks(ledger->session, areas.items[i]);
    VECTOR_FREE(&areas);
    return blocks;
}

static void write_account(struct ledger *ledger, struct account *account)
{
    take_account(ledger, account, true);
    profile_forget_rows(&account->profile);
    stack_tree_free(&account->stacks);
    conversion_finish_jumps(&account->profile);
    if (ledger->session->settings.stacks)
        stack_tree_balance(&account->profile);
    profile_drop_idle_splits(&account->profile);
    stack_limits_warn(&account->profile);
    if (ledger->code->options->manner == MANNER_FINEGRIND)
        naming_advise(account->naming);
    recording_output_write(ledger->output, &account->profile, account->thread);
}

bool ledger_dump(struct ledger *ledger, uint32_t thread, struct dump_reason reason)
{
    reason.blocks = blocks_run(ledger);
    if (!recording_output_begin(ledger->output, reason))
        return true;
    open_accounts(ledger, thread);
    if (!ledger->accounts.count)
        account_of(ledger, 1);
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        struct account *account = ledger->accounts.items[i];
        if (!covers(ledger, thread, account->thread))
            continue;
        area_list areas = areas_of(ledger, account->thread);
        /* A thread that has ended gets no more files after the one with its last cost. */
        if (areas.count || account->naming || ledger->accounts.count == 1)
            write_account(ledger, account);
        for (size_t k = 0; k < areas.count; k++)
            note_totals(areas.items[k]);
        VECTOR_FREE(&areas);
        if (reason.cause != DUMP_EXIT || i + 1 < ledger->accounts.count)
            close_profile(account);
    }
    return recording_output_end(ledger->output);
}
