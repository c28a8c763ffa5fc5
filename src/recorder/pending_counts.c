#include "recorder/pending_counts.h"

#include "base/memory.h"
#include "profile/select.h"
#include "profile/stack_limits.h"
#include "recorder/conversion.h"
#include "recorder/foresight.h"
#include "recorder/memory/allocators.h"
#include "recorder/memory/heap_rows.h"
#include "recorder/memory/memory_counts.h"
#include "recorder/paging.h"
#include "recorder/tree_stacks.h"

#include <string.h>

/* One thread's share, or that of all threads. */
struct account {
    uint32_t thread;
    struct profile profile;
    struct naming *naming; /* NULL while there is no profile */
    struct counts counts;
    struct tree_stacks stacks;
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
    tree_stacks_free(&account->stacks);
    counts_forget_exits(&account->counts);
    profile_free(&account->profile);
}

void pending_counts_clear(struct pending_counts *pending)
{
    for (size_t i = 0; i < pending->accounts.count; i++) {
        close_profile(pending->accounts.items[i]);
        counts_free(&pending->accounts.items[i]->counts);
        free(pending->accounts.items[i]);
    }
    VECTOR_FREE(&pending->accounts);
    harvest_free(&pending->harvest);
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

/* An arena that the thread has left is emptied. */
static enum harvest_effect effect_on(const struct area *area, unsigned arena)
{
    return arena == area->head->arena ? HARVEST_TAKES : HARVEST_EMPTIES;
}

static void take_arena(struct pending_counts *pending, struct area *area, unsigned arena)
{
    struct account *account = account_of(pending, area->head->thread);
    if (!account->naming)
        open_profile(pending, account);
    if (!area->head->arenas[arena].node_units)
        return;
    harvest_read(&pending->harvest, pending->session, area, arena, effect_on(area, arena),
                 &account->counts.contexts);
    if (shared_flag(&area->head->has_lost_records))
        profile_warn(&account->profile, "some misses are not counted: the process that simulated "
                                        "them (finegrind-sim) was killed or stopped");
    area->head->has_lost_records = false;
    counts_add(&account->counts, pending->session, &pending->harvest);
    if (pending->session->settings.stacks) {
        struct conversion conversion;
        conversion_begin(&conversion, pending->session, pending->code, account->naming);
        tree_stacks_add(&account->stacks, &conversion, &pending->harvest);
        conversion_end(&conversion);
    }
}

uint32_t pending_counts_foresee(struct pending_counts *pending, uint32_t number)
{
    const struct area *area = session_area(pending->session, 0);
    if (!area || pending->session->settings.separate_threads)
        return 0;
    struct account *account = account_of(pending, ALL_THREADS);
    if (!account->naming)
        open_profile(pending, account);
    struct conversion conversion;
    conversion_begin(&conversion, pending->session, pending->code, account->naming);
    number = foresight_name_nodes(&account->stacks.spots, &conversion, area, number);
    conversion_end(&conversion);
    return number;
}

void pending_counts_take_left_arena(struct pending_counts *pending, struct area *area)
{
    take_arena(pending, area, !area->head->arena);
}

static void take_areas(struct pending_counts *pending, uint32_t thread)
{
    area_list areas = areas_of(pending, thread);
    for (size_t i = 0; i < areas.count; i++)
        for (unsigned arena = 0; arena < 2; arena++)
            take_arena(pending, areas.items[i], arena);
    VECTOR_FREE(&areas);
    harvest_free(&pending->harvest);
}

static memory_shares find_memory(const struct pending_counts *pending, uint32_t thread, bool is_end)
{
    return recording_follows_heap(&pending->session->settings)
               ? memory_counts_find(pending->session, pending->pid, account_thread(pending, thread),
                                    is_end)
               : (memory_shares){0};
}

static void take_memory(struct pending_counts *pending, uint32_t thread, bool is_end)
{
    memory_shares shares = find_memory(pending, thread, is_end);
    for (size_t i = 0; i < shares.count; i++) {
        struct account *account = account_of(pending, shares.items[i].thread);
        if (!account->naming)
            open_profile(pending, account);
        struct conversion conversion;
        conversion_begin(&conversion, pending->session, pending->code, account->naming);
        memory_counts_add(&shares.items[i], &conversion, &account->counts, &account->stacks,
                          is_end);
        conversion_end(&conversion);
    }
    memory_counts_finish(pending->session, &shares);
}

static void conclude_memory(struct pending_counts *pending, struct account *account)
{
    if (!recording_follows_heap(&pending->session->settings) ||
        pending->pid != pending->session->shared->pid)
        return;
    if (!account->naming)
        open_profile(pending, account);
    allocators_warn(pending->code, &account->profile);
    heap_rows_conclude(pending->session, &account->profile);
}

/* Makes rows of the counts. `last` promises that the profile gets no more, which spares an index of
 * its rows. */
static void convert(struct pending_counts *pending, struct account *account, bool last)
{
    if (!account->naming)
        open_profile(pending, account);
    struct conversion conversion;
    conversion_begin(&conversion, pending->session, pending->code, account->naming);
    if (last)
        tree_stacks_write(&account->stacks, &conversion);
    tree_stacks_forget_exits(&account->stacks);
    if (!pending->session->settings.cachegrind) {
        if (last)
            conversion_add_calls(&conversion, &account->counts);
        if (pending->session->settings.jumps)
            conversion_add_jumps(&conversion, &account->counts);
    }
    conversion_add_costs(&conversion, &account->counts, !last || account->profile.costs.count);
    counts_forget_exits(&account->counts);
    conversion_end(&conversion);
}

void pending_counts_take_area(struct pending_counts *pending, struct area *area)
{
    for (unsigned arena = 0; arena < 2; arena++)
        take_arena(pending, area, arena);
    /* Thousands of ended threads may wait for the next dump, so theirs are kept small. */
    const struct recording_settings *settings = &pending->session->settings;
    if (settings->separate_threads && !settings->like_valgrind && !shared_flag(&area->head->live)) {
        struct account *account = account_of(pending, area->head->thread);
        convert(pending, account, true);
        profile_forget_rows(&account->profile);
    }
}

void pending_counts_take_all(struct pending_counts *pending)
{
    take_areas(pending, ALL_THREADS);
    take_memory(pending, ALL_THREADS, false);
    for (size_t i = 0; i < pending->accounts.count; i++)
        if (pending->accounts.items[i]->naming)
            convert(pending, pending->accounts.items[i], false);
}

static void note_dump(struct area *area)
{
    memset(area->taken_since_dump, 0, sizeof area->taken_since_dump);
}

void pending_counts_discard_area(struct session *session, struct area *area)
{
    struct harvest harvest = {0};
    for (unsigned arena = 0; arena < 2; arena++)
        harvest_read(&harvest, session, area, arena, effect_on(area, arena), NULL);
    harvest_free(&harvest);
    area->head->was_zeroed = true;
    note_dump(area);
}

void pending_counts_zero(struct pending_counts *pending, uint32_t thread)
{
    area_list areas = areas_of(pending, thread);
    for (size_t i = 0; i < areas.count; i++)
        pending_counts_discard_area(pending->session, areas.items[i]);
    memory_shares shares = find_memory(pending, thread, false);
    memory_counts_finish(pending->session, &shares);
    VECTOR_FREE(&areas);
    for (size_t i = 0; i < pending->accounts.count; i++) {
        struct account *account = pending->accounts.items[i];
        if (covers(pending, thread, account->thread)) {
            close_profile(account);
            counts_free(&account->counts);
        }
    }
}

static uint64_t blocks_run(const struct pending_counts *pending)
{
    uint64_t blocks = 0;
    area_list areas = areas_of(pending, ALL_THREADS);
    for (size_t i = 0; i < areas.count; i++)
        blocks += areas.items[i]->taken_blocks;
    VECTOR_FREE(&areas);
    return blocks;
}

static void write_account(struct pending_counts *pending, struct account *account)
{
    convert(pending, account, true);
    profile_forget_rows(&account->profile);
    conversion_finish_jumps(&account->profile);
    profile_drop_idle_splits(&account->profile);
    stack_limits_warn(&account->profile);
    if (pending->code->options->compat_mode == COMPAT_NONE)
        naming_advise(account->naming);
    recording_output_write(pending->output, &account->profile, account->thread);
}

/* While a process that shares the memory lives on, the ending one's threads may yet run. */
static void give_back_arenas(const struct pending_counts *pending)
{
    const struct session *session = pending->session;
    for (size_t i = 0; i < session->areas.count; i++) {
        const struct recording_area *head = session->areas.items[i].head;
        if (head && shared_flag(&head->live) && head->pid != pending->pid)
            return;
    }
    for (size_t i = 0; i < session->areas.count; i++)
        paging_give_back(session, &session->areas.items[i]);
}

bool pending_counts_dump(struct pending_counts *pending, uint32_t thread, struct dump_reason reason)
{
    take_areas(pending, thread);
    if (reason.cause == DUMP_EXIT && pending->pid == pending->session->shared->pid)
        give_back_arenas(pending);
    reason.blocks = blocks_run(pending);
    if (!recording_output_begin(pending->output, reason))
        return true;
    if (!pending->accounts.count)
        account_of(pending, 1);
    bool is_end = reason.cause == DUMP_EXIT || reason.cause == DUMP_EXEC;
    take_memory(pending, thread, is_end);
    if (is_end)
        conclude_memory(pending, pending->accounts.items[0]);
    for (size_t i = 0; i < pending->accounts.count; i++) {
        struct account *account = pending->accounts.items[i];
        if (!covers(pending, thread, account->thread))
            continue;
        /* A thread that has ended gets no more files after the one with its last cost. */
        if (account->naming || pending->accounts.count == 1)
            write_account(pending, account);
        if (reason.cause != DUMP_EXIT || i + 1 < pending->accounts.count)
            close_profile(account);
    }
    area_list areas = areas_of(pending, thread);
    for (size_t i = 0; i < areas.count; i++)
        note_dump(areas.items[i]);
    VECTOR_FREE(&areas);
    return recording_output_end(pending->output);
}
