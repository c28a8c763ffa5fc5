#include "recorder/session.h"

#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool refuse(const struct recording_settings *settings, const struct segment *segment,
                   size_t bytes, struct error *error)
{
    return error_set(error, "cannot get %zu MB of shared memory: %s; %s", bytes >> 20,
                     strerror(segment->failure),
                     segment->failure == ENOMEM ? recording_memory_cure(settings)
                                                : "check the limits in `ipcs -lm`");
}

bool session_attach(struct session *session, const struct recording_settings *settings, int segment,
                    struct error *error)
{
    *session = (struct session){.segment.id = segment, .settings = *settings};
    session->shared = segment_attach_session(&session->segment, settings);
    return session->shared || refuse(settings, &session->segment, settings->session.bytes, error);
}

bool session_create(struct session *session, const struct recording_settings *settings, pid_t pid,
                    const char *collector_path, struct error *error)
{
    *session = (struct session){.settings = *settings};
    struct recording_session *shared = segment_create_session(&session->segment, settings);
    if (!(session->shared = shared))
        return refuse(settings, &session->segment, settings->session.bytes, error);
    shared->pid = (uint32_t)pid;
    snprintf(shared->collector_path, sizeof shared->collector_path, "%s", collector_path);
    return true;
}

bool session_attach_areas(struct session *session, int id, uint64_t first, uint64_t count,
                          struct error *error)
{
    if (first > RECORDING_AREA_LIMIT || count > RECORDING_AREA_LIMIT - first)
        return error_set(error, "more than %d threads at once", RECORDING_AREA_LIMIT);
    struct segment segment = {.id = id};
    size_t bytes = session->settings.area.bytes;
    char *memory = segment_attach(&segment, count * bytes);
    if (!memory)
        return refuse(&session->settings, &segment, count * bytes, error);
    while (session->areas.count < first + count)
        VECTOR_PUSH(&session->areas, (struct area){0});
    for (uint64_t i = 0; i < count; i++)
        session->areas.items[first + i].head = (void *)(memory + i * bytes);
    return true;
}

void session_forget_exits(struct session *session)
{
    for (size_t i = 0; i < session->layouts.count; i++) {
        VECTOR_FREE(&session->layouts.items[i].slots);
        VECTOR_FREE(&session->layouts.items[i].work);
        VECTOR_FREE(&session->layouts.items[i].exit_work);
        VECTOR_FREE(&session->layouts.items[i].exits);
    }
    VECTOR_FREE(&session->layouts);
    VECTOR_FREE(&session->places);
}

void session_detach(struct session *session)
{
    for (size_t i = 0; i < session->areas.count; i++)
        if (session->areas.items[i].head)
            munmap(session->areas.items[i].head, session->settings.area.bytes);
    segment_detach_session(session->shared);
    session->shared = NULL;
    VECTOR_FREE(&session->areas);
    session_forget_exits(session);
}

bool session_is_abandoned(const struct session *session)
{
    struct shmid_ds status;
    return shmctl(session->segment.id, IPC_STAT, &status) == 0 && status.shm_nattch <= 1;
}

struct recording_counts session_counts(const struct session *session)
{
    struct recording_counts count = session->shared->count;
    atomic_thread_fence(memory_order_acquire);
#define X(table, ...) count.table = MIN(count.table, session->settings.room.table);
    RECORDING_TABLES(X)
#undef X
    count.areas = MIN(count.areas, session->areas.count);
    return count;
}

struct area *session_area(const struct session *session, uint64_t index)
{
    return index < session->areas.count && session->areas.items[index].head
               ? &session->areas.items[index]
               : NULL;
}

void session_claim(struct session *session)
{
    _Static_assert(sizeof(pthread_mutex_t) <= sizeof session->shared->recorder_alive, "");
    pthread_mutex_t *mutex = (pthread_mutex_t *)&session->shared->recorder_alive;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutex_lock(mutex);
}

static void wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void session_await_simulation(struct area *area)
{
    enum {
        LOOK_MICROSECONDS = 200,
        LOOKS_WITHOUT_PROGRESS = 10000
    };
    struct recording_area *head = area->head;
    uint32_t goal = head->queued;
    for (uint32_t idle = 0, seen; (int32_t)(goal - (seen = head->simulated)) > 0;) {
        if (idle == LOOKS_WITHOUT_PROGRESS) {
            head->has_lost_records = true;
            return;
        }
        wake(&head->queued);
        usleep(LOOK_MICROSECONDS);
        idle = head->simulated == seen ? idle + 1 : 0;
    }
}

bool session_try_lock(struct session *session)
{
    uint32_t unlocked = LOCK_FREE;
    return atomic_compare_exchange_strong(&session->shared->lock, &unlocked, LOCK_OF_RECORDER);
}

void session_unlock(struct session *session)
{
    session->shared->lock = LOCK_FREE;
    wake(&session->shared->lock);
}

void session_wait(struct session *session, uint32_t seen, double seconds)
{
    if (seconds <= 0)
        return;
    struct timespec timeout = {.tv_sec = (time_t)seconds};
    timeout.tv_nsec = (long)((seconds - (double)timeout.tv_sec) * 1e9);
    syscall(SYS_futex, &session->shared->request.doorbell, FUTEX_WAIT, seen, &timeout, NULL, 0);
}

void session_ring(struct session *session)
{
    atomic_fetch_add(&session->shared->request.doorbell, 1);
    wake(&session->shared->request.doorbell);
}

void session_answer(struct session *session, uint32_t asked, int64_t reply)
{
    session->shared->request.reply = reply;
    atomic_store(&session->shared->request.answered, asked);
    wake(&session->shared->request.answered);
}

bool session_await_piece(const struct session *session)
{
    struct recording_session *shared = session->shared;
    for (uint32_t sent; (sent = shared->kept.sent) == shared->kept.taken;)
        if (syscall(SYS_futex, &shared->kept.sent, FUTEX_WAIT, sent,
                    &(struct timespec){.tv_nsec = 20000000}, NULL, 0) != 0 &&
            errno == ETIMEDOUT && session_is_abandoned(session))
            return shared->kept.sent != sent;
    return true;
}

void session_take_piece(const struct session *session)
{
    session->shared->kept.taken++;
    wake(&session->shared->kept.taken);
}

void session_unmap_pages(const void *start, size_t bytes)
{
    uintptr_t page = (uintptr_t)getpagesize(), first = roundup((uintptr_t)start, page);
    uintptr_t end = ((uintptr_t)start + bytes) / page * page;
    if (first < end)
        madvise((void *)first, end - first, MADV_DONTNEED);
}
