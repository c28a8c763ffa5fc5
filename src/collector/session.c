#include "collector/session.h"

#include "base/kernel.h"
#include "collector/format.h"
#include "collector/pages.h"
#include "protocol/memory.h"
#include "protocol/stop_request.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <time.h>

enum {
    MESSAGE_BYTES = 1024,
    LOCK_SPINS = 200,
    PATIENCE_NANOSECONDS = 100000000, /* between looks at whether the recorder lives */
    LARGEST_BATCH = 64,
    STATUS_FAILED = 1
};

struct recording_session *session;
struct recording_settings settings;
uint32_t session_owner;

static int own_segment;
static struct recording_area **areas;

/* Areas come in batches, because a system has only a few thousand segments. */
static struct {
    char *next;
    uint32_t count;
} spare;

/* Moves a mapping down to where huge pages can back it, if there is room. */
static long align_mapping(long address, size_t bytes)
{
    long room = KERNEL(SYS_mmap, 0, bytes + HUGE_PAGE_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (kernel_failed(room))
        return address;
    long moved = KERNEL(SYS_mremap, address, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                        room + (-room & (HUGE_PAGE_BYTES - 1)));
    return kernel_failed(moved) ? address : moved;
}

bool session_attach(int segment)
{
    long address = KERNEL(SYS_shmat, segment, 0, 0);
    if (kernel_failed(address))
        return false;
    own_segment = segment;
    settings = ((struct recording_session *)address)->settings;
    session =
        (struct recording_session *)align_mapping(address, recording_session_bytes(&settings));
    struct shmid_ds status = {0};
    KERNEL(SYS_shmctl, segment, IPC_STAT, &status);
    session_owner = status.shm_perm.cuid;
    areas = pages_allocate(RECORDING_AREA_LIMIT * sizeof(struct recording_area *));
    return true;
}

bool session_is_reachable(void)
{
    struct shmid_ds status = {0};
    long result = KERNEL(SYS_shmctl, own_segment, IPC_STAT, &status);
    return result ? result != -EINVAL : status.shm_segsz == recording_session_bytes(&settings);
}

static bool recorder_died(void)
{
    return session->recorder_alive.word & FUTEX_OWNER_DIED;
}

/* Returns false if the time ran out. */
static bool wait_while(_Atomic uint32_t *word, uint32_t value, long nanoseconds)
{
    struct timespec patience = {.tv_nsec = nanoseconds};
    return KERNEL(SYS_futex, word, FUTEX_WAIT, value, &patience) != -ETIMEDOUT;
}

static bool change_lock(struct recording_session *of, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong(&of->lock, &from, to);
}

static void break_lock_of_dead_recorder(void)
{
    if (!recorder_died() || !change_lock(session, LOCK_OF_RECORDER, LOCK_AWAITED))
        return;
    for (uint32_t i = 0; i < session->count.areas; i++)
        if (areas[i]->state == AREA_ASKING_TO_STOP)
            areas[i]->state = AREA_ASKED_TO_STOP;
    session_unlock();
}

bool session_is_orphan(void)
{
    return recorder_died() && KERNEL(SYS_getpid) != session->pid &&
           KERNEL(SYS_getppid) != session->pid;
}

void session_lock(void)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++) {
        if (atomic_load_explicit(&session->lock, memory_order_relaxed) == LOCK_FREE &&
            change_lock(session, LOCK_FREE, LOCK_HELD))
            return;
        spin_gently();
    }
    while (!change_lock(session, LOCK_FREE, LOCK_AWAITED)) {
        if (session->lock == LOCK_OF_RECORDER) {
            break_lock_of_dead_recorder();
            wait_while(&session->lock, LOCK_OF_RECORDER, PATIENCE_NANOSECONDS);
        } else {
            change_lock(session, LOCK_HELD, LOCK_AWAITED);
            if (!wait_while(&session->lock, LOCK_AWAITED, PATIENCE_NANOSECONDS) &&
                session_is_orphan())
                return;
        }
    }
}

void session_unlock(void)
{
    if (atomic_exchange(&session->lock, LOCK_FREE) == LOCK_AWAITED)
        KERNEL(SYS_futex, &session->lock, FUTEX_WAKE, 1);
}

void session_add_text(const char *bytes, size_t length)
{
    size_t room = RECORDING_TEXT_BYTES - 1 - session->request.text_bytes;
    length = length < room ? length : room;
    memcpy(session->text + session->request.text_bytes, bytes, length);
    session->request.text_bytes += (uint32_t)length;
}

int64_t session_request(enum recording_request_kind kind, uint64_t a, uint64_t b, uint64_t c)
{
    struct recording_request *request = &session->request;
    session->text[request->text_bytes] = '\0';
    request->kind = kind;
    request->a = a;
    request->b = b;
    request->c = c;
    uint32_t asked = ++request->asked;
    request->doorbell++;
    KERNEL(SYS_futex, &request->doorbell, FUTEX_WAKE, 1);
    while (request->answered != asked && !recorder_died())
        wait_while(&request->answered, asked - 1, PATIENCE_NANOSECONDS);
    request->text_bytes = 0;
    return request->answered == asked ? request->reply : -1;
}

void session_ask_for_pages(uint32_t area)
{
    session->growing_area = area + 1;
    session->request.doorbell++;
    KERNEL(SYS_futex, &session->request.doorbell, FUTEX_WAKE, 1);
}

void session_warn(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    session_add_text(message, format_list(message, sizeof message, format, arguments));
    va_end(arguments);
    session_request(REQUEST_MESSAGE, MESSAGE_WARNING, 0, 0);
}

/* The caller may or may not hold the lock, so this asks nothing of the recorder, which writes the
 * profile when it sees the process gone. */
void session_fail(const char *format, ...)
{
    char cause[MESSAGE_BYTES];
    char line[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_list(cause, sizeof cause, format, arguments);
    va_end(arguments);
    KERNEL(SYS_write, 2, line, format_text(line, sizeof line, "finegrind: %s\n", cause));
    if (session)
        session->failed = true;
    for (;;)
        KERNEL(SYS_exit_group, STATUS_FAILED);
}

bool session_report_lost_profile(void)
{
    static const char message[] =
        "finegrind: the recorder has died, so the profile is lost; if it ran out of memory, lower "
        "--stack-nodes\n";
    if (!recorder_died() || session->has_no_recorder)
        return false;
    KERNEL(SYS_write, 2, message, sizeof message - 1);
    KERNEL(SYS_unlinkat, AT_FDCWD, session->leftovers.older_path, 0);
    KERNEL(SYS_unlinkat, AT_FDCWD, session->leftovers.temporary_path, 0);
    return true;
}

uint32_t session_claim(uint32_t *count, uint32_t limit, const char *what)
{
    if (*count >= limit)
        session_fail("the program has more than %u %s; record a shorter run, or use `finegrind "
                     "sample`",
                     (uint64_t)limit, what);
    return (*count)++;
}

/* Returns the attached segment, which vanishes with its last user, or NULL. */
static void *create_segment(size_t bytes, int *segment)
{
    long id = KERNEL(SYS_shmget, IPC_PRIVATE, bytes, IPC_CREAT | SHM_NORESERVE | 0600);
    if (kernel_failed(id))
        return NULL;
    long address = KERNEL(SYS_shmat, id, 0, 0);
    KERNEL(SYS_shmctl, id, IPC_RMID, 0);
    if (kernel_failed(address))
        return NULL;
    KERNEL(SYS_madvise, address, bytes, MADV_DONTDUMP);
    *segment = (int)id;
    return (void *)address;
}

static void move_mapping(void *from, size_t bytes, void *to)
{
    if (kernel_failed(KERNEL(SYS_mremap, from, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to)))
        session_fail("cannot move the profiler's shared memory; raise vm.max_map_count");
}

int session_add_area(void *place)
{
    uint32_t index = session->count.areas;
    if (!spare.count) {
        uint32_t count = index / 4 + 1 < LARGEST_BATCH ? index / 4 + 1 : LARGEST_BATCH;
        int segment = 0;
        if (index + count > RECORDING_AREA_LIMIT ||
            !(spare.next = create_segment(count * settings.area.bytes, &segment)))
            return -1;
        spare.count = count;
        if (session_is_reachable())
            session_request(REQUEST_AREAS, (uint64_t)segment, index, count);
        else
            session_warn(
                "the cost of some threads will be missing: they start in another IPC namespace");
    }
    move_mapping(spare.next, settings.area.bytes, place);
    spare.next += settings.area.bytes;
    spare.count--;
    areas[index] = place;
    return (int)session->count.areas++;
}

struct recording_area *session_area(uint32_t index)
{
    return areas[index];
}

void session_enter(struct recording_area *area)
{
    atomic_store_explicit(&area->state, AREA_RUNNING, memory_order_relaxed);
}

void session_leave(struct recording_area *area)
{
    uint32_t state = AREA_RUNNING;
    if (atomic_compare_exchange_strong(&area->state, &state, AREA_OUTSIDE) || state == AREA_OUTSIDE)
        return;
    for (state = AREA_ASKED_TO_STOP;
         !atomic_compare_exchange_strong(&area->state, &state, AREA_OUTSIDE);
         state = AREA_ASKED_TO_STOP) {
        break_lock_of_dead_recorder();
        KERNEL(SYS_sched_yield);
    }
    /* The stop request has been sent, so it arrives no later than the end of this call. */
    KERNEL(SYS_futex, &area->state, FUTEX_WAKE, 1);
}

/* A vfork child can be killed while it runs. */
static enum recording_area_state send_stop_request(uint32_t pid, uint32_t tid,
                                                   const siginfo_t *info)
{
    return kernel_failed(KERNEL(SYS_rt_tgsigqueueinfo, pid, tid, STOP_REQUEST_SIGNAL, info))
               ? AREA_OUTSIDE
               : AREA_ASKED_TO_STOP;
}

void session_stop_threads(void)
{
    for (uint32_t i = 0; i < session->count.areas; i++)
        request_stop(areas[i], areas[i]->pid, areas[i]->tid, send_stop_request);
    for (uint32_t i = 0; i < session->count.areas; i++) {
        while (areas[i]->state != AREA_OUTSIDE) {
            wait_while(&areas[i]->state, AREA_ASKED_TO_STOP, 1000000);
            request_stop(areas[i], areas[i]->pid, areas[i]->tid, send_stop_request);
        }
    }
}

static void copy_session(struct recording_session *copy)
{
#define COPY_TABLE(name)                                                                           \
    memcpy(copy->name, session->name, session->count.name * sizeof session->name[0])
    COPY_TABLE(objects);
    COPY_TABLE(symbols);
    COPY_TABLE(functions);
    COPY_TABLE(contexts);
    COPY_TABLE(arcs);
    COPY_TABLE(blocks);
    COPY_TABLE(exits);
    COPY_TABLE(lengths);
    COPY_TABLE(sites);
#undef COPY_TABLE
    memcpy(copy->collector_path, session->collector_path, sizeof copy->collector_path);
    copy->lock = LOCK_OF_PARENT;
    copy->settings = settings;
    copy->progress = PROGRESS_HELD;
    copy->instrumenting = session->instrumenting;
    copy->count = session->count;
    copy->count.areas = 1;
    copy->has_no_recorder = recorder_died();
    if (copy->has_no_recorder)
        copy->recorder_alive.word = FUTEX_OWNER_DIED;
}

bool session_prepare_fork(struct session_fork *fork)
{
    fork->session = create_segment(recording_session_bytes(&settings), &fork->session_segment);
    fork->area = fork->session ? create_segment(settings.area.bytes, &fork->area_segment) : NULL;
    if (!fork->area) {
        pages_free(fork->session, recording_session_bytes(&settings));
        return false;
    }
    copy_session(fork->session);
    return true;
}

static bool start_recorder(const struct session_fork *fork, long child_pid)
{
    if (session_is_reachable())
        return session_request(REQUEST_FORK, (uint64_t)child_pid, (uint64_t)fork->session_segment,
                               (uint64_t)fork->area_segment) >= 0;
    session_warn("a child process is not profiled: it starts in another IPC namespace");
    return false;
}

/* Lets the child run, without waiting for answers that nobody would give. */
static void give_up_on_recorder(struct recording_session *copy)
{
    uint32_t unclaimed = 0;
    if (atomic_compare_exchange_strong(&copy->recorder_alive.word, &unclaimed, FUTEX_OWNER_DIED))
        copy->has_no_recorder = true;
}

void session_fork_parent(struct session_fork *fork, long child_pid)
{
    if (child_pid > 0) {
        fork->session->pid = fork->area->pid = (uint32_t)child_pid;
        if (!start_recorder(fork, child_pid))
            give_up_on_recorder(fork->session);
    }
    change_lock(fork->session, LOCK_OF_PARENT, LOCK_FREE);
    KERNEL(SYS_futex, &fork->session->lock, FUTEX_WAKE, INT32_MAX);
    pages_free(fork->session, recording_session_bytes(&settings));
    pages_free(fork->area, settings.area.bytes);
}

void session_fork_child(struct session_fork *fork, struct recording_area *place)
{
    /* If the parent is killed, its recorder ends too. */
    while (fork->session->lock == LOCK_OF_PARENT) {
        if (recorder_died() && change_lock(fork->session, LOCK_OF_PARENT, LOCK_FREE))
            give_up_on_recorder(fork->session);
        wait_while(&fork->session->lock, LOCK_OF_PARENT, PATIENCE_NANOSECONDS);
    }
    own_segment = fork->session_segment;
    for (uint32_t i = 0; areas[i]; i++) {
        if (areas[i] != place)
            pages_free(areas[i], settings.area.bytes);
        areas[i] = NULL;
    }
    if (spare.count)
        pages_free(spare.next, spare.count * settings.area.bytes);
    spare.count = 0;
    move_mapping(fork->session, page_up(recording_session_bytes(&settings)), session);
    move_mapping(fork->area, settings.area.bytes, place);
    areas[0] = place;
    session_lock();
}
