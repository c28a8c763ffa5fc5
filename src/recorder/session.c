#include "recorder/session.h"

#include "base/memory.h"
#include "protocol/memory.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An address at which huge pages could back so many bytes, or NULL. */
static void *find_aligned_room(size_t bytes)
{
    char *room = mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    munmap(room, bytes + HUGE_PAGE_BYTES);
    return room + -(uintptr_t)room % HUGE_PAGE_BYTES;
}

static void *attach(int segment, size_t bytes, struct error *error)
{
    struct shmid_ds status;
    void *memory = shmat(segment, find_aligned_room(bytes), 0);
    if (memory == (void *)-1)
        memory = shmat(segment, NULL, 0);
    if (memory == (void *)-1) {
        error_set(error, "cannot attach shared memory: %s; check `ulimit -v`", strerror(errno));
        return NULL;
    }
    if (shmctl(segment, IPC_STAT, &status) != 0 || status.shm_segsz < bytes) {
        shmdt(memory);
        error_set(error, "shared memory segment %d is too small", segment);
        return NULL;
    }
    madvise(memory, bytes, MADV_DONTDUMP);
    return memory;
}

bool session_attach(struct session *session, const struct recording_settings *settings, int segment,
                    struct error *error)
{
    *session = (struct session){.segment = segment, .settings = *settings};
    session->shared = attach(segment, recording_session_bytes(settings), error);
    return session->shared != NULL;
}

void *session_create_segment(size_t bytes, int *segment, struct error *error)
{
    /* Until it is marked for removal, the segment would outlive an interrupted process. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *segment = shmget(IPC_PRIVATE, bytes, SHM_NORESERVE | 0600);
    void *memory = *segment >= 0 ? attach(*segment, bytes, error) : NULL;
    if (*segment >= 0)
        shmctl(*segment, IPC_RMID, NULL);
    else
        error_set(error, "cannot create shared memory: %s; check the limits in `ipcs -lm`",
                  strerror(errno));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return memory;
}

bool session_create(struct session *session, const struct recording_settings *settings,
                    bool instrumenting, struct error *error)
{
    *session = (struct session){.settings = *settings};
    session->shared =
        session_create_segment(recording_session_bytes(settings), &session->segment, error);
    if (session->shared)
        recording_init_session(session->shared, settings, instrumenting);
    else if (errno == ENOMEM)
        error_set(error, "cannot create %zu MB of shared memory; %s",
                  recording_session_bytes(settings) >> 20, recording_memory_cure(settings));
    return session->shared != NULL;
}

bool session_attach_areas(struct session *session, int segment, uint64_t first, uint64_t count,
                          struct error *error)
{
    if (first > RECORDING_AREA_LIMIT || count > RECORDING_AREA_LIMIT - first)
        return error_set(error, "more than %d threads at once", RECORDING_AREA_LIMIT);
    char *memory = attach(segment, count * session->settings.area.bytes, error);
    if (!memory)
        return false;
    VECTOR_PUSH(&session->area_segments, memory);
    while (session->areas.count < first + count)
        VECTOR_PUSH(&session->areas, (struct area){0});
    for (uint64_t i = 0; i < count; i++)
        session->areas.items[first + i].head = (void *)(memory + i * session->settings.area.bytes);
    return true;
}

void session_forget_exits(struct session *session)
{
    for (size_t i = 0; i < session->slots.count; i++)
        VECTOR_FREE(&session->slots.items[i]);
    VECTOR_FREE(&session->slots);
    VECTOR_FREE(&session->work);
    session->exits_read = 0;
}

void session_detach(struct session *session)
{
    for (size_t i = 0; i < session->area_segments.count; i++)
        shmdt(session->area_segments.items[i]);
    if (session->shared)
        shmdt(session->shared);
    session->shared = NULL;
    VECTOR_FREE(&session->area_segments);
    VECTOR_FREE(&session->areas);
    session_forget_exits(session);
}

bool session_is_abandoned(const struct session *session)
{
    struct shmid_ds status;
    return shmctl(session->segment, IPC_STAT, &status) == 0 && status.shm_nattch <= 1;
}

struct recording_counts session_counts(const struct session *session)
{
    struct recording_counts count = session->shared->count;
    atomic_thread_fence(memory_order_acquire);
    return (struct recording_counts){
        .objects = MIN(count.objects, RECORDING_OBJECT_LIMIT),
        .symbols = MIN(count.symbols, RECORDING_SYMBOL_LIMIT),
        .functions = MIN(count.functions, RECORDING_FUNCTION_LIMIT),
        .contexts = MIN(count.contexts, RECORDING_CONTEXT_LIMIT),
        .arcs = MIN(count.arcs, RECORDING_ARC_LIMIT),
        .blocks = MIN(count.blocks, RECORDING_BLOCK_LIMIT),
        .exits = MIN(count.exits, RECORDING_EXIT_LIMIT),
        .lengths = MIN(count.lengths, RECORDING_LENGTH_LIMIT),
        .sites = MIN(count.sites, RECORDING_SITE_LIMIT),
        .areas = MIN(count.areas, session->areas.count),
    };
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

void session_unmap_pages(const void *start, size_t bytes)
{
    uintptr_t first = roundup((uintptr_t)start, SESSION_PAGE_BYTES);
    uintptr_t end = ((uintptr_t)start + bytes) / SESSION_PAGE_BYTES * SESSION_PAGE_BYTES;
    if (first < end)
        madvise((void *)first, end - first, MADV_DONTNEED);
}
