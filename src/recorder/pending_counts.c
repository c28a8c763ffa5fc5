#include "recorder/pending_counts.h"

#include "base/memory.h"
#include "profile/select.h"
#include "profile/stack_limits.h"
#include "recorder/conversion.h"
#include "recorder/stack_tree.h"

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

static uint32_t account_thread(const struct pending_counts *pending, uint32_t thread)
{
    return pending->session->settings.separate_threads ? thread : ALL_THREADS;
}

static bool covers(const struct pending_counts *pending, uint32_t chosen, uint32_t thread)
{
    return account_thread(pending, chosen) == ALL_THREADS || chosen == thread;
}

/* Accounts are kept in the order of their threads. */
static struct account *account_of(struct pending_counts *pending, uint32_t thread)
{
    thread = account_thread(pending, thread);
    size_t place = pending->accounts.count;
    while (place > 0 && pending->accounts.items[place - 1]->thread > thread)
        place--;
    if (place > 0 && pending->accounts.items[place - 1]->thread == thread)
        return pending->accounts.items[place - 1];
    struct account *account = memory_zeroed(1, sizeof *account);
    account->thread = thread;
    VECTOR_PUSH(&pending->accounts, account);
    for (size_t i = pending->accounts.count - 1; i > place; i--)
        pending->accounts.items[i] = pending->accounts.items[i - 1];
    return pending->accounts.items[place] = account;
}

static void open_profile(const struct pending_counts *pending, struct account *account)
{
    const struct record_options *options = pending->code->options;
    recording_output_init_profile(pending->output, &account->profile);
    account->profile.has_addresses = account->profile.has_lines = true;
    account->profile.has_call_graph = !pending->session->settings.cachegrind;
    struct naming_options naming = {.keep_mangled = !options->demangle,
                                    .no_inlines = !options->inlines,
                                    .callgrind_names = options->compat_mode != COMPAT_NONE};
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

void pending_counts_clear(struct pending_counts *pending)
{
    for (size_t i = 0; i < pending->accounts.count; i++) {
        close_profile(pending->accounts.items[i]);
        VECTOR_FREE(&pending->accounts.items[i]->waiting);
        free(pending->accounts.items[i]);
    }
    VECTOR_FREE(&pending->accounts);
}

static area_list areas_of(const struct pending_counts *pending, uint32_t thread)
{
    area_list areas = {0};
    uint32_t count = session_counts(pending->session).areas;
    for (uint32_t i = 0; i < count; i++) {
        struct area *area = session_area(pending->session, i);
        if (area && area->head->pid == pending->pid && covers(pending, thread, area->head->thread))
            VECTOR_PUSH(&areas, area);
    }
    return areas;
}

static void open_accounts(struct pending_counts *pending, uint32_t thread)
{
    area_list areas = areas_of(pending, thread);
    for (size_t i = 0; i < areas.count; i++)
        account_of(pending, areas.items[i]->head->thread);
    VECTOR_FREE(&areas);
}

/* `last` promises that the profile gets no more counts, which spares an index of its rows. */
static void take(struct pending_counts *pending, struct account *account, const area_list *areas,
                 bool last)
{
    const struct session *session = pending->session;
    bool merge = !last || account->naming;
    if (!account->naming)
        open_profile(pending, account);
    if (!areas->count)
        return;
    struct counts counts;
    counts_init(&counts, session);
    for (size_t i = 0; i < areas->count; i++)
        counts_take(&counts, session, areas->items[i]);

    struct conversion conversion;
    conversion_begin(&conversion, session, pending->code, &counts, account->naming);
    struct stack_walk *walk =
        session->settings.stacks
            ? stack_walk_begin(&account->stacks, &conversion, areas->items, areas->count)
            : NULL;
    if (!session->settings.cachegrind) {
        conversion_add_calls(&conversion, &account->waiting);
        if (pending->code->options->collect_jumps)
            conversion_add_jumps(&conversion);
    }
    conversion_add_costs(&conversion, merge);
    if (walk)
        stack_walk_end(walk);
    conversion_end(&conversion);
    counts_free(&counts);
}

static void take_account(struct pending_counts *pending, struct account *account, bool last)
{
    area_list areas = areas_of(pending, account->thread);
    take(pending, account, &areas, last);
    VECTOR_FREE(&areas);
}

void pending_counts_take_area(struct pending_counts *pending, struct area *area)
{
    /* Thousands of ended threads may wait for the next dump, so theirs are kept small. */
    const struct recording_settings *settings = &pending->session->settings;
    bool last =
        settings->separate_threads && !settings->like_valgrind && !shared_flag(&area->head->live);
    struct account *account = account_of(pending, area->head->thread);
    take(pending, account, &(area_list){&area, 1, 1}, last);
    if (last)
        profile_forget_rows(&account->profile);
}

void pending_counts_take_all(struct pending_counts *pending)
{
    open_accounts(pending, ALL_THREADS);
    for (size_t i = 0; i < pending->accounts.count; i++)
        take_account(pending, pending->accounts.items[i], false);
}

static void note_totals(struct area *area)
{
    memcpy(area->totals_at_dump, area->head->totals, sizeof area->totals_at_dump);
}

void pending_counts_discard_area(const struct session *session, struct area *area)
{
    struct counts counts;
    counts_init(&counts, session);
    counts_take(&counts, session, area);
    counts_free(&counts);
    stack_tree_discard(session, area);
    note_totals(area);
}

void pending_counts_zero(struct pending_counts *pending, uint32_t thread)
{
    area_list areas = areas_of(pending, thread);
    for (size_t i = 0; i < areas.count; i++)
        pending_counts_discard_area(pending->session, areas.items[i]);
    VECTOR_FREE(&areas);
    for (size_t i = 0; i < pending->accounts.count; i++) {
        struct account *account = pending->accounts.items[i];
        if (covers(pending, thread, account->thread)) {
            close_profile(account);
            account->waiting.count = 0;
        }
    }
}

static uint64_t blocks_run(const struct pending_counts *pending)
{
    uint64_t blocks = 0;
    area_list areas = areas_of(pending, ALL_THREADS);
    for (size_t i = 0; i < areas.count; i++)
        blocks += area_blocks(pending->session, areas.items[i]);
    VECTOR_FREE(&areas);
    return blocks;
}

static void write_account(struct pending_counts *pending, struct account *account)
{
    take_account(pending, account, true);
    profile_forget_rows(&account->profile);
    stack_tree_free(&account->stacks);
    conversion_finish_jumps(&account->profile);
    if (pending->session->settings.stacks)
        stack_tree_balance(&account->profile);
    profile_drop_idle_splits(&account->profile);
    stack_limits_warn(&account->profile);
    if (pending->code->options->compat_mode == COMPAT_NONE)
        naming_advise(account->naming);
    recording_output_write(pending->output, &account->profile, account->thread);
}

bool pending_counts_dump(struct pending_counts *pending, uint32_t thread, struct dump_reason reason)
{
    reason.blocks = blocks_run(pending);
    if (!recording_output_begin(pending->output, reason))
        return true;
    open_accounts(pending, thread);
    if (!pending->accounts.count)
        account_of(pending, 1);
    for (size_t i = 0; i < pending->accounts.count; i++) {
        struct account *account = pending->accounts.items[i];
        if (!covers(pending, thread, account->thread))
            continue;
        area_list areas = areas_of(pending, account->thread);
        /* A thread that has ended gets no more files after the one with its last cost. */
        if (areas.count || account->naming || pending->accounts.count == 1)
            write_account(pending, account);
        for (size_t k = 0; k < areas.count; k++)
            note_totals(areas.items[k]);
        VECTOR_FREE(&areas);
        if (reason.cause != DUMP_EXIT || i + 1 < pending->accounts.count)
            close_profile(account);
    }
    return recording_output_end(pending->output);
}
