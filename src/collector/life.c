#include "collector/life.h"

#include "base/kernel.h"
#include "collector/bookings.h"
#include "collector/callstack.h"
#include "collector/keeping.h"
#include "collector/log_queue.h"
#include "collector/memory/data_uses.h"
#include "collector/memory/heap.h"
#include "collector/pages.h"
#include "collector/path.h"
#include "collector/shadow.h"
#include "collector/simulation.h"
#include "collector/tally.h"

#include <string.h>

struct track *all_tracks;

static struct track *free_tracks;
static uint32_t threads_started, own_threads, foreign_threads;

/* Valgrind uses a thread's number again. Number n is in use if bit n is set. */
static uint64_t numbers_in_use[RECORDING_AREA_LIMIT / 64 + 1];

bool life_begin(int segment)
{
    if (!session_attach(segment))
        return false;
    functions_init();
    tally_init();
    return true;
}

void life_announce(char *const *arguments)
{
    for (; *arguments; arguments++)
        session_add_text(*arguments, strlen(*arguments) + 1);
    session_request(REQUEST_START, 0, 0, 0);
}

struct track *life_reuse_track(void)
{
    struct track *track = free_tracks;
    free_tracks = track ? track->next_free : NULL;
    return track;
}

bool life_add_track(struct track *track, void *place, void *shadow, bool shadow_is_reserved)
{
    int index = session_add_area(place);
    if (index < 0)
        return false;
    track->area = place;
    track->area_index = (uint32_t)index;
    track->shadow = shadow;
    track->shadow_is_reserved = shadow_is_reserved;
    track->path = pages_allocate(sizeof *track->path);
    nodes_use_arena(track, place, 0);
    bookings_start(track);
    tally_read_meters(track);
    track->instructions_run = track->blocks_run = 0;
    track->next = all_tracks;
    __atomic_store_n(&all_tracks, track, __ATOMIC_RELEASE);
    return true;
}

static bool reuses_numbers(void)
{
    return settings.like_valgrind && settings.separate_threads;
}

static uint32_t next_number(void)
{
    if (!reuses_numbers())
        return ++threads_started;
    uint32_t word = 0;
    numbers_in_use[0] |= 1;
    while (!~numbers_in_use[word])
        word++;
    unsigned bit = (unsigned)__builtin_ctzll(~numbers_in_use[word]);
    numbers_in_use[word] |= 1ULL << bit;
    return word * 64 + bit;
}

void life_start_thread(struct track *track, uint32_t pid)
{
    struct recording_area *area = track->area;
    track->is_foreign = pid != session->pid;
    ++*(track->is_foreign ? &foreign_threads : &own_threads);
    uint32_t thread = track->is_foreign ? 1 : next_number();
    bool counted_apart = area->pid != pid || (settings.separate_threads && area->thread != thread);
    if (area->thread && counted_apart)
        session_request(REQUEST_RELEASE, track->area_index, 0, 0);
    area->thread = thread;
    area->pid = pid;
    area->live = true;
    track->blocks_at_dump = track->blocks_run;
    track->collecting_when_bare = settings.collect_at_start;
    simulation_assign(track);
    heap_start_thread(track);
}

void life_end_thread(struct track *track)
{
    struct recording_area *area = track->area;
    log_queue_close(track);
    simulation_settle(track);
    heap_end_thread(track);
    if (!settings.serial)
        simulation_charge_use(track);
    --*(track->is_foreign ? &foreign_threads : &own_threads);
    if (reuses_numbers() && !track->is_foreign)
        numbers_in_use[area->thread / 64] &= ~(1ULL << area->thread % 64);
    track->node = NULL;
    area->state = AREA_OUTSIDE;
    area->live = false;
    track->next_free = free_tracks;
    free_tracks = track;
}

uint32_t life_thread_count(bool of_session)
{
    return of_session ? own_threads : foreign_threads;
}

void life_settle(void)
{
    session_stop_threads();
    for (struct track *track = all_tracks; track; track = track->next)
        if (track->area->live)
            collector_catch_up(track);
    for (struct track *track = all_tracks; track; track = track->next)
        simulation_settle(track);
}

void life_conclude(void)
{
    life_settle();
    for (struct track *track = all_tracks; track; track = track->next)
        simulation_charge_use(track);
}

bool life_has_chores(const struct track *track)
{
    return life_owes_dump(track) || nodes_are_full(track) || callstack_lags_instrumentation(track);
}

void life_do_chores(struct track *track, uint64_t pc, uint64_t stack_pointer)
{
    if (life_owes_dump(track)) {
        track->blocks_at_dump = track->blocks_run;
        life_settle();
        session_request(REQUEST_DUMP, track->area_index, TRIGGER_BLOCKS, 0);
    }
    callstack_follow_instrumentation(track, pc, stack_pointer);
    if (nodes_are_full(track))
        renewal_run(track, true);
}

void life_recycle(void)
{
    life_conclude();
    for (struct track *track = all_tracks; track; track = track->next)
        renewal_run(track, false);
    session_request(REQUEST_RECYCLE, 0, 0, 0);
    functions_forget_slots();
    tally_init();
}

bool life_prepare_fork(struct life_fork *fork, struct track *track)
{
    /* There the child inherits the counts so far. */
    if (settings.like_valgrind && !track->is_foreign)
        life_settle();
    log_queue_finish(track);
    if (!fork_prepare(&fork->session))
        return false;
    fork->session.area->thread = 1;
    fork->session.area->live = true;
    renewal_prepare_fork(&fork->renewal, track, fork->session.area);
    heap_prepare_fork(fork->session.session);
    return true;
}

void life_finish_fork(struct life_fork *fork, long result)
{
    struct track *track = fork->renewal.track;
    heap_finish_fork(!result);
    if (result) {
        table_clear(&fork->renewal.copies);
        fork_finish_parent(&fork->session, result);
        return;
    }
    fork_finish_child(&fork->session, track->area);
    track->queue = NULL;
    track->bundles = NULL;
    renewal_finish_fork(&fork->renewal);
    data_uses_forget();
    for (struct track *other = all_tracks, *next; other; other = next) {
        next = other->next;
        if (other != track) {
            shadow_unmap(other);
            pages_free(other->path, sizeof *other->path);
            collector_forget_thread(other);
        }
    }
    session->pid = track->area->pid = (uint32_t)KERNEL(SYS_getpid);
    track->next = free_tracks = NULL;
    track->area_index = 0;
    track->is_foreign = false;
    all_tracks = track;
    threads_started = own_threads = 1;
    foreign_threads = 0;
    memset(numbers_in_use, 0, sizeof numbers_in_use);
    numbers_in_use[0] = 1 << 1;
}

int life_exit(struct track *track, int code, int signal)
{
    if (!track->is_foreign)
        life_conclude();
    if (!signal)
        heap_end_thread(track);
    session_ask(REQUEST_EXIT, track->area_index, (uint64_t)code, (uint64_t)signal);
    keeping_send();
    int64_t reply = session_await_reply();
    if (reply >= 0)
        return (int)reply;
    return !track->is_foreign && session_report_lost_profile() && !code ? 1 : code;
}
